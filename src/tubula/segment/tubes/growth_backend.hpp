#pragma once

#include <algorithm>
#include <cfloat>
#include <cstdint>

#include "tubula/compute/grid.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/regions/claims.hpp"
#include "tubula/segment/tubes/growth.hpp"

namespace tubula {

struct GrownVoxel {
  Vec3f centre;
  float depth;  ///< How far the nearest wall is.
  float level;  ///< Of the walls.
  std::uint32_t seed;
};

/// One step of all fronts on one grid. Their owners are the seeds.
struct GrowthStep {
  Grid<const float> values;
  Vec3f origin;
  Vec3f spacing;
  const LumenSeed* seeds;
  float* depths;
  Front front{};

  /// In radii of the seed.
  static constexpr float kShortestChord = 1;
  static constexpr float kLongestChord = 8;
  /// The third longest of 13 chords over the shortest. In a plate, three or four run nearly within it.
  static constexpr float kFlattest = 4.5F;

  /// Gives a voxel to a seed for the next step, if it is bright enough.
  TUBULA_PORTABLE void claim(const Index3& voxel, std::uint32_t seed_number) const {
    if (!values.contains(voxel.x, voxel.y, voxel.z)) return;
    const Index offset = values.offset(voxel.x, voxel.y, voxel.z);
    const LumenSeed& seed = seeds[seed_number];
    const float value = values.data[offset];
    const float floor =
        seed.floor + (seed.wide_floor - seed.floor) * std::min(std::max(seed.radius / 5 - 1.4F, 0.0F), 1.0F);
    if (value < floor || value > seed.ceiling) return;
    front.claim(offset, seed_number);
  }

  TUBULA_PORTABLE void claim_around(const Index3& voxel, std::uint32_t seed_number) const {
    for (int axis = 0; axis < 3; ++axis) {
      Index3 step;
      step[axis] = 1;
      claim(voxel + step, seed_number);
      claim(voxel - step, seed_number);
    }
  }

  struct Ray {
    float length;
    bool is_cut = false;  ///< By the image's edge.
    bool meets_bone = false;
  };

  TUBULA_PORTABLE Ray cast(Index3 voxel, const Index3& step, float level, float ceiling, float reach) const {
    const float stride = norm(step.as<float>() * spacing);
    float inner = values(voxel.x, voxel.y, voxel.z);
    for (float length = 0; length < reach; length += stride) {
      voxel += step;
      if (!values.contains(voxel.x, voxel.y, voxel.z)) return {length + stride / 2, true};
      const float value = values(voxel.x, voxel.y, voxel.z);
      if (value > ceiling) return {length + stride / 2, false, true};
      if (value < level) return {length + stride * (inner - level) / (inner - value)};
      inner = value;
    }
    return {reach};
  }

  /// A line through a voxel from wall to wall.
  struct Chord {
    float length;
    float nearer_part;
    bool is_cut;
    bool meets_bone;
  };

  /// Half of the 26 neighbours, or of the 8 in a plane.
  static constexpr int kMostChords = 13;
  TUBULA_PORTABLE int chord_count() const { return values.size.z == 1 ? 4 : kMostChords; }

  /// A voxel of the front.
  struct Candidate {
    Index3 voxel;
    std::uint32_t seed;
    float level;
  };

  TUBULA_PORTABLE Candidate candidate(Index item) const {
    const Index offset = front.voxels[item];
    const std::uint32_t owner = front.owner_of(offset);
    const LumenSeed& seed = seeds[owner];
    // Blur may have dimmed the seed.
    const float peak = std::max(seed.peak, values.data[offset]);
    return {values.voxel(offset), owner, std::min((seed.background + peak) / 2, seed.highest_wall)};
  }

  TUBULA_PORTABLE Chord chord(const Candidate& at, int number) const {
    const LumenSeed& seed = seeds[at.seed];
    const float reach = kLongestChord * seed.radius;
    const int direction = 14 + number;
    const Index3 step{direction % 3 - 1, direction / 3 % 3 - 1, direction / 9 - 1};
    const Ray ahead = cast(at.voxel, step, at.level, seed.ceiling, reach);
    const Ray behind = cast(at.voxel, -step, at.level, seed.ceiling, reach - ahead.length);
    return {ahead.length + behind.length,
            behind.length > 0 ? std::min(ahead.length, behind.length) : ahead.length,
            ahead.is_cut || behind.is_cut, ahead.meets_bone || behind.meets_bone};
  }

  /// How far the nearest wall is, or 0 unless these are the chords of a lumen.
  template <class ChordOf>
  TUBULA_PORTABLE float clearance(const LumenSeed& seed, const ChordOf& chord_of) const {
    const float reach = kLongestChord * seed.radius;
    float nearest = FLT_MAX;
    float shortest = reach;
    float least = std::min(kShortestChord * seed.radius, seed.sufficient_diameter);
    float longest[3] = {};
    for (int number = 0; number < chord_count(); ++number) {
      const Chord line = chord_of(number);
      nearest = std::min(nearest, line.nearer_part);
      if (!line.is_cut) shortest = std::min(shortest, line.length);
      if (line.meets_bone) least = std::max(least, seed.min_diameter_by_bone);
      float length = line.length;
      for (float& rank : longest) {
        const float smaller = std::min(rank, length);
        rank = std::max(rank, length);
        length = smaller;
      }
      if (shortest < least || longest[values.size.z == 1 ? 1 : 2] > 0.99F * reach) return 0;
    }
    return longest[2] < kFlattest * shortest ? nearest : 0;
  }

  template <class ChordOf>
  TUBULA_PORTABLE void advance(Index item, const Candidate& at, const ChordOf& chord_of) const {
    const float nearest = clearance(seeds[at.seed], chord_of);
    depths[front.voxels[item]] = nearest;
    if (nearest > 0) claim_around(at.voxel, at.seed);
  }

  /// After the last step, with the whole lumen as the front.
  TUBULA_PORTABLE GrownVoxel describe(Index item) const {
    const Candidate at = candidate(item);
    return {origin + at.voxel.as<float>() * spacing, depths[front.voxels[item]], at.level, at.seed};
  }

  /// Step 0. A seed may be too thin to show on this grid, and have a sac beside it.
  TUBULA_PORTABLE void plant(Index seed) const {
    const Vec3f index = (seeds[seed].centre - origin) / spacing + Vec3f{0.5F, 0.5F, 0.5F};
    claim(index.as<Index>(), static_cast<std::uint32_t>(seed));
    claim_around(index.as<Index>(), static_cast<std::uint32_t>(seed));
  }
};

void take_step_cuda(const Context& context, const GrowthStep& step);
void describe_lumen_cuda(const Context& context, const GrowthStep& step, GrownVoxel* voxels);

}  // namespace tubula
