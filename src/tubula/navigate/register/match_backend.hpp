#pragma once

// Brightness is on a scale of log2(grey / the frame's mean + kDarkness) throughout.

#include <cmath>
#include <cstdint>

#include "tubula/compute/context.hpp"
#include "tubula/core/portable.hpp"

namespace tubula {

/// It keeps the noise of the dark lumen from counting for much.
inline constexpr float kDarkness = 0.15F;

/// What is fitted to a frame: a shift and a turn in camera axes, and then the terms of the light.
namespace term {
enum : int {
  shift = 0,
  turn = 3,
  gain = 6,
  falloff,       ///< With the logarithm of distance,
  falloff_bend,  ///< and with its square.
  slant,         ///< With the logarithm of the cosine of incidence,
  facing,        ///< with the cosine itself,
  gloss,         ///< and with a high power of it.
  vignette,      ///< With the squared sine of the angle from the axis,
  vignette_bend,
  black,      ///< The camera's black level,
  tone_bend,  ///< and the bend in its response.
  lamp_x,     ///< Where the lamp sits beside the lens.
  lamp_y,
  count,
};
}  // namespace term

inline constexpr int kPoseTerms = term::gain;

struct Light {
  float terms[term::count - kPoseTerms] = {};

  constexpr float& operator[](int which) { return terms[which - kPoseTerms]; }
  constexpr float operator[](int which) const { return terms[which - kPoseTerms]; }
};

/// A view has planes of one float a cell: the derivative of its brightness by each term, and then these.
inline constexpr int kResidualPlane = term::count;
inline constexpr int kBrightnessPlane = term::count + 1;
inline constexpr int kNearnessPlane = term::count + 2;
inline constexpr int kPlanes = term::count + 3;

/// The planes up to the residual are multiplied in pairs, which fill a lower triangle row by row.
inline constexpr int kFactors = term::count + 1;
inline constexpr int kProducts = kFactors * (kFactors + 1) / 2;

inline constexpr int kBins = 16;
inline constexpr float kDarkestBin = -2.8F;
inline constexpr float kBinsPerDoubling = 3.5F;
/// A cell is shared out among four bins in whole parts, so that their order of adding does not matter.
inline constexpr int kBinParts = 64;

/// A frame on a grid of cells, and virtual views on the same grid. The width is a multiple of 16.
struct MatchJob {
  int width = 0;
  int cells = 0;
  int views = 0;
  float focal = 1;
  float plain_share = 0;  ///< How much a difference in brightness counts beside one in its slope.
  float per_outlier = 0;  ///< One over the squared difference in slope from which cells count less.

  const float* gaze_x = nullptr;  ///< Each cell's ray, with z = 1.
  const float* gaze_y = nullptr;
  const float* seen = nullptr;
  const float* weights = nullptr;  ///< 0 or 1, and 0 within two cells of the edge.

  const Light* lights = nullptr;
  const float* depth = nullptr;  ///< As `RayFrames` has them.
  const float* normals = nullptr;
};

/// `kProducts` weighted sums for each view.
void sum_products_cpu(const Context& context, const MatchJob& job, float* products);
void sum_products_cuda(const Context& context, const MatchJob& job, float* products);

/// The mutual information of each view with the frame, in nats.
void share_information_cpu(const Context& context, const MatchJob& job, float* information);
void share_information_cuda(const Context& context, const MatchJob& job, float* information);

/// Pixels from this grey value up are glints, or overexposed.
inline constexpr float kGlare = 245;

/// The pixels that make up each cell. Four bytes are read at each.
struct PoolJob {
  const std::uint8_t* frame = nullptr;
  const std::int32_t* offsets = nullptr;  ///< The first of every cell, then the second, and so on.
  int cells = 0;
  int samples = 0;
  Vec3f mix;                ///< How the first three bytes give the grey value.
  float* greys = nullptr;   ///< The mean of the pixels without glare,
  float* shares = nullptr;  ///< and their share of all.
};

void pool_frame_cpu(const Context& context, const PoolJob& job);
void pool_frame_cuda(const Context& context, const PoolJob& job);

/// Adds a cell to a joint histogram through `add(bin, parts)`. Its two places are in bins.
template <class Add>
TUBULA_PORTABLE void share_out(float seen, float expected, const Add& add) {
  const int row = static_cast<int>(seen * kBinParts);
  const int column = static_cast<int>(expected * kBinParts);
  const int bin = row / kBinParts * kBins + column / kBinParts;
  const int down = row % kBinParts;
  const int right = column % kBinParts;
  add(bin, (kBinParts - down) * (kBinParts - right));
  add(bin + 1, (kBinParts - down) * right);
  add(bin + kBins, down * (kBinParts - right));
  add(bin + kBins + 1, down * right);
}

/// What one row of a joint histogram, with the given sums of its columns, adds to the mutual information.
TUBULA_PORTABLE float information_in_row(const int* row, const int* columns) {
  float in_row = 0;
  float total = 0;
  for (int i = 0; i < kBins; ++i) {
    in_row += static_cast<float>(row[i]);
    total += static_cast<float>(columns[i]);
  }
  float sum = 0;
  for (int i = 0; i < kBins; ++i) {
    const auto count = static_cast<float>(row[i]);
    if (count > 0) sum += count / total * logf(count / in_row * total / static_cast<float>(columns[i]));
  }
  return sum;
}

}  // namespace tubula
