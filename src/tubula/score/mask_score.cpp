#include <fmt/format.h>

#include <string>

#include "tubula/centerline/thin.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/score/overlap.hpp"
#include "tubula/score/score.hpp"

namespace tubula {
namespace {

std::string describe(const Geometry& grid) {
  return fmt::format("{}x{}x{} voxels of {:g}x{:g}x{:g} from {:g},{:g},{:g}", grid.size.x, grid.size.y,
                     grid.size.z, grid.spacing.x, grid.spacing.y, grid.spacing.z, grid.origin.x,
                     grid.origin.y, grid.origin.z);
}

double share(Index part, Index whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// Thinning leaves at least one voxel of a mask that is not empty.
double share_of_skeleton_inside(const Context& context, const Image& mask, const Image& other) {
  const Overlap overlap = TUBULA_DISPATCH(count_overlap, context, thin(context, mask), other);
  return share(overlap.both, overlap.first);
}

}  // namespace

MaskScore score_masks(const Context& context, const Image& result, const Image& truth) {
  if (!same_grid(result.geometry(), truth.geometry())) {
    throw input_error(
        "the masks differ in size, spacing, origin or direction (the result has {}, the truth {}); resample "
        "one onto the other's grid",
        describe(result.geometry()), describe(truth.geometry()));
  }
  const Image result_mask = to_mask(context, result);
  const Image true_mask = to_mask(context, truth);
  const Overlap overlap = TUBULA_DISPATCH(count_overlap, context, result_mask, true_mask);
  if (overlap.first == 0 && overlap.second == 0) return {1, 1, 1, 1};
  if (overlap.both == 0) return {};
  const double precision = share_of_skeleton_inside(context, result_mask, true_mask);
  const double sensitivity = share_of_skeleton_inside(context, true_mask, result_mask);
  return {
      .dice = share(2 * overlap.both, overlap.first + overlap.second),
      .precision = share(overlap.both, overlap.first),
      .recall = share(overlap.both, overlap.second),
      .cl_dice = precision + sensitivity > 0 ? 2 * precision * sensitivity / (precision + sensitivity) : 0};
}

}  // namespace tubula
