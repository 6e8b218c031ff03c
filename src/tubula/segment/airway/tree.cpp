#include "tubula/segment/airway/tree.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "tubula/compute/progress.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway/front.hpp"

namespace tubula::airway {
namespace {

// Support is counted in millimetres: one of clear airway adds up to 2, and one of none takes 1 away.
constexpr float kLeastSupport = 3.5F;
constexpr float kLongestDoubt = 4;
constexpr float kShortestLimb = 3;
constexpr float kSameDirection = 0.95F;  ///< A cosine. A cut that is tilted this little is only 5% wider.

float excess(float value, float limit) {
  return std::max(value - limit, 0.0F);
}

/// What a millimetre with this ring says, from -1 to 2. `calibre` is the radius upstream, and `bend` the
/// cosine of the path's turn.
float support_of(const Ring& ring, float faintest_wall, float calibre, float bend) {
  constexpr float kSolidWall = 550;
  constexpr float kRegular = 0.19F;
  constexpr float kStraight = 0.78F;
  constexpr float kUnblurred = 2.5F;  // In mm. The middle of a wider lumen shows its own grey value.
  constexpr float kLung = -850;
  const float widening = excess(ring.radius, 1.25F * calibre + 0.2F);
  // A pocket of lung between vessels has a solid wall too, but is brighter than air.
  if (widening > 0 && calibre < kWideRadius && ring.radius > kUnblurred && ring.lumen > kLung) return -1;
  if (ring.wall > kSolidWall && ring.irregularity < kRegular) return 2;
  // A wider airway has a thicker wall, unless its even outline speaks for it. None is much wider than the one
  // that feeds it.
  const float for_width =
      std::min(70 * excess(ring.radius, 1.2F), std::min(80 + 2000 * excess(ring.irregularity, 0.1F), 300.0F));
  const float for_widening = 300 * widening;
  const float needed = faintest_wall + for_width + for_widening + ring.chance_wall();
  const float flaws = 10 * excess(ring.irregularity, kRegular) + 5 * excess(kStraight, bend);
  return std::max(std::min(ring.wall / needed - 1, 2.0F) - flaws, -1.0F);
}

/// The radius of a limb about a place.
float calibre_near(const Limb& limb, const Vec3f& place) {
  std::vector<float> radii;
  for (const Ring& ring : limb.rings) {
    if (distance(ring.centre, place) < ring.reach + 8) radii.push_back(ring.radius);
  }
  return quantile(radii, 0.5);
}

/// The cosine of the angle at which `direction` leaves a limb.
float heading_from(const Limb& parent, const Vec3f& place, const Vec3f& direction) {
  const Index nearest = parent.nearest(place);
  const Ring& earlier = parent.rings[std::max<Index>(nearest - 6, 0)];
  const Ring& later = parent.rings[std::min(nearest + 2, std::ssize(parent.rings) - 1)];
  return dot(normalized(later.centre - earlier.centre), direction);
}

/// The tips of the paths into which the front's tree falls when each fork is left by its most promising arm.
/// Long, well-walled paths come first.
std::vector<int> ranked_tips(const std::vector<Visit>& visits) {
  std::vector<float> promise(visits.size());
  std::vector<int> tip(visits.size());
  std::vector<std::pair<float, int>> ranked;
  for (int i = 0; i < std::ssize(visits); ++i) tip[i] = i;
  for (int i = static_cast<int>(visits.size()) - 1; i > 0; --i) {
    std::pair arm{promise[i] + visits[i].gain, tip[i]};
    const int parent = visits[i].parent;
    if (arm.first > promise[parent]) {
      std::swap(arm.first, promise[parent]);
      std::swap(arm.second, tip[parent]);
    }
    if (arm.first > kLeastSupport / 2) ranked.push_back(arm);
  }
  ranked.emplace_back(INFINITY, tip[0]);
  std::ranges::sort(ranked, std::greater<>());
  std::vector<int> tips;
  tips.reserve(ranked.size());
  for (const auto& [worth, visit] : ranked) tips.push_back(visit);
  return tips;
}

/// A path of visits as a curve.
class Course {
 public:
  void append(const Vec3f& place) {
    lengths_.push_back(places_.empty() ? 0 : lengths_.back() + distance(place, places_.back()));
    places_.push_back(place);
  }
  float length_at(int i) const { return lengths_[i]; }
  float length() const { return lengths_.back(); }

