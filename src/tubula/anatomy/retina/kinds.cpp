#include "tubula/anatomy/retina/kinds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

#include "tubula/anatomy/retina/beliefs.hpp"
#include "tubula/anatomy/retina/outline.hpp"
#include "tubula/anatomy/retina/web.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"
#include "tubula/graph/measure/tortuosity.hpp"

namespace tubula::retina {
namespace {

/// A cost is minus the logarithm of a chance. Lengths are in the pixels of profiles.hpp.
constexpr struct {
  double look = 0.7;       // The weight of a station's logit,
  double likeness = 0.15;  // and how far the errors of one link's stations go together.
  double inward = 0.01;    // For each pixel that a vessel runs toward the disc, and each of its width.
  double most_inward = 6;
  double overlap = 1;           // That an artery and a vein run as one,
  double overlap_length = 1.5;  // and for the logarithm of how far.
  double kept_sides = 3;        // That they part without having crossed,
  double short_overlap = 25;    // within this length.
  double bridge = 0.5;

  double source = 5;           // That a vessel starts outside the disc,
  double end_width = 1;        // and for each pixel of width at which one starts or ends,
  double thin = 3;             // beyond that at which vessels fade from view.
  double touch = 2;            // That one starts or ends just at another.
  double merge = 5;            // That two of a kind meet or cross.
  double bend = 8;             // For a right angle in a vessel,
  double bend_at_fork = 3;     // and where it forks.
  double width_change = 0.25;  // The usual change of its width's logarithm.
  double fork = 1.5;
  double side_cosine = 0.2;  // A side branch may turn so far,
  double backward = 5;       // and this is for a right angle more.
  double least_trust = 0.3;
  double hopeless = 14;  // What costs so much more than the best at its node is left out.

  double in_disc = 0.4;       // The weight of those in the disc, where vessels lie at any depth.
  Ramp disc_edge{0.6, 0.35};  // In its diameters.
  double edge_freedom = 0.6;  // The share of their cost that ends are spared at the field's edge.
  Ramp field_edge{25, 10};

  double alike_neighbours = 0.5;  // That two trunks side by side are of one kind,
  double ring = 1.2;              // so many disc diameters out,
  double trunk = 4;               // if they are this wide.
} kCost;

/// What one kind of vessel does on a link. A link's state is the artery's, plus three times the vein's.
enum Course : int { absent, onward, back };
constexpr int kCourses = 3;

Carried carried_in(int state) {
  return {state % kCourses != absent, state / kCourses != absent};
}

struct WebArm {
  Vec3 direction;
  double width = 0;
  double trust = 0;  ///< From 0 to 1. A short link has no direction or width of its own.
};

WebArm web_arm(const Graph& links, const Profile& profile, int arm, double pixel) {
  const double width = profile.diameter_near(arm % 2);
  const double reach = 1.5 * width + 8 * pixel;
  const Vec3 start = point_along(links, arm, std::min(width / 2, profile.length() / 4));
  return {normalized(point_along(links, arm, reach) - start), std::max(width / pixel, 1.0),
          std::clamp(profile.length() / reach, kCost.least_trust, 1.0)};
}

/// The costs of what one kind of vessel can do at a node.
class Meeting {
 public:
  /// `freedom` is 1 where vessels start and end at no cost: in the disc, and at the field's edge.
  Meeting(std::vector<WebArm> arms, double freedom) : arms_(std::move(arms)), freedom_(freedom) {}

  /// The bits of `in` and `out` are the arms by which it comes and leaves.
  double cost(unsigned in, unsigned out) const {
    if (in == 0 && out == 0) return 0;
    double least = HUGE_VAL;
    for (int main = 0; main < std::ssize(arms_); ++main) {
      const unsigned bit = 1U << main;
      if (in == 0 && (out & bit) != 0) {
        const int others = std::popcount(out) - 1;
        least = std::min(least, (1 - freedom_) * (kCost.source * (1 + others / 2.0) + end_cost(main)));
      } else if ((in & bit) != 0) {
        least = std::min(least, kCost.merge * (std::popcount(in) - 1) + feeding_cost(main, out));
      }
    }
    return least;
  }

