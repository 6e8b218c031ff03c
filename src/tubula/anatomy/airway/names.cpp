// A bronchus is known by where all that hangs from it lies, which varies much less than its own course does.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/anatomy/trees/lineage.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

constexpr struct BronchusNameParameters {
  double min_main_share = 0.35;   ///< Of the trachea's diameter, for each main bronchus.
  double min_sideways = 0.25;     ///< The cosine with which each makes for its own side.
  double min_lobar_share = 0.45;  ///< Of its stem's diameter. A thinner twig is no lobar bronchus
  double min_lobar_length = 15;   ///< unless it has this many mm.

  double lower_lobe_margin = 12;  ///< The middle lobe can part this much later than the lower lobe's apex.
  double upper_lobe_rise = 15;    ///< Only that lobe rises so far from the right stem's first fork.
} kBronchi;

enum class Region { upper, middle, apex_of_lower, base };

/// From where each region leaves the stem to its middle, with x away from the mediastinum. On the left, the
/// middle one is the lingula.
constexpr std::array<Vec3, 4> kHeadings{
    {{0.7, -0.15, 0.7}, {0.55, -0.75, -0.35}, {0.35, 0.92, 0.15}, {0.4, 0.2, -0.9}}};

constexpr Vec3 kTowardBase{0, 0.5, -1};

class BronchusNamer {
 public:
  BronchusNamer(Graph& graph, Measures measures)
      : graph_(graph), measures_(std::move(measures)), lineage_(measures_) {}

  /// That of the thinner main bronchus, or 0.
  double carina_width() const {
    const std::optional<Carina> carina = find_carina();
    return carina ? std::min(diameter(carina->right), diameter(carina->left)) : 0;
  }

  std::vector<std::string> name_all() {
    const std::optional<Carina> carina = find_carina();
    if (!carina) return {"the airways have no names, as the carina was not found"};
    for (std::optional<Index> id = carina->trachea; id; id = measures_.branches[*id].parent) {
      name(*id, "trachea");
      // A tracheal bronchus.
      for (const Index side : lineage_.daughters[*id]) {
        if (*id != carina->trachea && graph_.branches[side].name.empty() &&
            length_below(side) > 2 * kBronchi.min_lobar_length && region_of(side, -1) == Region::upper)
          start_lobe(side, "RUL");
      }
    }
    name_lung(carina->right, -1);
    name_lung(carina->left, 1);
    join_middle_segments();
    part_intermediate();

    std::vector<std::string_view> missing;
    for (const std::string_view lobe : {"RUL", "RML", "RLL", "LUL", "LLL"}) {
      if (std::ranges::count(graph_.branches, lobe, &Branch::lobe) == 0) missing.push_back(lobe);
    }
    if (missing.empty()) return {};
    return {fmt::format("no airway was reached in {}, which may be blocked, removed or outside the scan",
                        fmt::join(missing, ", "))};
  }

 private:
  struct Carina {
    std::optional<Index> trachea;
    Index right;
    Index left;
  };

  const Vec3& start_of(Index id) const { return graph_.nodes[measures_.branches[id].upstream_node].position; }
  double diameter(Index id) const { return measures_.branches[id].mean_diameter; }

  double length_below(Index first) const {
    double length = 0;
    for (const Index id : lineage_.from(first)) length += measures_.branches[id].length;
    return length;
  }

  Vec3 heading_of(Index first) const {
    Vec3 sum;
    for (const Index id : lineage_.from(first)) {
      for (const Vec3& point : graph_.branches[id].points) sum += point - start_of(first);
    }
    return normalized(sum);
  }

  /// `side` is 1 on the patient's left, and -1 on the right.
  Region region_of(Index first, double side) const {
    const Vec3 heading = heading_of(first) * Vec3{side, 1, 1};
    return static_cast<Region>(
        std::ranges::max_element(kHeadings, {},
                                 [&](const Vec3& usual) { return dot(normalized(usual), heading); }) -
        kHeadings.begin());
  }

