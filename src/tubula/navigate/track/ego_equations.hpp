#pragma once

#include <array>
#include <span>

#include "tubula/navigate/track/strips.hpp"

namespace tubula::tracking {

/// The turn, the shift, and then the four numbers of the tube.
inline constexpr int kUnknowns = 10;
inline constexpr int kFirstOfTube = 6;

/// By how much the matches are expected to miss the model, beyond their own precision.
struct ModelNoise {
  float samples = 0;  ///< In any direction, in samples of the fine strip.
  float depth = 0;    ///< As a share of the wall's distance, since an airway is no cylinder.
};

/// One step of reweighted least squares. The correction solves matrix * correction = -gradient.
struct NormalEquations {
  std::array<std::array<double, kUnknowns>, kUnknowns> matrix{};
  std::array<double, kUnknowns> gradient{};
  /// The factors by which the two variances of the model noise seem too small.
  float samples_excess = 1;
  float depth_excess = 1;
};

/// Matches laid out for SIMD.
struct MatchTable {
  static constexpr int kCapacity = (kMostPeaks + 15) / 16 * 16;
  using Column = std::array<float, kCapacity>;

  void assign(std::span<const Match> coarse, std::span<const Match> fine);

  /// It also sets `agreement`.
  NormalEquations equations(const StepModel& model, const ModelNoise& model_noise);

  int coarse_count = 0;  ///< They come first.
  int count = 0;
  std::array<Column, 3> previous{};
  std::array<Column, 3> current{};
  std::array<Column, 3> round{};
  std::array<Column, 3> ahead{};
  std::array<Column, 3> precision{};
  Column side{};
  Column quality{};
  Column agreement{};  ///< 1 for a match that fits, and 0 for an outlier.
};

}  // namespace tubula::tracking