  Vec3f at(float length) const {
    const auto next = std::ranges::upper_bound(lengths_, length) - lengths_.begin();
    if (next == 0 || next == std::ssize(places_)) return next == 0 ? places_.front() : places_.back();
    const float share = (length - lengths_[next - 1]) / (lengths_[next] - lengths_[next - 1]);
    return places_[next - 1] + (places_[next] - places_[next - 1]) * share;
  }
  Vec3f direction(float from, float to) const { return normalized(at(to) - at(from)); }
  float bend_at(float middle, float span) const {
    if (middle < span / 2 || middle > length() - span / 2) return 1;
    return dot(direction(middle - span, middle), direction(middle, middle + span));
  }

 private:
  std::vector<Vec3f> places_;
  std::vector<float> lengths_;
};

class Judge {
 public:
  Judge(const Scan& scan, const std::vector<Visit>& visits, LumenMask& lumen, std::vector<Limb>& limbs)
      : scan_(scan),
        visits_(visits),
        lumen_(lumen),
        limbs_(limbs),
        span_(std::clamp(1.5F * std::max({scan.spacing.x, scan.spacing.y, scan.spacing.z}), 2.5F, 4.0F)) {}

  void consider_new_paths() {
    const auto known = std::ssize(refuted_);
    refuted_.resize(visits_.size());
    for (const int tip : ranked_tips(visits_)) {
      if (tip >= known) consider(tip);
    }
  }

 private:
  struct Cut {
    Vec3f axis;
    bool wide = false;
    Ring ring;
  };

  Index3 voxel_of(int visit) const { return visits_[visit].voxel.as<Index>(); }

  /// The visits from the last that lies in a limb, or from the seed, to `tip`. None if one is refuted.
  std::vector<int> open_path(int tip) const {
    std::vector<int> path;
    for (int visit = tip; visit >= 0; visit = visits_[visit].parent) {
      if (refuted_[visit]) return {};
      path.push_back(visit);
      if (lumen_.owner(voxel_of(visit)) >= 0) break;
    }
    std::ranges::reverse(path);
    return path;
  }

  /// How much brighter the path was shortly before its last ring. A lumen brightens as it narrows, so a fall
  /// means that a wall was crossed, or a plug.
  float fall_behind(const Limb& limb) const {
    float brightest = limb.rings.back().lumen;
    float length = 0;
    for (auto i = std::ssize(limb.path) - 1; i >= 0 && length < 6; length += limb.steps[i--]) {
      brightest = std::max(brightest, scan_[limb.path[i]]);
    }
    return brightest - limb.rings.back().lumen;
  }

  Ring cut_at(int visit, const Course& course, float at, float last_radius) {
    // Noise or a bifurcation hides the wall from some voxels of a wide airway.
    const bool wide = visits_[visit].wide || last_radius > kWideRadius;
    const float span = std::max(wide ? last_radius : 0, span_);
    const Vec3f axis = course.direction(at - span, at + span);
    // Many paths share their start.
    Cut& cut = cuts_[visit];
    if (cut.wide != wide || dot(cut.axis, axis) < kSameDirection)
      cut = {axis, wide, measure_ring(scan_, course.at(at), axis, wide)};
    return cut.ring;
  }

