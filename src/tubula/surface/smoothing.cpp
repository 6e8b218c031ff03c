#include "tubula/surface/smoothing.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

constexpr int kSmoothingRounds = 9;
constexpr int kRepayingRounds = 7;

// How far a vertex may leave the centre of its face. It stops short of the voxels' centres, so that walls
// and gaps of one voxel stay, and it slides little where the surface could fold.
constexpr float kReachAlong = 0.4F;
constexpr float kReachIntoGap = 0.2F;
constexpr float kReachAcross = 0.3F;
constexpr float kReachAcrossPinch = 0.03F;

/// The lowest and highest coordinate of a vertex on an axis of `length` voxels.
std::pair<float, float> range_of(const VoxelFace& face, int axis, Index length) {
  const float centre = face.centre[axis];
  if (axis != face.axis) {
    const float reach = face.is_pinched ? kReachAcrossPinch : kReachAcross;
    return {centre - reach, centre + reach};
  }
  // What the image's edge cuts gets a flat cap.
  if (centre < 0 || centre > static_cast<float>(length - 1)) return {centre, centre};
  const float inward = face.is_thin ? 0 : kReachAlong;
  const float outward = face.is_at_gap ? kReachIntoGap : kReachAlong;
  if (face.outward > 0) return {centre - inward, centre + outward};
  return {centre - outward, centre + inward};
}

SmoothingRound first_round(const Context& context, const SurfaceNet& net, const Index3& size) {
  const Index padded = divide_up(net.size(), SmoothingRound::kBatch) * SmoothingRound::kBatch;
  const auto floats = [&] { return Buffer<float>(context, padded); };
  SmoothingRound round{.lowest = {floats(), floats(), floats()},
                       .highest = {floats(), floats(), floats()},
                       .places = {context, padded},
                       .areas = floats(),
                       .other_places = {context, padded},
                       .next_areas = floats(),
                       .debts = floats()};
  parallel_for(context, padded, SurfaceNet::kPiece, [&](Index begin, Index end) {
    for (Index id = begin; id < end; ++id) {
      const VoxelFace face = id < net.size() ? net.faces.data()[id] : VoxelFace{};
      for (int axis = 0; axis < 3; ++axis)
        std::tie(round.lowest[axis].data()[id], round.highest[axis].data()[id]) =
            range_of(face, axis, size[axis]);
      round.places.data()[id] = round.other_places.data()[id] =
          Place{face.centre.x, face.centre.y, face.centre.z, 0};
      round.areas.data()[id] = 0;
      round.debts.data()[id] = face.debt;
    }
  });
  return round;
}

}  // namespace

Buffer<Place> smooth_net(const Context& context, const SurfaceNet& net, const Index3& size) {
  SmoothingRound round = first_round(context, net, size);
  for (int number = 1; number <= kSmoothingRounds + kRepayingRounds; ++number) {
    const float late = static_cast<float>(std::max(number - kSmoothingRounds, 0)) / kRepayingRounds;
    round.pull = 0.85F * (1 - late) * (1 - late);
    round.repayment = 0.1F + 0.8F * late;
    run_round(context, net, round);
    std::swap(round.places, round.other_places);
    std::swap(round.areas, round.next_areas);
  }
  return round.places;
}

}  // namespace tubula
