// First each branch gets the direction in which the whole graph is likeliest, by min-sum belief propagation
// (Pearl 1988). Then labels run from the roots along the ways that depart least from those beliefs.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "tubula/anatomy/trees/contacts.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/tube_segment.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/segment_index.hpp"

namespace tubula {
namespace {

/// Costs are negative logarithms of likelihood.
constexpr struct TreeParameters {
  double side_angle = 110 * kDegree;  ///< A daughter is expected to turn by this times its loss of calibre,
  double turn = 45 * kDegree;         ///< and this much more costs 1,
  double widening = 0.25;             ///< as does this logarithm of a gain in calibre.
  double brightness = 0.15;           ///< For each squared deviation of a change in it,
  double most_brightness = 1.5;       ///< up to this.
  double source = 4.5;                ///< A vessel that comes from nowhere.
  double dead_end = 1;                ///< One that stops against another,
  double wide_end = 3;                ///< and for each logarithm by which an end is wider than most.
  double against_root = 100;          ///< One that runs into a sure root.
  double beside_root = 1.5;           ///< One that starts at another's root.
  double whole_gap = 6;               ///< One that has broken off by the longest gap.
  int sweeps = 60;
} kTrees;

double squared_excess(double value, double unit) {
  return value > 0 ? value * value / (unit * unit) : 0;
}

/// In deviations from that of branches of like calibre, since blur dims the thin ones.
std::vector<double> relative_brightness(const Graph& graph, const std::vector<float>& brightness) {
  constexpr Index kGroups = 8;
  constexpr Index kLeastGroup = 12;
  std::vector<double> relative(graph.branches.size());
  const Index count = std::ssize(brightness);
  std::vector<std::pair<double, Index>> by_width;
  for (Index id = 0; id < count; ++id) by_width.emplace_back(graph.branches[id].mean_diameter(), id);
  std::ranges::sort(by_width);
  const Index groups = std::min(count / kLeastGroup, kGroups);
  for (Index group = 0; group < groups; ++group) {
    const auto members =
        std::span(by_width).first((group + 1) * count / groups).subspan(group * count / groups);
    std::vector<float> values;
    for (const auto& member : members) values.push_back(brightness[member.second]);
    const float middle = quantile(values, 0.5);
    const float spread = (quantile(values, 0.84) - quantile(values, 0.16)) / 2;
    for (const auto& [width, id] : members)
      relative[id] = spread > 0 ? (brightness[id] - middle) / spread : 0;
  }
  return relative;
}

/// An arm is an outlet of its place if its branch flows away from there, and otherwise an inlet.
class TreeFollower {
 public:
  TreeFollower(const Graph& graph, const TreeEvidence& evidence, const Contacts& contacts)
      : graph_(graph),
        evidence_(evidence),
        contacts_(contacts),
        places_(contacts.places),
        brightness_(relative_brightness(graph, evidence.brightness)),
        start_costs_(contacts.radii.size(), kTrees.source),
        is_sure_root_(contacts.radii.size()),
        messages_(contacts.radii.size()) {
    std::vector<float> tips;
    for (int arm = 0; arm < std::ssize(messages_); ++arm) {
      if (beside(arm).size() == 1) tips.push_back(static_cast<float>(contacts.radii[arm]));
    }
    tip_radius_ = tips.empty() ? HUGE_VAL : quantile(tips, 0.5);
    for (std::size_t root = 0; root < evidence.roots.size(); ++root) {
      const int own = contacts.root_arms[root];
      for (const int arm : beside(own))
        start_costs_[arm] = std::min(start_costs_[arm], start_cost(root, arm));
      for (const int arm : beside(own))
        is_sure_root_[arm] = is_sure_root_[arm] || evidence.roots[root].is_sure;
    }
    propagate_beliefs();
  }