  /// The part of a path that its rings bear out, which may be none.
  Limb confirmed_part(const std::vector<int>& path, const Course& course) {
    Limb limb{.parent = lumen_.owner(voxel_of(path[0]))};
    float calibre = limb.parent < 0 ? INFINITY : calibre_near(limbs_[limb.parent], course.at(0));
    // A small airway seldom turns back from its parent, and one that seems to must show more.
    const float heading =
        calibre < 4 ? heading_from(limbs_[limb.parent], course.at(0), course.direction(0, 6)) : 1;
    float worth_to_beat = kLeastSupport + 10 * excess(0.2F, heading);
    float support = 0;
    float most_support = 0;
    float steepest_fall = 0;
    float new_length = 0;
    int kept = 0;
    for (int i = 0; i < std::ssize(path); ++i) {
      const float at = course.length_at(i);
      const float step = i == 0 ? 0 : visits_[path[i]].step;
      const Ring ring = cut_at(path[i], course, at, i == 0 ? 0 : limb.rings.back().radius);
      limb.path.push_back(voxel_of(path[i]));
      limb.rings.push_back(ring);
      limb.steps.push_back(step);

      const float says = support_of(ring, scan_.faintest_wall, calibre, course.bend_at(at, 1.6F * span_));
      // A cut that is open to the lung must not take it in.
      if (says < 0) limb.rings.back().reach = std::min(ring.reach, 2 * calibre);
      const bool fresh = !lumen_.touches(limb.path.back()) && lumen_.owner(scan_.voxel_at(ring.centre)) < 0;
      support += step * (fresh ? says : std::min(says, 0.0F) / 2);
      most_support = std::max(most_support, support);
      if (fresh) new_length += step;
      if (says > 0) calibre = std::isinf(calibre) ? ring.radius : std::lerp(calibre, ring.radius, step / 15);

      const float fall = fall_behind(limb);
      // Wide air behind a wall is the oesophagus, or a bulla.
      if (support < most_support - kLongestDoubt || (fall > 400 && ring.radius > 2)) {
        refuted_[path[i]] = true;
        break;
      }
      steepest_fall = std::max(steepest_fall, fall);
      const float worth = support - excess(steepest_fall, 120) / 30;
      if (worth > worth_to_beat && new_length >= kShortestLimb) {
        worth_to_beat = worth;
        kept = i + 1;
      }
    }
    limb.truncate(kept);
    return limb;
  }

  void consider(int tip) {
    const std::vector<int> path = open_path(tip);
    if (path.size() < 2) return;
    Course course;
    for (const int visit : path) course.append(scan_.place_of(voxel_of(visit)));
    if (course.length() < kShortestLimb) return;
    Limb limb = confirmed_part(path, course);
    if (limb.path.empty()) return;
    lumen_.add(limb);
    limbs_.push_back(std::move(limb));
  }

  const Scan& scan_;
  const std::vector<Visit>& visits_;
  LumenMask& lumen_;
  std::vector<Limb>& limbs_;
  float span_;  ///< Directions are taken over this length each way, which evens out the voxels' steps.
  std::unordered_map<int, Cut> cuts_;  ///< The last at each visit.
  std::vector<bool> refuted_;          ///< Nothing beyond such a visit is airway.
};

Tree grow(const Context& context, const Scan& scan, const Index3& seed, const Lid& lid, bool scouting) {
  Tree tree{.seed = seed, .reached = LumenMask(scan, lid)};
  Front front(scan, seed, lid);
  Judge judge(scan, front.visits(), tree.reached, tree.limbs);
  bool was_wide = false;
  float in_lung = 0;
  int limbs_in_lung = 0;
  for (double round = 0; front.advance(tree.reached); ++round) {
    report_progress(context, "airways", round / (round + 5));
    const std::size_t known = tree.limbs.size();
    judge.consider_new_paths();
    for (const Limb& limb : std::span(tree.limbs).subspan(known)) {
      float length = 0;
      for (Index i = 0; i < std::ssize(limb.rings); ++i)
        length += limb.rings[i].in_lung() ? limb.steps[i] : 0;
      in_lung += length;
      // A plain tube has a limb each way from the seed.
      if (length > 0 && ++limbs_in_lung > 2) tree.lung_length = in_lung;
      was_wide = was_wide || limb.rings[limb.rings.size() / 2].radius > kWideRadius;
    }
    if (scouting && was_wide && tree.lung_length > kSureLung) break;
  }
  return tree;
}

}  // namespace

Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed, const Lid& lid) {
  return grow(context, scan, seed, lid, false);
}

Tree scout_tree(const Context& context, const Scan& scan, const Index3& seed) {
  return grow(context, scan, seed, {}, true);
}

}  // namespace tubula::airway
