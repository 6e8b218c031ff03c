#include "tubula/phantom/tree/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "tubula/core/message.hpp"

namespace tubula {
namespace {

constexpr int kDrafts = 2000;
constexpr double kLeastGap = 0.8;

/// A random place on a vessel's wall.
struct WallPoint {
  Vec3 position;
  Vec3 outward;
};

WallPoint pick_wall_point(const PhantomBody& anatomy, Random& random) {
  const TubeSegment& vessel = anatomy.vessels[random.below(anatomy.vessels.size())];
  const Vec3 outward = random.direction_across(normalized(vessel.end - vessel.start));
  return {vessel.start + outward * vessel.start_radius, outward};
}

template <class Shape>
bool clear_of_vessels(const PhantomBody& anatomy, const Shape& shape, double gap) {
  return std::ranges::all_of(anatomy.vessels, [&](const TubeSegment& vessel) {
    return signed_distance(shape, vessel.end) >= vessel.end_radius + gap &&
           signed_distance(shape, vessel.start) >= vessel.start_radius + gap;
  });
}

std::optional<Plate> place_plate(const PhantomBody& anatomy, const Box& room, Random& random) {
  const Vec3 extent = room.high - room.low;
  const double widest = std::min(30.0, 0.35 * std::min({extent.x, extent.y, extent.z}));
  for (int draft = 0; draft < kDrafts; ++draft) {
    const WallPoint wall = pick_wall_point(anatomy, random);
    Plate plate;
    plate.thickness = random.uniform(2, 4);
    // Plates shrink as space proves scarce.
    plate.rim_radius = widest * random.uniform(0.6, 1) * (1 - 0.7 * draft / kDrafts);
    plate.sphere_radius = plate.rim_radius * random.uniform(1.3, 3);
    plate.axis = random.below(2) == 0 ? wall.outward : -wall.outward;
    const Vec3 middle = wall.position + wall.outward * (random.uniform(1, 2.5) + plate.thickness / 2);
    plate.sphere_centre = middle - plate.axis * plate.sphere_radius;
    if (room.contains(bounds(plate)) && clear_of_vessels(anatomy, plate, kLeastGap)) return plate;
  }
  return std::nullopt;
}

/// A ball whose surface is `gap` from a vessel's wall. A negative gap makes them overlap.
std::optional<TubeSegment> place_ball(const PhantomBody& anatomy, const Box& room, double gap,
                                      Random& random) {
  for (int draft = 0; draft < kDrafts; ++draft) {
    const WallPoint wall = pick_wall_point(anatomy, random);
    const double radius = random.uniform(1.5, 5);
    const Vec3 centre = wall.position + wall.outward * (gap + radius);
    const TubeSegment ball{centre, centre, radius, radius};
    const auto clear = [&](const auto& solid) { return signed_distance(solid.shape, centre) >= radius + 2; };
    if (room.contains(bounds(ball)) && std::ranges::all_of(anatomy.bones, clear) &&
        std::ranges::all_of(anatomy.lesions, clear) &&
        clear_of_vessels(anatomy, ball, std::min(gap - 0.1, kLeastGap)))
      return ball;
  }
  return std::nullopt;
}

}  // namespace

void add_bones(PhantomBody& anatomy, const Box& room, Random random) {
  const Vec3 extent = room.high - room.low;
  const double side = std::cbrt(extent.x * extent.y * extent.z);
  const Index count = std::lround(std::clamp(side / 25, 1.0, 20.0));
  for (Index i = 0; i < count; ++i) {
    if (const auto plate = place_plate(anatomy, room, random))
      anatomy.bones.push_back({*plate, random.uniform(2, 3)});
  }
  if (anatomy.bones.empty()) throw usage_error("the phantom has no space for bone; make it larger");
}

void add_lesions(PhantomBody& anatomy, const Box& room, int count, Random random) {
  for (int i = 0; i < count; ++i) {
    const bool touching = i == 0 || i == 5;
    const double gap = touching ? -0.25 : i % 2 == 1 ? random.uniform(1, 2) : random.uniform(3, 8);
    const auto ball = place_ball(anatomy, room, gap, random);
    if (!ball) {
      throw usage_error("only {} of {} lesions fit in the phantom; ask for fewer, or make it larger", i,
                        count);
    }
    anatomy.lesions.push_back({*ball, random.uniform(0.85, 1.15)});
  }
}

}  // namespace tubula