  std::vector<std::optional<Index>> labels() const {
    const std::vector<std::vector<Step>> steps = steps_from_branches();
    using Entry = std::tuple<double, int, Index>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    for (std::size_t root = 0; root < evidence_.roots.size(); ++root) {
      const int own = contacts_.root_arms[root];
      const TreeRoot& given = evidence_.roots[root];
      for (const int arm : beside(own)) {
        const double regret = std::max(start_cost(root, arm) - best_supply(arm), 0.0) + doubt(arm);
        queue.emplace(arm == own && given.is_sure ? -1 : regret, arm, given.label);
      }
    }
    std::vector<std::optional<Index>> labels(graph_.branches.size());
    while (!queue.empty()) {
      const auto [so_far, outlet, label] = queue.top();
      queue.pop();
      if (labels[outlet / 2]) continue;
      labels[outlet / 2] = label;
      const double regret = std::max(so_far, 0.0);
      for (const int next : beside(outlet ^ 1)) {
        if (labels[next / 2]) continue;
        queue.emplace(regret + std::max(transition(outlet ^ 1, next) - best_supply(next), 0.0) + doubt(next),
                      next, label);
      }
      for (const Step& step : steps[outlet / 2]) queue.emplace(regret + step.regret, step.outlet, label);
    }
    return labels;
  }

 private:
  /// Across a gap.
  struct Step {
    int outlet;
    double regret;
  };

  std::span<const int> beside(int arm) const { return places_.at(places_.place_of(arm)); }
  double start_cost(std::size_t root, int arm) const {
    const bool is_own = arm == contacts_.root_arms[root];
    return std::lerp(is_own ? 0 : kTrees.beside_root, kTrees.source, evidence_.roots[root].doubt);
  }
  /// Negative if it is believed to be an outlet.
  double belief(int arm) const { return messages_[arm] - messages_[arm ^ 1]; }
  double doubt(int outlet) const { return std::max(belief(outlet), 0.0); }

  double carrying_on(const Vec3& heading, double radius, int branch, const Vec3& onward, int outlet) const {
    const double ratio = contacts_.radii[outlet] / radius;
    const double angle = std::acos(std::clamp(dot(heading, onward), -1.0, 1.0));
    const double change = brightness_[outlet / 2] - brightness_[branch];
    return squared_excess(angle - kTrees.side_angle * std::max(1 - ratio, 0.0), kTrees.turn) +
           squared_excess(std::log(ratio), kTrees.widening) +
           std::min(kTrees.brightness * change * change, kTrees.most_brightness);
  }

  double transition(int inlet, int outlet) const {
    return carrying_on(-contacts_.directions[inlet], contacts_.radii[inlet], inlet / 2,
                       contacts_.directions[outlet], outlet);
  }

  double best_supply(int outlet) const {
    double best = start_costs_[outlet];
    for (const int arm : beside(outlet)) {
      if (arm != outlet && belief(arm) >= 0) best = std::min(best, transition(arm, outlet));
    }
    return best;
  }

  /// For each set of outlets among the arms, as bits.
  std::vector<double> costs_at(std::span<const int> arms) const {
    const std::size_t count = arms.size();
    std::vector<double> transitions;
    for (const int outlet : arms) {
      for (const int inlet : arms) transitions.push_back(transition(inlet, outlet));
    }
    std::vector<double> costs(std::size_t{1} << count);
    for (std::size_t outlets = 0; outlets < costs.size(); ++outlets) {
      const auto is_outlet = [&](std::size_t i) { return (outlets >> i & 1) != 0; };
      std::size_t feeding = 0;
      for (std::size_t to = 0; to < count; ++to) {
        if (!is_outlet(to)) continue;
        std::pair best{start_costs_[arms[to]], count};
        for (std::size_t from = 0; from < count; ++from) {
          if (!is_outlet(from)) best = std::min(best, {transitions[to * count + from], from});
        }
        costs[outlets] += best.first;
        feeding |= std::size_t{1} << best.second;
      }
      for (std::size_t i = 0; i < count; ++i) {
        if (is_outlet(i)) continue;
        if (is_sure_root_[arms[i]]) costs[outlets] += kTrees.against_root;
        if ((feeding >> i & 1) != 0) continue;
        costs[outlets] += (count > 1 ? kTrees.dead_end : 0) +
                          kTrees.wide_end * std::log(std::max(contacts_.radii[arms[i]] / tip_radius_, 1.0));
      }
    }
    return costs;
  }

