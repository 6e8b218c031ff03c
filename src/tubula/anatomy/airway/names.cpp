// A bronchus is known by where all that hangs from it lies, which varies much less than its own course does.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/anatomy/airway/carina.hpp"

namespace tubula {
namespace {

constexpr struct BronchusNameParameters {
  double min_lobar_share = 0.45;  ///< Of its stem's diameter. A thinner twig is lobar only if it is long.
  double lower_lobe_margin = 12;  ///< The middle lobe can part this much later than the lower lobe's apex.
} kBronchi;

constexpr Vec3 kTowardBase{0, 0.5, -1};

class BronchusNamer : BronchialTree {
 public:
  using BronchialTree::BronchialTree;

  std::vector<std::string> name_all() {
    const std::optional<Carina> carina = place_carina(*this);
    if (!carina) return {"the airways have no names, as the carina was not found"};
    for (std::optional<Index> id = carina->trachea; id; id = measures.branches[*id].parent) {
      name(*id, "trachea");
      // A tracheal bronchus.
      for (const Index side : lineage.daughters[*id]) {
        if (*id != carina->trachea && graph.branches[side].name.empty() &&
            length_below(side) > 2 * kMinLobarLength && region_of(side, -1) == LungRegion::upper)
          start_lobe(side, "RUL");
      }
    }
    if (carina->right) name_lung(*carina->right, -1);
    if (carina->left) name_lung(*carina->left, 1);
    const Index tree = measures.branches[carina->right ? *carina->right : *carina->left].component;
    const bool has_other_trees = std::ranges::any_of(
        measures.branches, [&](const BranchMeasures& branch) { return branch.component != tree; });
    join_middle_segments();
    part_intermediate();

    std::vector<std::string_view> missing;
    for (const std::string_view lobe : {"RUL", "RML", "RLL", "LUL", "LLL"}) {
      if (std::ranges::count(graph.branches, lobe, &Branch::lobe) == 0) missing.push_back(lobe);
    }
    if (missing.empty()) return {};
    return {fmt::format("no airway was reached {}in {}, which may be blocked, removed or outside the scan{}",
                        has_other_trees ? "from the trachea " : "", fmt::join(missing, ", "),
                        has_other_trees ? "; the airways that are cut off from it have no names" : "")};
  }

 private:
  void name(Index id, const char* text) {
    if (graph.branches[id].name.empty()) graph.branches[id].name = text;
  }

  void set_lobe(Index first, const char* lobe) {
    for (const Index id : lineage.from(first)) graph.branches[id].lobe = lobe;
  }

  void start_lobe(Index first, const char* lobe) {
    name(first, lobe);
    set_lobe(first, lobe);
  }

  /// A subtree that leaves a lung's stem after `stem` of its branches.
  struct Offshoot {
    Index first;
    std::size_t stem;
    LungRegion region;
  };

  /// Those that belong to the upper and middle lobes. `stem` gets the way to the lung's base.
  std::vector<Offshoot> walk_down(Index main, double side, std::vector<Index>& stem,
                                  bool& has_lower_lobe) const {
    std::vector<Offshoot> offshoots;
    double since_lower = 0;
    for (stem = {main};
         !lineage.daughters[stem.back()].empty() && since_lower < kBronchi.lower_lobe_margin;) {
      const std::vector<Index>& daughters = lineage.daughters[stem.back()];
      const Index onward =
          std::ranges::max(daughters, {}, [&](Index id) { return reach_of(id, kTowardBase); });
      bool goes_on = true;
      for (const Index id : daughters) {
        const bool rises =
            side < 0 && offshoots.empty() && id != onward && reach_of(id, {0, 0, 1}) > kUpperLobeRise;
        const LungRegion usual = region_of(id, side);
        const LungRegion region = rises && usual == LungRegion::middle ? LungRegion::upper : usual;
        const bool is_lower = region == LungRegion::apex_of_lower || region == LungRegion::base;
        if (id == onward && is_lower) continue;
        if (diameter(id) < kBronchi.min_lobar_share * diameter(stem.back()) &&
            length_below(id) < kMinLobarLength)
          continue;
        const auto has = [&](LungRegion other) {
          return std::ranges::any_of(offshoots, [&](const Offshoot& earlier) {
            return earlier.region == other && earlier.stem < stem.size();
          });
        };
        // Past those, what heads the same way is the lower lobe's own.
        const bool is_late =
            has(LungRegion::middle) || (has_lower_lobe && (side > 0 || region == LungRegion::upper));
        if (!is_lower && !is_late) offshoots.push_back({id, stem.size(), region});
        if (id == onward) goes_on = is_late;
      }
      if (!goes_on) return offshoots;
      has_lower_lobe = has_lower_lobe || std::ranges::any_of(daughters, [&](Index id) {
                         const LungRegion region = region_of(id, side);
                         return id != onward && region == LungRegion::apex_of_lower &&
                                length_below(id) > kMinLobarLength && !offshoots.empty();
                       });
      if (has_lower_lobe) since_lower += measures.branches[onward].length;
      stem.push_back(onward);
    }
    return offshoots;
  }

