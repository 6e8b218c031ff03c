#pragma once

#include <algorithm>
#include <cfloat>

#include "tubula/compute/grid.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/binary/holes.hpp"
#include "tubula/filters/loops.hpp"

namespace tubula {

struct HoleSearch {
  BitGrid bits;
  Vec3f spacing;

  /// The farthest that a hole's wall may be, in voxels. It is more for pixels and fine voxels.
  TUBULA_PORTABLE int farthest_wall() const {
    return bits.size.z == 1 || std::min(spacing.x, spacing.y) < 0.35F ? kHoleReach / 2 : kHoleReach / 4;
  }

  /// The voxels of a word that have a wall on both sides along an axis.
  TUBULA_PORTABLE Word walled(Index word, const Index3& first, int axis) const {
    Word before = 0;
    Word after = 0;
    const Word* here = bits.words + word;
    if (axis == 0) {
      const Word previous = first.x > 0 ? here[-1] : 0;
      const Word next = first.x + kWordBits < bits.size.x ? here[1] : 0;
      if ((previous | *here | next) == 0) return 0;
      for (int k = 1; k <= farthest_wall(); ++k) {
        before |= *here << k | previous >> (kWordBits - k);
        after |= *here >> k | next << (kWordBits - k);
      }
      return before & after;
    }
    const Index stride = axis == 1 ? bits.row_words : bits.slice_words;
    const Index back = std::min<Index>(farthest_wall(), first[axis]);
    const Index on = std::min<Index>(farthest_wall(), bits.size[axis] - 1 - first[axis]);
    for (Index k = 1; k <= back; ++k) before |= here[-k * stride];
    for (Index k = 1; k <= on && before != 0; ++k) after |= here[k * stride];
    return before & after;
  }

  /// The number of steps to the first wall, or 0. A wall that is joined by its corners stops a diagonal too.
  TUBULA_PORTABLE int steps_to_wall(Index3 at, const Index3& one, const Index3& other) const {
    for (int steps = 1; steps <= farthest_wall(); ++steps, at += one + other) {
      if (bits.is_set(at + one + other) || (bits.is_set(at + one) && bits.is_set(at + other))) return steps;
    }
    return 0;
  }

  /// Of the 26. Hardly any lead out of a channel, and half of them out of a ring or from between two vessels.
  TUBULA_PORTABLE int ways_out(const Index3& at) const {
    int open = 0;
    for (int way = 0; way < 27 && bits.size.z > 1; ++way) {
      if (way != 13 && steps_to_wall(at, {way % 3 - 1, way / 3 % 3 - 1, way / 9 - 1}, {}) == 0) ++open;
    }
    return open;
  }

  /// The four lines of a plane through an unset voxel.
  struct Star {
    float narrowest = FLT_MAX;  ///< Of the gaps.
    float longest = 0;
    float lumen = FLT_MAX;  ///< The least width from one outer wall to the other.
    Index3 middle;          ///< Of the longest gap.
    bool is_pinhole = true;
  };

  /// Returns whether it is enclosed.
  TUBULA_PORTABLE bool look_around(const Index3& at, int normal, Star& star) const {
    Index3 u;
    Index3 v;
    u[(normal + 1) % 3] = v[(normal + 2) % 3] = 1;
    const Index3 lines[4][2] = {{u, v}, {u, -v}, {u, {}}, {v, {}}};
    Index walls[4][2] = {};
    for (int line = 0; line < 4; ++line) {
      walls[line][0] = steps_to_wall(at, lines[line][0], lines[line][1]);
      if (walls[line][0] > 0) walls[line][1] = steps_to_wall(at, -lines[line][0], -lines[line][1]);
      if (walls[line][1] == 0) return false;
    }
    star = {};
    star.is_pinhole = walls[2][0] + walls[2][1] + walls[3][0] + walls[3][1] == 4;
    for (int line = 0; line < 4; ++line) {
      const Index3 step = lines[line][0] + lines[line][1];
      const float stride = norm(step.as<float>() * spacing);
      Index ahead = walls[line][0];
      Index behind = walls[line][1];
      const float gap = stride * static_cast<float>(ahead + behind - 1);
      star.narrowest = std::min(star.narrowest, gap);
      if (gap > 1.001F * star.longest) {
        star.longest = gap;
        star.middle = at + step * ((ahead - behind) / 2);
      }
      while (ahead <= kHoleReach * 3 / 4 && bits.is_set(at + step * ahead)) ++ahead;
      while (behind <= kHoleReach * 3 / 4 && bits.is_set(at - step * behind)) ++behind;
      // The margins keep rounding from deciding ties.
      star.lumen = std::min(star.lumen, 1.001F * stride * static_cast<float>(ahead + behind - 1));
    }
    return true;
  }

