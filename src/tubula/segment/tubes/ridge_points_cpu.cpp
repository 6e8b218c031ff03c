#include <algorithm>
#include <vector>

#include "tubula/compute/tasks.hpp"
#include "tubula/segment/tubes/ridge_points_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/segment/tubes/ridge_points_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/filters/smooth/neighbour_lanes.hpp"
#include "tubula/segment/tubes/ridge_points_lanes.hpp"

TUBULA_LANES_BEGIN

HWY_NOINLINE void append_cuts(const Crest& crest, const RidgeSearch& search, const Index3& first,
                              std::vector<Cut>& cuts) {
  float found[kLanes];
  float offset[3][kLanes];
  float axis[3][kLanes];
  store(IfThenElseZero(crest.found, Splat(1)), found);
  const auto unpack = [](const LaneVector& vector, float(*components)[kLanes]) HWY_ATTR {
    store(vector.x, components[0]);
    store(vector.y, components[1]);
    store(vector.z, components[2]);
  };
  unpack(crest.offset, offset);
  unpack(crest.axis, axis);
  for (Index i = 0; i < std::min(kLanes, search.smoothed.size.x - first.x); ++i) {
    if (found[i] == 0) continue;
    cuts.push_back(search.cut(first + Index3{i, 0, 0}, {offset[0][i], offset[1][i], offset[2][i]},
                              {axis[0][i], axis[1][i], axis[2][i]}));
  }
}

template <int kDimension>
void search_row(const RidgeSearch& shared_search, Index y, Index z, std::vector<Cut>& cuts) {
  // A copy that `cuts` cannot alias stays in registers.
  const RidgeSearch search = shared_search;
  walk_row(search.smoothed, y, z, EdgeRule::clamp, [&](Index x, const auto& at) HWY_ATTR {
    if (!Any(may_be_crest<kDimension>(at, search))) return;
    const Crest crest = find_crest<kDimension>(at, search);
    if (Any(crest.found)) append_cuts(crest, shared_search, {x, y, z}, cuts);
  });
}

void search_rows(const RidgeSearch& search, Index begin, Index end, std::vector<Cut>& cuts) {
  const Index3& size = search.smoothed.size;
  for (Index row = begin; row < end; ++row) {
    (size.z == 1 ? search_row<2> : search_row<3>)(search, row % size.y, row / size.y, cuts);
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(search_rows);

UnsetVector<Cut> search_ridges_cpu(const Context& context, const RidgeSearch& search) {
  constexpr Index kRowsPerTask = 256;
  const Index rows = search.smoothed.size.y * search.smoothed.size.z;
  std::vector<std::vector<Cut>> pieces(divide_up(rows, kRowsPerTask));
  parallel_for(context, rows, kRowsPerTask, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(search_rows)(search, begin, end, pieces[begin / kRowsPerTask]);
  });
  return concatenated<UnsetVector<Cut>>(context, pieces);
}

}  // namespace tubula
#endif
