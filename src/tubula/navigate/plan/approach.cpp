#include "tubula/navigate/plan/approach.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct ApproachParameters {
  double max_distance_mm = 150;   ///< A target further from every airway is outside the chest.
  double easy_angle_deg = 50;     ///< The tip bends so far with a needle in it.
  double mm_per_degree = 0.3;     ///< Each degree more counts as this much depth.
  double stand_off_mm = 10;       ///< From the puncture point, to keep it in view.
  double hardest_angle_deg = 90;  ///< Beyond it the needle would point backward,
  double mm_per_degree_back = 3;  ///< which is worse than a vessel.
  double reach_mm = 30;        ///< A needle stands out 20 mm from its sheath, which follows it a little way.
  double touching_mm = 0.5;    ///< A biopsy needle's radius.
  double margin_mm = 2;        ///< More room than this gains nothing.
  double no_margin_cost = 10;  ///< This and the others are in mm of depth.
  double touching_cost = 30;
  double cost_per_mm_of_blood = 5;  ///< So a thin vessel is crossed before a thick one.
  double negligible_unsearched_mm = 1;
} kApproach;

double cost_of_angle(double degrees) {
  return kApproach.mm_per_degree * std::max(0.0, degrees - kApproach.easy_angle_deg) +
         kApproach.mm_per_degree_back * std::max(0.0, degrees - kApproach.hardest_angle_deg);
}

bool touches_vessel(const Passage& passage) {
  return passage.clearance && *passage.clearance < kApproach.touching_mm;
}

bool is_blind(const Passage& passage) {
  return passage.unsearched > kApproach.negligible_unsearched_mm;
}

double cost_of_passage(const Passage& passage) {
  const double clearance = passage.clearance.value_or(kApproach.margin_mm);
  // What was not searched counts as blood, or the hilum would seem the safest way.
  return kApproach.no_margin_cost * std::max(0.0, 1 - clearance / kApproach.margin_mm) +
         (touches_vessel(passage) || is_blind(passage) ? kApproach.touching_cost : 0) +
         kApproach.cost_per_mm_of_blood * (passage.in_vessels + passage.unsearched);
}

}  // namespace

void check_within_chest(const std::vector<Station>& stations, const Vec3& target) {
  const double gap = distance(station_near(stations, target).position, target);
  if (!(gap <= kApproach.max_distance_mm)) {
    throw input_error(
        "the target at {:g},{:g},{:g} is {:.4g} mm from the nearest airway; give one in the chest, in LPS",
        target.x, target.y, target.z, gap);
  }
}

Approach approach_to(const Wall& wall, const std::vector<Station>& stations, const Vec3& target,
                     const std::optional<Obstacles>& obstacles) {
  Approach approach;
  Index best = -1;
  double least = INFINITY;
  for (Index id = 0; id < std::ssize(stations); ++id) {
    const Station& station = stations[id];
    if (!station.reachable) continue;
    const Vec3 puncture = wall.exit(station.position, target).value_or(target);
    const double cosine = dot(normalized(target - station.position), station.ahead);
    const double angle = std::acos(std::clamp(cosine, -1.0, 1.0)) * 180 / std::numbers::pi;
    const double depth = distance(puncture, target);
    const double effort = depth + cost_of_angle(angle) +
                          0.1 * std::abs(distance(station.position, puncture) - kApproach.stand_off_mm);
    if (effort >= least) continue;
    const Passage passage = obstacles ? obstacles->passage_from(puncture) : Passage();
    const double cost = effort + cost_of_passage(passage);
    if (cost >= least) continue;
    least = cost;
    best = id;
    approach = {
        .branch = station.branch, .puncture = puncture, .depth = depth, .angle = angle, .passage = passage};
  }
  for (Index id = best; id >= 0; id = stations[id].before) {
    approach.route.points.push_back(stations[id].position);
    approach.route.radii.push_back(stations[id].radius);
  }
  std::ranges::reverse(approach.route.points);
  std::ranges::reverse(approach.route.radii);
  return approach;
}

std::vector<std::string> hazards_of(const Approach& approach) {
  const Passage& passage = approach.passage;
  std::vector<std::string> hazards;
  if (touches_vessel(passage)) {
    hazards.push_back(worded(
        "no easy stab clears the vessels: the needle {}; check the plan on the CT, and give the "
        "target as a mask if it may pass for a vessel itself",
        passage.in_vessels > 0 ? fmt::format("runs {:.1f} mm in them", passage.in_vessels) : "grazes one"));
  }
  if (is_blind(passage)) {
    hazards.push_back(
        worded("the needle runs {:.0f} mm where no vessels were sought, as between the lungs; check the plan "
               "on the CT, or give <vessels> that cover it",
               passage.unsearched));
  }
  // Rounded as they are printed, so that no warning says that 50 is over 50.
  if (std::round(approach.angle) > kApproach.easy_angle_deg) {
    hazards.push_back(
        fmt::format("the needle {} at {:.0f} degrees to the airway, and a scope that holds one bends to "
                    "about {:g}; check that yours can aim it",
                    approach.angle > kApproach.hardest_angle_deg ? "points backward," : "leaves",
                    approach.angle, kApproach.easy_angle_deg));
  }
  if (std::round(approach.depth) > kApproach.reach_mm) {
    hazards.push_back(fmt::format(
        "the target lies {:.0f} mm beyond the wall, and a transbronchial needle reaches about "
        "{:g}; check the CT for a nearer airway that is blocked or was missed, or take another way",
        approach.depth, kApproach.reach_mm));
  }
  return hazards;
}

}  // namespace tubula