 private:
  double end_cost(int arm) const { return kCost.end_width * std::max(arms_[arm].width - kCost.thin, 0.0); }

  double feeding_cost(int parent, unsigned out) const {
    if (out == 0) return (1 - freedom_) * end_cost(parent);
    const bool forks = std::popcount(out) > 1;
    double as_side_branches = 0;
    double best_main = HUGE_VAL;
    for (int child = 0; child < std::ssize(arms_); ++child) {
      if ((out >> child & 1) == 0) continue;
      const double trust = arms_[parent].trust * arms_[child].trust;
      const double against = dot(arms_[parent].direction, arms_[child].direction);
      const double widening = std::log(arms_[child].width / arms_[parent].width) / kCost.width_change;
      const double change = 2 * std::log1p(widening * widening / 4);
      const double side = kCost.fork + trust * (kCost.backward * std::max(against + kCost.side_cosine, 0.0) +
                                                (widening > 0 ? change : 0));
      const double main = trust * ((forks ? kCost.bend_at_fork : kCost.bend) * (1 + against) + change);
      as_side_branches += side;
      best_main = std::min(best_main, main - side);
    }
    return as_side_branches + best_main;
  }

  std::vector<WebArm> arms_;
  double freedom_;
};

/// One kind's courses at a node.
struct Passage {
  unsigned arms = 0;
  std::array<std::uint8_t, kMostVariables> courses{};
  double cost = 0;
};

std::vector<Passage> passages_at(const Meeting& meeting, std::span<const int> arms) {
  std::vector<Passage> passages;
  for (unsigned used = 0; used < 1U << arms.size(); ++used) {
    for (unsigned in = used;; in = (in - 1) & used) {
      Passage passage{.arms = used, .cost = meeting.cost(in, used & ~in)};
      for (std::size_t i = 0; i < arms.size(); ++i) {
        const bool leaves = (in >> i & 1) == 0;
        if ((used >> i & 1) != 0) passage.courses[i] = leaves == (arms[i] % 2 == 0) ? onward : back;
      }
      if (std::popcount(in) <= 2) passages.push_back(passage);
      if (in == 0) break;
    }
  }
  std::ranges::stable_sort(passages, {}, &Passage::cost);
  return passages;
}

class KindModel {
 public:
  KindModel(const Context& host, const Graph& graph, const KindEvidence& evidence, double pixel)
      : web_(web_of(graph, pixel)), disc_(graph.retina->disc), outline_(graph), pixel_(pixel) {
    const Graph& links = web_.links;
    arms_.resize(2 * links.branches.size());
    priors_.resize(links.branches.size());
    parallel_for(host, std::ssize(priors_), 64, [&](Index begin, Index end) {
      Profile profile;
      for (auto link = static_cast<int>(begin); link < end; ++link) {
        profile.assign(links.branches[link]);
        for (const int arm : {2 * link, 2 * link + 1}) arms_[arm] = web_arm(links, profile, arm, pixel);
        priors_[link] = prior_of(link, evidence);
      }
    });
    const Meetings meetings = meetings_at_nodes(links);
    factors_.resize(meetings.count());
    parallel_for(host, meetings.count(), 16, [&](Index begin, Index end) {
      for (auto node = static_cast<int>(begin); node < end; ++node)
        factors_[node] = node_factor(links.nodes[node].position, meetings.at(node));
    });
    std::erase_if(factors_, [](const Factor& factor) { return factor.variables.empty(); });
    for (int link = 0; link < std::ssize(links.branches); ++link) add_overlap(link, meetings);
    if (disc_) add_ring(*disc_);
  }

  const Web& web() const { return web_; }
  std::vector<Belief> beliefs(bool decides) const { return propagate_beliefs(priors_, factors_, decides); }

 private:
  double vein_logit(const Web::Origin& origin, const KindEvidence& evidence) const {
    double sum = 0;
    double count = 0;
    const std::vector<Station>& stations = evidence.stations;
    for (auto next = std::ranges::lower_bound(stations, origin.branch, {}, &Station::branch);
         next != stations.end() && next->branch == origin.branch; ++next) {
      const Station& station = *next;
      const int shared = std::min(station.end, origin.last) - std::max(station.first, origin.first);
      const double share = std::max(shared, 0) / static_cast<double>(station.end - station.first);
      sum += share * evidence.logits[next - stations.begin()];
      count += share;
    }
    return kCost.look * sum / (1 + kCost.likeness * std::max(count - 1, 0.0));
  }