  void name_lung(Index main, double side) {
    const bool is_left = side > 0;
    std::vector<Index> stem;
    bool has_lower_lobe = false;
    const std::vector<Offshoot> offshoots = walk_down(main, side, stem, has_lower_lobe);
    std::size_t main_end = stem.size();
    std::size_t lower_start = 0;
    for (const Offshoot& offshoot : offshoots) {
      start_lobe(offshoot.first, is_left ? "LUL" : offshoot.region == LungRegion::upper ? "RUL" : "RML");
      main_end = std::min(main_end, offshoot.stem);
      lower_start = offshoot.stem;
    }
    const char* lower = is_left ? "LLL" : "RLL";
    const bool has_middle =
        is_left || std::ranges::count(offshoots, LungRegion::middle, &Offshoot::region) > 0;
    // Without a landmark, the first fork ends the bronchus above the lower lobe.
    if (offshoots.empty() || !has_middle) ++lower_start;
    main_end = std::min(main_end, lower_start);
    for (std::size_t i = 0; i < std::min(lower_start, stem.size()); ++i) {
      name(stem[i], i < main_end || is_left ? (is_left ? "LMB" : "RMB") : "BI");
      for (const Index id : lineage.daughters[stem[i]]) {
        const bool is_stem = i + 1 < stem.size() && id == stem[i + 1];
        if (!is_stem && graph.branches[id].lobe.empty() && i >= main_end - 1 &&
            region_of(id, side) == LungRegion::apex_of_lower)
          set_lobe(id, lower);
      }
    }
    if (lower_start < stem.size()) start_lobe(stem[lower_start], lower);
  }

  /// Two daughters that both head for the middle lobe, and leave nothing for the lower, are its segments.
  void join_middle_segments() {
    const auto is_middle = [&](Index id) { return graph.branches[id].name == "RML"; };
    if (std::ranges::count(graph.branches, "RLL", &Branch::name) > 0) return;
    for (Index id = 0; id < std::ssize(graph.branches); ++id) {
      if (graph.branches[id].name != "BI" || std::ranges::count_if(lineage.daughters[id], is_middle) < 2)
        continue;
      for (const Index branch : lineage.from(id)) graph.branches[branch].name.clear();
      return start_lobe(id, "RML");
    }
  }

  /// With the lower lobe shut, the middle lobe's bronchus begins where the stem turns forward.
  void part_intermediate() {
    const auto named = [&](const char* text) {
      return std::ranges::find(graph.branches, text, &Branch::name) - graph.branches.begin();
    };
    const Index id = named("RML");
    const Index count = std::ssize(graph.branches);
    if (id == count || named("RUL") == count || named("BI") < count || named("RLL") < count) return;
    const std::vector<Vec3>& points = graph.branches[id].points;
    const Index knee =
        std::ranges::max_element(points, {}, [](const Vec3& point) { return 2 * point.y - point.z; }) -
        points.begin();
    if (knee == 0 || knee + 1 == std::ssize(points)) return;
    Branch& upper = graph.branches[cut(id, static_cast<int>(knee))];
    upper.name = "BI";
    upper.lobe.clear();
  }
};

}  // namespace

std::vector<std::string> name_bronchi(const Context& context, Graph& graph) {
  root_without_trachea(context, graph);
  return BronchusNamer(context, graph).name_all();
}

}  // namespace tubula
