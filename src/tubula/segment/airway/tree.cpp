#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "tubula/compute/progress.hpp"
#include "tubula/compute/tasks.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/segment/airway/front.hpp"

namespace tubula::airway {
namespace {

constexpr struct ValidationParameters {
  float min_support_mm = 3.5F;          ///< A clear mm of airway adds up to 2, and one of none takes 1.
  float max_support_loss_mm = 4;        ///< A path that loses more has leaked.
  float min_length_mm = 3;              ///< Of new airway. Less is a bump in the wall.
  float same_direction_cosine = 0.95F;  ///< A cut that is tilted this little is only 5% wider.
  float solid_wall_hu = 550;            ///< Lung texture never rises this far all round.
  float max_irregularity = 0.19F;       ///< A bronchus is smoother than this,
  float irregularity_penalty = 10;      ///< and each unit more costs this much support.
  float min_bend_cosine = 0.78F;        ///< It is straighter than this,
  float bend_penalty = 5;               ///< and each unit less costs this much.
  float unblurred_radius_mm = 2.5F;     ///< The middle of a wider lumen shows its own grey value,
  float max_air_hu = -850;              ///< which is darker than this.
  float max_widening = 1.25F;           ///< A child is at most this times as wide as its parent,
  float widening_margin_mm = 0.2F;      ///< plus the error of a radius,
  float widening_hu_per_mm = 300;       ///< or else it needs a denser wall.
  float thin_radius_mm = 1.2F;          ///< A wider airway has a thicker wall:
  float width_hu_per_mm = 70;           ///< by this much,
  float smooth_width_hu = 80;           ///< but no more than this if its outline is smooth,
  float smooth_irregularity = 0.1F;     ///< that is, within this,
  float irregularity_hu = 2000;         ///< and this more for each unit beyond,
  float max_width_hu = 300.0F;          ///< up to this.
  float small_radius_mm = 4;            ///< The children of a smaller airway seldom turn back:
  float min_heading_cosine = 0.2F;      ///< one that leaves at less
  float heading_penalty_mm = 10;        ///< needs this much more support for each unit.
  float calibre_memory_mm = 15;         ///< The length over which the running radius is averaged.
  float fall_window_mm = 6;             ///< A lumen that darkens within this has crossed a wall:
  float harmless_fall_hu = 120;         ///< noise explains this much,
  float fall_hu_per_mm = 30;            ///< each so much more costs a mm of support,
  float max_fall_hu = 400;              ///< and this ends a path
  float bulla_radius_mm = 2;            ///< in air that is wider than this.
} kValidation;

float excess(float value, float limit) {
  return std::max(value - limit, 0.0F);
}

/// The support that a millimetre with this section gives, from -1 to 2. `calibre` is the radius upstream, and
/// `bend` the cosine of the path's turn.
float support_of(const CrossSection& section, float min_wall_contrast, float calibre, float bend) {
  const float widening =
      excess(section.radius, kValidation.max_widening * calibre + kValidation.widening_margin_mm);
  // A pocket of lung between vessels has a solid wall too, but is brighter than air.
  if (widening > 0 && calibre < kWideRadius && section.radius > kValidation.unblurred_radius_mm &&
      section.lumen > kValidation.max_air_hu)
    return -1;
  if (section.wall > kValidation.solid_wall_hu && section.irregularity < kValidation.max_irregularity)
    return 2;
  // A wider airway has a thicker wall, unless its outline is smooth. None is much wider than its parent.
  const float for_width =
      std::min(kValidation.width_hu_per_mm * excess(section.radius, kValidation.thin_radius_mm),
               std::min(kValidation.smooth_width_hu +
                            kValidation.irregularity_hu *
                                excess(section.irregularity, kValidation.smooth_irregularity),
                        kValidation.max_width_hu));
  const float for_widening = kValidation.widening_hu_per_mm * widening;
  const float needed = min_wall_contrast + for_width + for_widening + section.spurious_wall();
  const float penalties =
      kValidation.irregularity_penalty * excess(section.irregularity, kValidation.max_irregularity) +
      kValidation.bend_penalty * excess(kValidation.min_bend_cosine, bend);
  return std::max(std::min(section.wall / needed - 1, 2.0F) - penalties, -1.0F);
}

/// The radius of a segment about a place.
float calibre_near(const Segment& segment, const Vec3f& place) {
  std::vector<float> radii;
  for (const CrossSection& section : segment.sections) {
    if (distance(section.centre, place) < section.reach + 8) radii.push_back(section.radius);
  }
  return quantile(radii, 0.5);
}

/// The cosine of the angle at which `direction` leaves a segment.
float heading_from(const Segment& parent, const Vec3f& place, const Vec3f& direction) {
  const Index nearest = parent.nearest(place);
  const CrossSection& earlier = parent.sections[std::max<Index>(nearest - 6, 0)];
  const CrossSection& later = parent.sections[std::min(nearest + 2, std::ssize(parent.sections) - 1)];
  return dot(normalized(later.centre - earlier.centre), direction);
}

/// The tips of the paths into which the front's tree falls when each fork is left by the arm with the most
/// gain. Long, well-walled paths come first. The first `known` visits are left out.
std::vector<int> ranked_tips(const Context& context, const Visits& visits, Index known) {
  std::vector<float> best_gain(visits.size());
  std::vector<int> tip(visits.size());
  std::vector<std::pair<float, Index>> ranked;
  for (int i = 0; i < std::ssize(visits); ++i) tip[i] = i;
  for (int i = static_cast<int>(visits.size()) - 1; i > 0; --i) {
    std::pair arm{best_gain[i] + visits[i].gain, tip[i]};
    const int parent = visits[i].parent;
    if (arm.first > best_gain[parent]) {
      std::swap(arm.first, best_gain[parent]);
      std::swap(arm.second, tip[parent]);
    }
    if (arm.first > kValidation.min_support_mm / 2 && arm.second >= known) ranked.emplace_back(arm);
  }
  if (tip[0] >= known) ranked.emplace_back(INFINITY, tip[0]);
  sort_in_parallel(context, ranked);
  std::ranges::reverse(ranked);
  std::vector<int> tips;
  tips.reserve(ranked.size());
  for (const auto& [gain, visit] : ranked) tips.push_back(static_cast<int>(visit));
  return tips;
}

/// A path of visits as a curve.
class Polyline {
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

class PathValidator {
 public:
  PathValidator(const Context& context, const Scan& scan, const Visits& visits, LumenMask& lumen,
                std::vector<Segment>& segments)
      : context_(context),
        scan_(scan),
        visits_(visits),
        lumen_(lumen),
        segments_(segments),
        span_(std::clamp(1.5F * std::max({scan.spacing.x, scan.spacing.y, scan.spacing.z}), 2.5F, 4.0F)) {}