  Belief prior_of(int link, const KindEvidence& evidence) const {
    const Branch& branch = web_.links.branches[link];
    const Web::Origin& origin = web_.origins[link];
    const double width = branch.mean_diameter() / pixel_;
    double outward = 0;
    if (disc_) {
      const auto reach = [&](const Vec3& point) { return distance(point, disc_->centre) / pixel_; };
      outward =
          std::clamp(kCost.inward * width * (reach(branch.points.back()) - reach(branch.points.front())),
                     -kCost.most_inward, kCost.most_inward);
    }
    const std::array course_costs{0.0, std::max(-outward, 0.0), std::max(outward, 0.0)};
    const double logit = vein_logit(origin, evidence);
    const std::array look_costs{std::max(logit, 0.0), std::max(-logit, 0.0)};
    Belief prior{};
    for (int state = 0; state < kStates; ++state) {
      const auto [artery, vein] = carried_in(state);
      double cost = course_costs[state % kCourses] + course_costs[state / kCourses];
      if (origin.is_bridge()) {
        cost += artery && vein ? HUGE_VAL : artery || vein ? kCost.bridge + origin.cost : 0;
      } else if (artery && vein) {
        cost += kCost.overlap +
                kCost.overlap_length * std::log1p(std::pow(branch.length() / (pixel_ * (width + 3)), 2));
      } else {
        cost += artery ? look_costs[0] : vein ? look_costs[1] : HUGE_VAL;
      }
      prior[state] = std::exp(-cost);
    }
    return prior;
  }

  Factor node_factor(const Vec3& place, std::span<const int> arms) const {
    Factor factor;
    std::vector<WebArm> here;
    unsigned real = 0;
    for (const int arm : arms) {
      // A tangle or a ring tells nothing.
      if (arms.size() > kMostVariables || std::ranges::count(arms, arm ^ 1) > 0) return {};
      if (!web_.origins[arm / 2].is_bridge()) real |= 1U << here.size();
      here.push_back(arms_[arm]);
      factor.variables.push_back(arm / 2);
    }
    const double in_disc = disc_ ? kCost.disc_edge(distance(place, disc_->centre) / disc_->diameter) : 0;
    const double at_edge = kCost.edge_freedom * kCost.field_edge(outline_.depth(place) / pixel_);
    const double weight = std::lerp(1.0, kCost.in_disc, in_disc);
    const std::vector<Passage> passages = passages_at({here, std::max(in_disc, at_edge)}, arms);
    double least = HUGE_VAL;
    for (const Passage& artery : passages) {
      for (const Passage& vein : passages) {
        if (artery.cost + vein.cost > least + kCost.hopeless) break;
        const unsigned both = artery.arms & vein.arms;
        if (((artery.arms | vein.arms) & real) != real || (both & ~real) != 0 || std::popcount(both) > 1)
          continue;
        const int fewer = std::min(std::popcount(artery.arms), std::popcount(vein.arms));
        const double cost = artery.cost + vein.cost + (fewer == 1 ? kCost.touch : 0);
        least = std::min(least, cost);
        factor.weights.push_back(cost);
        for (std::size_t i = 0; i < arms.size(); ++i)
          factor.states.push_back(artery.courses[i] + kCourses * vein.courses[i]);
      }
    }
    for (double& value : factor.weights) value = std::exp(weight * (least - value));
    return factor;
  }