  /// How far a subtree reaches from its start.
  double reach_of(Index first, const Vec3& way) const {
    double farthest = -HUGE_VAL;
    for (const Index id : lineage_.from(first)) {
      for (const Index node : graph_.branches[id].nodes) {
        if (node != measures_.branches[id].upstream_node)
          farthest = std::max(farthest, dot(graph_.nodes[node].position - start_of(first), way));
      }
    }
    return farthest;
  }

  /// The widest pair of daughters that part to the right and the left.
  std::optional<Carina> find_carina() const {
    double widest = 0;
    for (const BranchMeasures& branch : measures_.branches) widest = std::max(widest, branch.mean_diameter);
    double best = kBronchi.min_main_share * widest;
    std::optional<Carina> carina;
    const auto try_pairs = [&](std::optional<Index> trachea, const std::vector<Index>& daughters) {
      for (const Index right : daughters) {
        for (const Index left : daughters) {
          const double width = std::min(diameter(right), diameter(left));
          if (width <= best || start_of(right) != start_of(left) ||
              heading_of(right).x > -kBronchi.min_sideways || heading_of(left).x < kBronchi.min_sideways)
            continue;
          best = width;
          carina = {trachea, right, left};
        }
      }
    };
    try_pairs(std::nullopt, lineage_.firsts);
    for (Index id = 0; id < std::ssize(graph_.branches); ++id) try_pairs(id, lineage_.daughters[id]);
    return carina;
  }

  void name(Index id, const char* text) {
    if (graph_.branches[id].name.empty()) graph_.branches[id].name = text;
  }

  void set_lobe(Index first, const char* lobe) {
    for (const Index id : lineage_.from(first)) graph_.branches[id].lobe = lobe;
  }

  void start_lobe(Index first, const char* lobe) {
    name(first, lobe);
    set_lobe(first, lobe);
  }

  /// A subtree that leaves a lung's stem after `stem` of its branches.
  struct Offshoot {
    Index first;
    std::size_t stem;
    Region region;
  };

  /// Those that belong to the upper and middle lobes. `stem` gets the way to the lung's base.
  std::vector<Offshoot> walk_down(Index main, double side, std::vector<Index>& stem,
                                  bool& has_lower_lobe) const {
    std::vector<Offshoot> offshoots;
    double since_lower = 0;
    for (stem = {main};
         !lineage_.daughters[stem.back()].empty() && since_lower < kBronchi.lower_lobe_margin;) {
      const std::vector<Index>& daughters = lineage_.daughters[stem.back()];
      const Index onward =
          std::ranges::max(daughters, {}, [&](Index id) { return reach_of(id, kTowardBase); });
      bool goes_on = true;
      for (const Index id : daughters) {
        const bool rises = side < 0 && offshoots.empty() && id != onward &&
                           reach_of(id, {0, 0, 1}) > kBronchi.upper_lobe_rise;
        const Region usual = region_of(id, side);
        const Region region = rises && usual == Region::middle ? Region::upper : usual;
        const bool is_lower = region == Region::apex_of_lower || region == Region::base;
        if (id == onward && is_lower) continue;
        if (diameter(id) < kBronchi.min_lobar_share * diameter(stem.back()) &&
            length_below(id) < kBronchi.min_lobar_length)
          continue;
        const auto has = [&](Region other) {
          return std::ranges::any_of(offshoots, [&](const Offshoot& earlier) {
            return earlier.region == other && earlier.stem < stem.size();
          });
        };
        // Past those, what heads the same way is the lower lobe's own.
        const bool is_late = has(Region::middle) || (has_lower_lobe && (side > 0 || region == Region::upper));
        if (!is_lower && !is_late) offshoots.push_back({id, stem.size(), region});
        if (id == onward) goes_on = is_late;
      }
      if (!goes_on) return offshoots;
      has_lower_lobe = has_lower_lobe || std::ranges::any_of(daughters, [&](Index id) {
                         const Region region = region_of(id, side);
                         return id != onward && region == Region::apex_of_lower &&
                                length_below(id) > kBronchi.min_lobar_length && !offshoots.empty();
                       });
      if (has_lower_lobe) since_lower += measures_.branches[onward].length;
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
      start_lobe(offshoot.first, is_left ? "LUL" : offshoot.region == Region::upper ? "RUL" : "RML");
      main_end = std::min(main_end, offshoot.stem);
      lower_start = offshoot.stem;
    }
    const char* lower = is_left ? "LLL" : "RLL";
    const bool has_middle = is_left || std::ranges::count(offshoots, Region::middle, &Offshoot::region) > 0;
    // Without a landmark, the first fork ends the bronchus above the lower lobe.
    if (offshoots.empty() || !has_middle) ++lower_start;
    main_end = std::min(main_end, lower_start);
    for (std::size_t i = 0; i < std::min(lower_start, stem.size()); ++i) {
      name(stem[i], i < main_end || is_left ? (is_left ? "LMB" : "RMB") : "BI");
      for (const Index id : lineage_.daughters[stem[i]]) {
        const bool is_stem = i + 1 < stem.size() && id == stem[i + 1];
        if (!is_stem && graph_.branches[id].lobe.empty() && i >= main_end - 1 &&
            region_of(id, side) == Region::apex_of_lower)
          set_lobe(id, lower);
      }
    }
    if (lower_start < stem.size()) start_lobe(stem[lower_start], lower);
  }