  /// Several paths are judged at once. A verdict that those before it have outdated is made again, and the
  /// fewer are, the more paths go at once.
  void consider_new_paths() {
    constexpr std::size_t kMostAtOnce = 128;
    const auto known = std::ssize(rejected_);
    rejected_.resize(visits_.size());
    const std::vector<int> tips = ranked_tips(context_, visits_, known);
    std::vector<Verdict> verdicts;
    for (std::size_t first = 0, count = 1; first < tips.size(); first += verdicts.size()) {
      verdicts.resize(std::min(count, tips.size() - first));
      parallel_for(context_, std::ssize(verdicts), 1,
                   [&](Index i, Index) { verdicts[i] = judge(tips[first + i]); });
      std::size_t outdated = 0;
      const std::size_t segments_before = segments_.size();
      for (std::size_t i = 0; i < verdicts.size(); ++i) {
        Verdict& verdict = verdicts[i];
        const bool may_overlap = !verdict.segment.path.empty() && segments_.size() > segments_before;
        if (may_overlap || open_path(tips[first + i]) != verdict.path) {
          outdated += verdict.cuts.empty() ? 0 : 1;
          verdict = judge(tips[first + i]);
        }
        apply(std::move(verdict));
      }
      count = 4 * outdated > count ? (count + 1) / 2 : std::min(2 * count, kMostAtOnce);
    }
  }

