// Walks a row in SIMD vectors with each voxel's 3x3x3 neighbourhood at hand. For Highway files only.
#if defined(TUBULA_FILTERS_NEIGHBOUR_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_FILTERS_NEIGHBOUR_LANES
#undef TUBULA_FILTERS_NEIGHBOUR_LANES
#else
#define TUBULA_FILTERS_NEIGHBOUR_LANES
#endif

#include <algorithm>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN

/// What a voxel on the image's edge has for a neighbourhood.
enum class EdgeRule {
  clamp,  ///< Its own, with the edge value repeated.
  inset,  ///< That of the nearest voxel off the edge, where the axis has one.
};

/// The nine rows around a row.
struct NearRows {
  const float* rows[3][3];

  HWY_INLINE const float* operator()(int dy, int dz) const { return rows[dz + 1][dy + 1]; }
};

struct InnerNeighbours {
  const NearRows& rows;
  Index x;

  HWY_INLINE Lane operator()(int dx, int dy, int dz) const { return load(rows(dy, dz) + x + dx); }
};

/// At the ends of a row: loads a vector that lies inside it, and moves the values to their lanes.
class EdgeNeighbours {
 public:
  HWY_INLINE EdgeNeighbours(const NearRows& rows, Index x, Index size, Index inset)
      : rows_(rows), size_(size) {
    const hn::RebindToSigned<LaneTag> integers;
    const auto within = [&](auto values, Index low, Index high) HWY_ATTR {
      return Min(Max(values, hn::Set(integers, static_cast<int>(std::max(low - x, -2 * kLanes)))),
                 hn::Set(integers, static_cast<int>(std::min(high - x, 2 * kLanes))));
    };
    const auto centres = within(hn::Iota(integers, 0), inset, size - 1 - inset);
    for (int dx = -1; dx <= 1; ++dx) {
      const Index lowest = std::clamp(x, inset, size - 1 - inset) + dx;
      starts_[dx + 1] = std::max<Index>(std::min(lowest, size - kLanes), 0);
      const auto columns = within(centres + hn::Set(integers, dx), 0, size - 1);
      lanes_[dx + 1] =
          hn::IndicesFromVec(LaneTag(), columns + hn::Set(integers, static_cast<int>(x - starts_[dx + 1])));
    }
  }

  HWY_INLINE Lane operator()(int dx, int dy, int dz) const {
    return hn::TableLookupLanes(load(rows_(dy, dz) + starts_[dx + 1], size_), lanes_[dx + 1]);
  }

 private:
  decltype(hn::SetTableIndices(LaneTag(), static_cast<const int*>(nullptr))) lanes_[3];
  const NearRows& rows_;
  Index size_;
  Index starts_[3];
};

/// Calls `visit(x, at)` for x = 0, kLanes and so on along a row, where `at(dx, dy, dz)` gives the lanes at an
/// offset of -1, 0 or 1 along each axis. `visit` must take `at` as `const auto&`, and a lambda needs
/// `HWY_ATTR`. Lanes past the row's end repeat its last voxel.
template <class Visit>
HWY_INLINE void walk_row(const Grid<const float>& grid, Index y, Index z, EdgeRule rule, const Visit& visit) {
  const Index3 size = grid.size;
  const auto inset = [&](int axis) { return Index{rule == EdgeRule::inset && size[axis] >= 3}; };
  const auto near = [&](int axis, Index i, int step) {
    return std::clamp<Index>(std::clamp(i, inset(axis), size[axis] - 1 - inset(axis)) + step, 0,
                             size[axis] - 1);
  };
  NearRows rows;
  for (int dz = -1; dz <= 1; ++dz) {
    for (int dy = -1; dy <= 1; ++dy) rows.rows[dz + 1][dy + 1] = grid.row(near(1, y, dy), near(2, z, dz));
  }
  for (Index x = 0; x < size.x;) {
    visit(x, EdgeNeighbours(rows, x, size.x, inset(0)));
    for (x += kLanes; x + kLanes < size.x; x += kLanes) visit(x, InnerNeighbours{rows, x});
  }
}

TUBULA_LANES_END

#endif