  /// Two daughters that both head for the middle lobe, and leave nothing for the lower, are its segments.
  void join_middle_segments() {
    const auto is_middle = [&](Index id) { return graph_.branches[id].name == "RML"; };
    if (std::ranges::count(graph_.branches, "RLL", &Branch::name) > 0) return;
    for (Index id = 0; id < std::ssize(graph_.branches); ++id) {
      if (graph_.branches[id].name != "BI" || std::ranges::count_if(lineage_.daughters[id], is_middle) < 2)
        continue;
      for (const Index branch : lineage_.from(id)) graph_.branches[branch].name.clear();
      return start_lobe(id, "RML");
    }
  }

  /// With the lower lobe shut, the middle lobe's bronchus begins where the stem turns forward.
  void part_intermediate() {
    const auto named = [&](const char* text) {
      return std::ranges::find(graph_.branches, text, &Branch::name) - graph_.branches.begin();
    };
    const Index id = named("RML");
    const Index count = std::ssize(graph_.branches);
    if (id == count || named("RUL") == count || named("BI") < count || named("RLL") < count) return;
    const std::vector<Vec3>& points = graph_.branches[id].points;
    const Index knee =
        std::ranges::max_element(points, {}, [](const Vec3& point) { return 2 * point.y - point.z; }) -
        points.begin();
    if (knee == 0 || knee + 1 == std::ssize(points)) return;
    const bool runs_down = measures_.branches[id].upstream_node == graph_.branches[id].nodes[0];
    cut_branch(graph_, id, static_cast<int>(knee));
    Branch& upper = runs_down ? graph_.branches[id] : graph_.branches.back();
    upper.name = "BI";
    upper.lobe.clear();
  }

  Graph& graph_;
  Measures measures_;
  Lineage lineage_;
};

/// With hardly any trachea, the main bronchi are one arch, whose top is the carina.
void root_at_top_of_widest(Graph& graph) {
  const auto widest = std::ranges::max_element(graph.branches, {}, &Branch::mean_diameter);
  const auto top = std::ranges::max_element(widest->points, {}, &Vec3::z);
  graph.roots = {*top};
  if (top != widest->points.begin() && top + 1 != widest->points.end())
    cut_branch(graph, widest - graph.branches.begin(), static_cast<int>(top - widest->points.begin()));
}

}  // namespace

std::vector<std::string> name_bronchi(const Context& context, Graph& graph) {
  if (graph.roots.size() < 2 && !graph.branches.empty()) {
    Graph arch = graph;
    root_at_top_of_widest(arch);
    const auto carina_width = [&](Graph& tree) {
      return BronchusNamer(tree, measure_graph(context, tree)).carina_width();
    };
    if (carina_width(arch) > carina_width(graph)) graph = std::move(arch);
  }
  return BronchusNamer(graph, measure_graph(context, graph)).name_all();
}

}  // namespace tubula
