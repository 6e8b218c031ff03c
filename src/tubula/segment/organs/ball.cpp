#include "tubula/segment/organs/ball.hpp"

#include <algorithm>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::organs {
namespace {

/// The rows of a ball as offsets with an x of 0, by how many voxels they reach to each side.
std::vector<std::vector<Index3>> rows_of_ball(const Vec3& spacing, double radius, const Index3& size) {
  // A header's spacing has single precision, so that two cells of 2.5 mm must not come to more than 5.
  const auto is_inside = [&](const Index3& at) {
    return static_cast<float>(norm(at.as<double>() * spacing)) <= radius;
  };
  Index3 most;
  for (int axis = 0; axis < 3; ++axis)
    most[axis] = std::min(static_cast<Index>(radius / spacing[axis]) + 1, size[axis] - 1);
  std::vector<std::vector<Index3>> rows(most.x + 1);
  for (Index z = -most.z; z <= most.z; ++z) {
    for (Index y = -most.y; y <= most.y; ++y) {
      Index reach = most.x;
      while (reach >= 0 && !is_inside({reach, y, z})) --reach;
      if (reach >= 0) rows[reach].push_back({0, y, z});
    }
  }
  return rows;
}

/// By one voxel to each side along x.
void widen_slice(const BitGrid& bits, Index z) {
  const Index last = (bits.size.x - 1) / kWordBits;
  for (Index y = 0; y < bits.size.y; ++y) {
    Word* row = bits.row(y, z);
    Word before = 0;
    for (Index i = 0; i <= last; ++i) {
      const Word here = row[i];
      const Word after = i < last ? row[i + 1] : 0;
      row[i] |= here << 1 | here >> 1 | before >> (kWordBits - 1) | after << (kWordBits - 1);
      before = here;
    }
    row[last] &= bits_through(static_cast<int>((bits.size.x - 1) % kWordBits));
  }
}

}  // namespace

// The longest rows are added first, so that each is widened as often as it reaches far.
BitMask dilated_by_ball(const Context& host, const BitMask& mask, const Vec3& spacing, double radius) {
  const BitGrid& given = mask.grid();
  const std::vector<std::vector<Index3>> rows = rows_of_ball(spacing, radius, given.size);
  BitMask result(host, given.size);
  parallel_for(host, given.size.z, 1, [&](Index z, Index) {
    for (Index reach = std::ssize(rows) - 1; reach >= 0; --reach) {
      for (const Index3& offset : rows[reach]) {
        if (z + offset.z < 0 || z + offset.z >= given.size.z) continue;
        const Word* from = given.row(std::max<Index>(offset.y, 0), z + offset.z);
        Word* to = result.grid().row(std::max<Index>(-offset.y, 0), z);
        const Index count = (given.size.y - std::abs(offset.y)) * given.row_words;
        for (Index i = 0; i < count; ++i) to[i] |= from[i];
      }
      if (reach > 0) widen_slice(result.grid(), z);
    }
  });
  return result;
}

}  // namespace tubula::organs