  /// An artery and a vein that overlap for a short way have mostly changed sides after it.
  void add_overlap(int link, const Meetings& meetings) {
    const Branch& branch = web_.links.branches[link];
    if (web_.origins[link].is_bridge() || branch.length() > kCost.short_overlap * pixel_) return;
    Factor factor{{link}};
    for (const int own : {2 * link, 2 * link + 1}) {
      std::vector<int> others;
      std::ranges::copy_if(meetings.at(meetings.place_of(own)), std::back_inserter(others),
                           [&](int arm) { return arm / 2 != link && !web_.origins[arm / 2].is_bridge(); });
      if (others.size() != 2) return;
      // Seen from the link, the left arms of its two ends lie across from each other.
      const bool is_first_left = cross(arms_[others[0]].direction, arms_[others[1]].direction).z > 0;
      factor.variables.push_back(others[is_first_left ? 0 : 1] / 2);
    }
    if (factor.variables[1] == factor.variables[2]) return;
    factor.tabulate([](std::span<const std::uint8_t> states) {
      const bool keeps_sides =
          carried_in(states[0]) == Carried{true, true} && carried_in(states[1]) != carried_in(states[2]);
      return keeps_sides ? kCost.kept_sides : 0;
    });
    factors_.push_back(std::move(factor));
  }

  /// Around the disc, wide arteries and veins mostly take turns.
  void add_ring(const Disc& disc) {
    const double radius = kCost.ring * disc.diameter;
    std::vector<std::pair<double, int>> trunks;
    for (int link = 0; link < std::ssize(web_.links.branches); ++link) {
      const Branch& branch = web_.links.branches[link];
      const auto is_inside = [&](const Vec3& point) { return distance(point, disc.centre) < radius; };
      if (is_inside(branch.points.front()) == is_inside(branch.points.back()) ||
          branch.mean_diameter() < kCost.trunk * pixel_)
        continue;
      const Vec3 offset =
          *std::ranges::find(branch.points, is_inside(branch.points.back()), is_inside) - disc.centre;
      trunks.emplace_back(std::atan2(offset.y, offset.x), link);
    }
    std::ranges::sort(trunks);
    for (std::size_t i = 0; i < trunks.size() && trunks.size() > 2; ++i) {
      Factor factor{{trunks[i].second, trunks[(i + 1) % trunks.size()].second}};
      factor.tabulate([](std::span<const std::uint8_t> states) {
        return carried_in(states[0]) == carried_in(states[1]) ? kCost.alike_neighbours : 0;
      });
      factors_.push_back(std::move(factor));
    }
  }

  Web web_;
  std::optional<Disc> disc_;
  Outline outline_;
  double pixel_;
  std::vector<WebArm> arms_;
  std::vector<Belief> priors_;
  std::vector<Factor> factors_;
};

/// The chances that a link is nothing, an artery, a vein, and both.
std::array<double, 4> chances_of_kinds(const Belief& belief) {
  std::array<double, 4> chances{};
  for (int state = 0; state < kStates; ++state) {
    const auto [artery, vein] = carried_in(state);
    chances[(artery ? 1 : 0) + (vein ? 2 : 0)] += belief[state];
  }
  return chances;
}

}  // namespace

std::vector<float> weighed_logits(const Context& host, const Graph& graph, const KindEvidence& evidence,
                                  double pixel) {
  const KindModel model(host, graph, evidence, pixel);
  const std::vector<Belief> beliefs = model.beliefs(false);
  const std::vector<Web::Origin>& origins = model.web().origins;
  std::vector<float> logits;
  std::size_t link = 0;
  for (const Station& station : evidence.stations) {
    while (origins[link].branch < station.branch || origins[link].last < (station.first + station.end) / 2)
      ++link;
    const auto [none, artery, vein, both] = chances_of_kinds(beliefs[link]);
    logits.push_back(static_cast<float>(std::log((vein + both + 1e-9) / (artery + both + 1e-9))));
  }
  return logits;
}

void part_arteries_and_veins(const Context& host, Graph& graph, const KindEvidence& evidence, double pixel) {
  const KindModel model(host, graph, evidence, pixel);
  std::vector<Carried> carried;
  for (const Belief& belief : model.beliefs(true)) {
    const auto chances = chances_of_kinds(belief);
    const bool is_bridge = model.web().origins[carried.size()].is_bridge();
    const auto likeliest =
        std::max_element(chances.begin() + (is_bridge ? 0 : 1), chances.end()) - chances.begin();
    carried.push_back({likeliest % 2 == 1, likeliest >= 2});
  }
  Graph trees = trees_of(model.web(), carried);
  graph.nodes = std::move(trees.nodes);
  graph.branches = std::move(trees.branches);
}

}  // namespace tubula::retina