 private:
  struct Cut {
    Vec3f axis;
    bool wide = false;
    CrossSection section;
  };

  struct Verdict {
    std::vector<int> path;
    Segment segment;                        ///< The part that its sections confirm, which may be none.
    int rejected = -1;                      ///< The visit at which it leaks.
    std::vector<std::pair<int, Cut>> cuts;  ///< The new ones, by their visits.
  };

  Index3 voxel_of(int visit) const { return visits_[visit].voxel.as<Index>(); }

  /// The visits from the last that lies in a segment, or from the seed, to `tip`. None if one is rejected.
  std::vector<int> open_path(int tip) const {
    std::vector<int> path;
    for (int visit = tip; visit >= 0; visit = visits_[visit].parent) {
      if (rejected_[visit]) return {};
      path.push_back(visit);
      if (lumen_.owner(voxel_of(visit)) >= 0) break;
    }
    std::ranges::reverse(path);
    return path;
  }

  /// How much brighter the path was shortly before its last section. A lumen brightens as it narrows, so a
  /// fall means that a wall was crossed, or a plug.
  float fall_behind(const Segment& segment) const {
    float brightest = segment.sections.back().lumen;
    float length = 0;
    for (auto i = std::ssize(segment.path) - 1; i >= 0 && length < kValidation.fall_window_mm;
         length += segment.steps[i--]) {
      brightest = std::max(brightest, scan_[segment.path[i]]);
    }
    return brightest - segment.sections.back().lumen;
  }

  CrossSection cut_at(int visit, const Polyline& curve, float at, float last_radius, Verdict& verdict) const {
    // Noise or a bifurcation hides the wall from some voxels of a wide airway.
    const bool wide = visits_[visit].wide || last_radius > kWideRadius;
    const float span = std::max(wide ? last_radius : 0, span_);
    const Vec3f axis = curve.direction(at - span, at + span);
    // Many paths share their start.
    const auto known = cuts_.find(visit);
    if (known != cuts_.end() && known->second.wide == wide &&
        dot(known->second.axis, axis) >= kValidation.same_direction_cosine)
      return known->second.section;
    return verdict.cuts.emplace_back(visit, Cut{axis, wide, measure_section(scan_, curve.at(at), axis, wide)})
        .second.section;
  }

  void confirm(const Polyline& curve, Verdict& verdict) const {
    const std::vector<int>& path = verdict.path;
    Segment& segment = verdict.segment;
    segment.parent = lumen_.owner(voxel_of(path[0]));
    float calibre = segment.parent < 0 ? INFINITY : calibre_near(segments_[segment.parent], curve.at(0));
    // A small airway seldom turns back from its parent, and one that seems to must show more.
    const float heading = calibre < kValidation.small_radius_mm
                              ? heading_from(segments_[segment.parent], curve.at(0), curve.direction(0, 6))
                              : 1;
    float best_support = kValidation.min_support_mm +
                         kValidation.heading_penalty_mm * excess(kValidation.min_heading_cosine, heading);
    float support = 0;
    float most_support = 0;
    float steepest_fall = 0;
    float new_length = 0;
    int kept = 0;
    for (int i = 0; i < std::ssize(path); ++i) {
      const float at = curve.length_at(i);
      const float step = i == 0 ? 0 : visits_[path[i]].step;
      const CrossSection section =
          cut_at(path[i], curve, at, i == 0 ? 0 : segment.sections.back().radius, verdict);
      segment.path.push_back(voxel_of(path[i]));
      segment.sections.push_back(section);
      segment.steps.push_back(step);

      const float evidence =
          support_of(section, scan_.min_wall_contrast, calibre, curve.bend_at(at, 1.6F * span_));
      // A cut that is open to the lung must not take it in.
      if (evidence < 0) segment.sections.back().reach = std::min(section.reach, 2 * calibre);
      const bool is_new =
          !lumen_.touches(segment.path.back()) && lumen_.owner(scan_.voxel_at(section.centre)) < 0;
      support += step * (is_new ? evidence : std::min(evidence, 0.0F) / 2);
      most_support = std::max(most_support, support);
      if (is_new) new_length += step;
      if (evidence > 0)
        calibre = std::isinf(calibre)
                      ? section.radius
                      : std::lerp(calibre, section.radius, step / kValidation.calibre_memory_mm);

      const float fall = fall_behind(segment);
      // Wide air behind a wall is the oesophagus, or a bulla.
      if (support < most_support - kValidation.max_support_loss_mm ||
          (fall > kValidation.max_fall_hu && section.radius > kValidation.bulla_radius_mm)) {
        verdict.rejected = path[i];
        break;
      }
      steepest_fall = std::max(steepest_fall, fall);
      const float net_support =
          support - excess(steepest_fall, kValidation.harmless_fall_hu) / kValidation.fall_hu_per_mm;
      if (net_support > best_support && new_length >= kValidation.min_length_mm) {
        best_support = net_support;
        kept = i + 1;
      }
    }
    segment.truncate(kept);
  }

