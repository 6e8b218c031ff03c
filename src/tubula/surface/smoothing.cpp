#include "tubula/surface/smoothing.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

constexpr struct SmoothingParameters {
  int rounds = 9;                     ///< Enough to remove the voxels' steps.
  int correction_rounds = 7;          ///< These only restore the volume.
  float along_voxels = 0.4F;          ///< A vertex stops short of the voxels' centres,
  float into_gap_voxels = 0.2F;       ///< so that walls and gaps of one voxel stay.
  float across_voxels = 0.3F;         ///< It slides this far,
  float across_pinch_voxels = 0.03F;  ///< and hardly at all where the surface could fold.
} kSmoothing;

/// The lowest and highest coordinate of a vertex on an axis of `length` voxels.
std::pair<float, float> range_of(const VoxelFace& face, int axis, Index length) {
  const float centre = face.centre[axis];
  if (axis != face.axis) {
    const float reach = face.is_pinched ? kSmoothing.across_pinch_voxels : kSmoothing.across_voxels;
    return {centre - reach, centre + reach};
  }
  // What the image's edge cuts gets a flat cap.
  if (centre < 0 || centre > static_cast<float>(length - 1)) return {centre, centre};
  const float inward = face.is_thin ? 0 : kSmoothing.along_voxels;
  const float outward = face.is_at_gap ? kSmoothing.into_gap_voxels : kSmoothing.along_voxels;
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
                       .deficits = floats()};
  parallel_for(context, padded, SurfaceNet::kPiece, [&](Index begin, Index end) {
    for (Index id = begin; id < end; ++id) {
      const VoxelFace face = id < net.size() ? net.faces.data()[id] : VoxelFace{};
      for (int axis = 0; axis < 3; ++axis)
        std::tie(round.lowest[axis].data()[id], round.highest[axis].data()[id]) =
            range_of(face, axis, size[axis]);
      round.places.data()[id] = round.other_places.data()[id] =
          Place{face.centre.x, face.centre.y, face.centre.z, 0};
      round.areas.data()[id] = 0;
      round.deficits.data()[id] = face.deficit;
    }
  });
  return round;
}

}  // namespace

Buffer<Place> smooth_net(const Context& context, const SurfaceNet& net, const Index3& size) {
  SmoothingRound round = first_round(context, net, size);
  for (int number = 1; number <= kSmoothing.rounds + kSmoothing.correction_rounds; ++number) {
    const float late =
        static_cast<float>(std::max(number - kSmoothing.rounds, 0)) / kSmoothing.correction_rounds;
    round.pull = 0.85F * (1 - late) * (1 - late);
    round.correction = 0.1F + 0.8F * late;
    run_round(context, net, round);
    std::swap(round.places, round.other_places);
    std::swap(round.areas, round.next_areas);
  }
  return round.places;
}

}  // namespace tubula