  void send_messages(std::span<const int> arms, const std::vector<double>& costs) {
    std::array<std::array<double, 2>, Contacts::kMostArms> least{};
    least.fill({HUGE_VAL, HUGE_VAL});
    for (std::size_t outlets = 0; outlets < costs.size(); ++outlets) {
      double cost = costs[outlets];
      for (std::size_t i = 0; i < arms.size(); ++i)
        cost -= (outlets >> i & 1) != 0 ? messages_[arms[i] ^ 1] : 0;
      for (std::size_t i = 0; i < arms.size(); ++i)
        least[i][outlets >> i & 1] = std::min(least[i][outlets >> i & 1], cost);
    }
    // Half steps keep the messages around a loop from swinging.
    for (std::size_t i = 0; i < arms.size(); ++i)
      messages_[arms[i]] = (messages_[arms[i]] + least[i][1] - least[i][0] + messages_[arms[i] ^ 1]) / 2;
  }

  void propagate_beliefs() {
    std::vector<std::pair<std::span<const int>, std::vector<double>>> factors;
    for (int place = 0; place + 1 < places_.count(); ++place) {
      const std::span<const int> arms = places_.at(place);
      if (!arms.empty() && std::ssize(arms) <= Contacts::kMostArms)
        factors.emplace_back(arms, costs_at(arms));
    }
    for (int sweep = 0; sweep < kTrees.sweeps; ++sweep) {
      for (const auto& [arms, costs] : factors) send_messages(arms, costs);
      std::ranges::reverse(factors);
    }
  }

  /// To the arms that are believed to come from nowhere.
  std::vector<std::vector<Step>> steps_from_branches() const {
    std::vector<std::vector<Step>> steps(graph_.branches.size());
    const std::vector<TubeSegment> segments = segments_of(graph_);
    if (segments.empty() || evidence_.max_gap == 0) return steps;
    std::vector<int> owners;
    for (int id = 0; id < std::ssize(steps); ++id)
      owners.insert(owners.end(), graph_.branches[id].points.size() - 1, id);
    const SegmentIndex index(segments);
    for (int outlet = 0; outlet < std::ssize(messages_); ++outlet) {
      if (contacts_.is_bridge[outlet / 2] || belief(outlet) > 0 || best_supply(outlet) < kTrees.source)
        continue;
      const Vec3& start = graph_.nodes[node_of_arm(graph_, outlet)].position;
      std::vector<std::pair<int, double>> costs;
      for (const Index near : index.with_middle_within(start, evidence_.max_gap)) {
        const int branch = owners[near];
        if (branch == outlet / 2 || contacts_.is_bridge[branch]) continue;
        const TubeSegment& segment = segments[near];
        const Vec3 heading = normalized(segment.end - segment.start) * (belief(2 * branch) < 0 ? 1.0 : -1.0);
        const Vec3 across = start - segment.position_at(0.5);
        const double bend =
            std::acos(std::clamp(dot(normalized(across), contacts_.directions[outlet]), -1.0, 1.0));
        costs.emplace_back(
            branch,
            carrying_on(heading, std::max(segment.start_radius, 1e-9), branch, normalized(across), outlet) +
                squared_excess(bend, kTrees.turn) +
                kTrees.whole_gap * (norm(across) - segment.start_radius) / evidence_.max_gap);
      }
      if (costs.empty()) continue;
      std::ranges::sort(costs);
      const auto is_repeat = [](const auto& a, const auto& b) { return a.first == b.first; };
      costs.erase(std::unique(costs.begin(), costs.end(), is_repeat), costs.end());
      const double best = std::ranges::min(costs, {}, &std::pair<int, double>::second).second;
      for (const auto& [branch, cost] : costs) steps[branch].push_back({outlet, cost - best});
    }
    return steps;
  }

  const Graph& graph_;
  const TreeEvidence& evidence_;
  const Contacts& contacts_;
  const Meetings& places_;
  std::vector<double> brightness_;
  std::vector<double> start_costs_;
  std::vector<bool> is_sure_root_;
  double tip_radius_ = 0;
  /// From each arm's place: how much more it costs there as an outlet than as an inlet.
  std::vector<double> messages_;
};

}  // namespace

std::vector<std::optional<Index>> follow_trees(const Graph& graph, const TreeEvidence& evidence,
                                               const Contacts& contacts) {
  return TreeFollower(graph, evidence, contacts).labels();
}

}  // namespace tubula