  Verdict judge(int tip) const {
    Verdict verdict{open_path(tip)};
    if (verdict.path.size() < 2) return verdict;
    Polyline curve;
    for (const int visit : verdict.path) curve.append(scan_.place_of(voxel_of(visit)));
    if (curve.length() >= kValidation.min_length_mm) confirm(curve, verdict);
    return verdict;
  }

  void apply(Verdict verdict) {
    for (const auto& [visit, cut] : verdict.cuts) cuts_[visit] = cut;
    if (verdict.rejected >= 0) rejected_[verdict.rejected] = true;
    if (verdict.segment.path.empty()) return;
    lumen_.add(verdict.segment);
    segments_.push_back(std::move(verdict.segment));
  }

  const Context& context_;
  const Scan& scan_;
  const Visits& visits_;
  LumenMask& lumen_;
  std::vector<Segment>& segments_;
  float span_;  ///< Directions are taken over this length each way, which evens out the voxels' steps.
  std::unordered_map<int, Cut> cuts_;  ///< The last at each visit.
  std::vector<bool> rejected_;         ///< Nothing beyond such a visit is airway.
};

Tree grow(const Context& context, const Scan& scan, const Index3& seed, const StopPlane& stop_plane,
          bool stops_early) {
  Tree tree{.seed = seed, .reached = LumenMask(context, scan, stop_plane)};
  Front front(context, scan, seed, stop_plane);
  PathValidator validator(context, scan, front.visits(), tree.reached, tree.segments);
  bool was_wide = false;
  float in_lung = 0;
  int segments_in_lung = 0;
  for (double round = 0; front.advance(tree.reached); ++round) {
    report_progress(context, "airways", round / (round + 5));
    const std::size_t known = tree.segments.size();
    validator.consider_new_paths();
    for (const Segment& segment : std::span(tree.segments).subspan(known)) {
      float length = 0;
      for (Index i = 0; i < std::ssize(segment.sections); ++i)
        length += segment.sections[i].in_lung() ? segment.steps[i] : 0;
      in_lung += length;
      // A plain tube has a segment each way from the seed.
      if (length > 0 && ++segments_in_lung > 2) tree.lung_length = in_lung;
      was_wide = was_wide || segment.sections[segment.sections.size() / 2].radius > kWideRadius;
    }
    if (stops_early && was_wide && tree.lung_length > kSureLung) break;
  }
  return tree;
}

}  // namespace

Tree grow_tree(const Context& context, const Scan& scan, const Index3& seed, const StopPlane& stop_plane) {
  return grow(context, scan, seed, stop_plane, false);
}

Tree grow_initial_tree(const Context& context, const Scan& scan, const Index3& seed) {
  return grow(context, scan, seed, {}, true);
}

}  // namespace tubula::airway
