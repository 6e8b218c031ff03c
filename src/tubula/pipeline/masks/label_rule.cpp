#include "tubula/pipeline/masks/label_rule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tubula/core/message.hpp"
#include "tubula/pipeline/masks/value_runs.hpp"

namespace tubula {
namespace {

std::vector<Index> numbers_but(const Census& census, Index background) {
  std::vector<Index> numbers;
  for (const Tally& tally : census.tallies) {
    if (tally.number != background) numbers.push_back(tally.number);
  }
  return numbers;
}

std::string first_few(std::vector<Index> numbers) {
  constexpr std::size_t kMostShown = 16;
  const bool is_cut = numbers.size() > kMostShown;
  if (is_cut) numbers.resize(kMostShown);
  return fmt::format("{}{}", fmt::join(numbers, ","), is_cut ? ",.." : "");
}

LabelMeaning meaning_of_picked(const Census& census, std::vector<Index> picked) {
  std::ranges::sort(picked);
  picked.erase(std::unique(picked.begin(), picked.end()), picked.end());
  LabelMeaning meaning{.rule = {picked}};
  for (const Index label : picked) {
    meaning.set_voxels += census.voxels_of(label);
    if (census.voxels_of(label) > 0) meaning.labels.push_back(label);
  }
  if (meaning.labels.empty()) {
    const std::vector<Index> held = numbers_but(census, 0);
    throw input_error("no voxel of the mask has <label> {}; {}", fmt::join(picked, ","),
                      held.empty() ? "it is empty" : "its labels are " + first_few(held));
  }
  return meaning;
}

/// Some programs, such as ilastik, number the background like any other class.
void find_background(const Census& census, LabelMeaning& meaning) {
  const Tally& commonest = *std::ranges::max_element(census.tallies, {}, &Tally::voxels);
  if (4 * commonest.voxels < 3 * census.voxels()) {
    meaning.ambiguity = worded(
        "the mask has no background of 0, and any of its values {} could be one; give the vessels' with "
        "<label>",
        first_few(numbers_but(census, 0)));
    return;
  }
  meaning.rule.background = commonest.number;
  meaning.remark = worded(
      "the mask has no 0, so its commonest value, {}, was taken as the background; <label> chooses otherwise",
      commonest.number);
}

}  // namespace

std::optional<Index> LabelRule::label_of(double value) const {
  const Index label = nearest_label(value);
  const bool is_set = picked.empty() ? (is_plain() ? value != 0 : label != background)
                                     : std::ranges::binary_search(picked, label);
  return is_set ? std::optional(label) : std::nullopt;
}

std::optional<LabelMeaning> meaning_of_labels(const Census& census, const Labelling& labelling) {
  const std::vector<Tally>& tallies = census.tallies;
  if (!census.is_whole()) {
    const bool is_binary = tallies.size() == 1 && tallies[0].lowest == tallies[0].highest;
    if (!is_binary || !labelling.labels.empty()) return std::nullopt;
    return LabelMeaning{.set_voxels = tallies[0].voxels};
  }
  if (!labelling.labels.empty()) return meaning_of_picked(census, labelling.labels);
  if (census.is_graded()) return std::nullopt;

  LabelMeaning meaning;
  meaning.rule.rounds = census.voxels_of(0) > census.zeros;
  if (census.voxels_of(0) == 0 && tallies.size() > 1) find_background(census, meaning);
  meaning.set_voxels = census.voxels() - census.voxels_of(meaning.rule.background);
  meaning.labels = numbers_but(census, meaning.rule.background);
  std::vector<Index>& labels = meaning.labels;
  if (labels.size() > 1 && labels.front() < 0 && labels.back() > 0) {
    meaning.ambiguity = worded(
        "the mask has the values {}, of which the negative ones may be padding; give the vessels' with "
        "<label>",
        first_few(labels));
  }
  if (labels.size() == 1 && !labelling.names.contains(labels[0])) labels.clear();
  return meaning;
}

std::string inversion_message(const Census& census) {
  return worded(
      "the mask looks inverted: most of it is set, around shapes that are 0; give <label=0> for those "
      "shapes, "
      "or <label> {} to take it as it is",
      first_few(numbers_but(census, 0)));
}

Image apply(const Context& context, const LabelRule& rule, const Image& image) {
  Image mask(image.geometry(), PixelType::uint8);
  auto* set = mask.data<std::uint8_t>();
  for_each_voxel_piece(context, image, [&](const auto* values, Index begin, Index end) {
    for_each_value_run(values, begin, end, [&](Index first, Index length) {
      if (rule.label_of(mask_value(values[first]))) std::fill_n(set + first, length, 1);
    });
  });
  return mask;
}

std::vector<std::optional<Index>> labels_at(const LabelRule& rule, const Image& image,
                                            const std::vector<Index>& offsets) {
  std::vector<std::optional<Index>> labels(offsets.size());
  visit_pixel_type(image.type(), [&]<class T>(T) {
    const T* values = image.data<T>();
    std::ranges::transform(offsets, labels.begin(),
                           [&](Index offset) { return rule.label_of(mask_value(values[offset])); });
  });
  return labels;
}

}  // namespace tubula
