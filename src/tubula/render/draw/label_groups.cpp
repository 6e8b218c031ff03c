#include "tubula/render/draw/label_groups.hpp"

#include <bitset>
#include <map>
#include <string_view>
#include <tuple>

namespace tubula {
namespace {

/// Light enough for a black ground. None is grey, or the pink of the report's chosen branch.
constexpr std::array<std::array<std::uint8_t, 3>, kLabelColourCount> kLabelColours{{
    {240, 56, 40},   {56, 132, 255},  {72, 208, 72},   {255, 220, 40},  {168, 104, 255},
    {40, 220, 220},  {255, 144, 24},  {184, 244, 128}, {255, 184, 160}, {160, 200, 255},
    {16, 156, 124},  {176, 120, 56},  {224, 184, 255}, {152, 160, 24},  {104, 88, 224},
    {255, 244, 176}, {144, 255, 208}, {184, 80, 64},   {32, 148, 188},  {176, 48, 224},
}};

std::optional<std::size_t> wanted_colour(const LabelGroup& group) {
  // Everyone reads red as an artery and blue as a vein.
  if (group.name == kArteryName) return 0;
  if (group.name == kVeinName) return 1;
  // Atlases show the portal vein in violet.
  if (group.name == kPortalName) return 4;
  if (!group.label) return std::nullopt;
  return (static_cast<std::size_t>(*group.label) - 1) % kLabelColourCount;
}

void give_colours(std::vector<LabelGroup>& groups) {
  std::bitset<kLabelColourCount> used;
  std::vector<LabelGroup*> waiting;
  const auto give = [&](LabelGroup& group, std::size_t colour) {
    group.colour = kLabelColours[colour];
    used.set(colour);
  };
  for (LabelGroup& group : groups) {
    const std::optional<std::size_t> wanted = wanted_colour(group);
    if (wanted && !used[*wanted]) {
      give(group, *wanted);
    } else {
      waiting.push_back(&group);
    }
  }
  for (LabelGroup* group : waiting) {
    if (used.all()) used.reset();
    std::size_t free = 0;
    while (used[free]) ++free;
    give(*group, free);
  }
}

}  // namespace

LabelGroups group_by_label(const Graph& graph) {
  using Key = std::tuple<bool, std::optional<Index>, std::string_view>;
  const auto key_of = [](const Branch& branch) {
    return Key(!branch.label, branch.label, branch.name.empty() ? branch.lobe : branch.name);
  };
  const auto is_plain = [](const Branch& branch) {
    return !branch.label && branch.name.empty() && branch.lobe.empty();
  };
  std::map<Key, int> places;
  for (const Branch& branch : graph.branches) {
    if (!is_plain(branch)) places.try_emplace(key_of(branch));
  }
  LabelGroups labels;
  for (auto& [key, place] : places) {
    place = static_cast<int>(labels.groups.size());
    labels.groups.push_back({std::get<1>(key), std::string(std::get<2>(key))});
  }
  give_colours(labels.groups);
  for (const Branch& branch : graph.branches)
    labels.of_branch.push_back(is_plain(branch) ? -1 : places.at(key_of(branch)));
  return labels;
}

}  // namespace tubula