  TUBULA_PORTABLE bool is_hole_across(const Index3& at, int normal) const {
    Star star;
    if (!look_around(at, normal, star)) return false;
    const int open = ways_out(at);
    if (open > 5) return false;
    if (star.is_pinhole) return true;
    // At its rim, any hole is narrow.
    if (star.longest > star.lumen || !look_around(Index3(star.middle), normal, star)) return false;
    if (bits.size.z > 1) return (open <= 3 ? 2.0F : 4.0F) * star.narrowest < star.lumen;
    // Nothing else in a picture tells a hole from a small loop.
    return (star.narrowest < 2.9F * spacing.x ? 4.0F : 10.0F) * star.narrowest < star.lumen;
  }

  /// The unset voxels of a word that have walls on all four sides across each axis.
  struct Candidates {
    Word across[3] = {};
  };

  TUBULA_PORTABLE Candidates candidates_in(Index word) const {
    const Index3 first = bits.first_voxel(word);
    if (first.y >= bits.size.y) return {};
    const Word along_x = walled(word, first, 0) & ~bits.words[word];
    const Word along_y = walled(word, first, 1) & ~bits.words[word];
    const Word along_z = (along_x | along_y) != 0 ? walled(word, first, 2) : 0;
    return {{along_y & along_z, along_x & along_z, along_x & along_y}};
  }
};

/// Gives `filled` the set voxels and the holes.
void set_holes_cpu(const Context& context, const HoleSearch& search, const BitGrid& filled);
void set_holes_cuda(const Context& context, const HoleSearch& search, const BitGrid& filled);

/// Blur darkens the lumen beside a hole too.
struct HolePainting {
  static constexpr Index kHalo = 2;

  BitGrid given;
  BitGrid filled;
  Grid<float> greys;

  /// Sets in `skirts` each lumen voxel up to `kHalo` from one.
  TUBULA_PORTABLE void mark_around(const Index3& at, const BitGrid& skirts) const {
    for (Index z = at.z - kHalo; z <= at.z + kHalo; ++z) {
      for (Index y = at.y - kHalo; y <= at.y + kHalo; ++y) {
        for (Index x = at.x - kHalo; x <= at.x + kHalo; ++x) {
          if (filled.is_set({x, y, z})) atomic_set(skirts.row(y, z)[x / kWordBits], Word{1} << x % kWordBits);
        }
      }
    }
  }

  /// The middle one of the brightest values that the lumen has in each direction.
  TUBULA_PORTABLE float lumen_value(Index offset) const {
    float brightest[6] = {};
    const int ways = greys.size.z == 1 ? 4 : 6;
    for (int way = 0; way < ways; ++way) {
      brightest[way] = greys.data[offset];
      Index3 at = greys.voxel(offset);
      for (int steps = 0, clear = 0; steps < kHoleReach && clear <= 2 * kHalo; ++steps) {
        at[way / 2] += way % 2 * 2 - 1;
        if (!filled.is_set(at)) break;
        brightest[way] = std::max(brightest[way], greys(at.x, at.y, at.z));
        clear += given.is_set(at) ? 1 : 0;
      }
    }
    float middle = FLT_MAX;
    for (int way = 0; way < ways; ++way) {
      int darker = 0;
      for (int other = 0; other < ways; ++other) darker += brightest[other] <= brightest[way] ? 1 : 0;
      if (2 * darker > ways) middle = std::min(middle, brightest[way]);
    }
    return middle;
  }
};

/// Marks the voxels to paint.
template <class Loops>
void mark_halos(const Loops& loops, const HolePainting& painting, const BitGrid& skirts) {
  loops.for_each("mark holes", skirts.word_count(), [=] TUBULA_LOOP_BODY(Index word) {
    for_each_bit(painting.filled.words[word] & ~painting.given.words[word], [&](int bit) {
      painting.mark_around(skirts.first_voxel(word) + Index3{bit, 0, 0}, skirts);
    });
  });
}
TUBULA_LOOPS_ON_GPU(mark_halos);

template <class Loops>
void paint_halos(const Loops& loops, const HolePainting& painting, const Buffer<Index>& voxels) {
  const Buffer<float> buffer(loops.context, voxels.size());
  float* values = buffer.data();
  const Index* offsets = voxels.data();
  loops.for_each("sample around holes", voxels.size(),
                 [=] TUBULA_LOOP_BODY(Index i) { values[i] = painting.lumen_value(offsets[i]); });
  loops.for_each("paint holes", voxels.size(),
                 [=] TUBULA_LOOP_BODY(Index i) { painting.greys.data[offsets[i]] = values[i]; });
}
TUBULA_LOOPS_ON_GPU(paint_halos);

}  // namespace tubula
