#pragma once

#include <memory>

#include "tubula/compute/context.hpp"

namespace tubula {

struct ClassicRidgeOptions {
  /// The band of grey values, ends excluded and within -32768..32767. It is applied to the image, and again
  /// to the smoothed image, whose values are halved.
  double low = 30;
  double high = 400;
  double k = 30;   ///< A component of the gradient that is smaller than this counts as zero.
  double r = 0.5;  ///< The least roundness, 0 to 1: the weaker curvature across a ridge over the stronger.
};

struct ClassicRidges {
  Image ridges;          ///< uint8 0 and 1 on the input's grid.
  Index candidates = 0;  ///< The voxels that pass the band both times.
  Index ridge_voxels = 0;
};

/// A volume that is prepared for Ribeiro's height ridges (UFRN, 2011), so that a slider can drive the
/// options. The method works in voxels and on int16: other values are rounded and clamped. Every device gives
/// the same result.
class ClassicRidgeFinder {
 public:
  /// Smooths the volume, which must be 3D. The finder keeps the context and may share the volume's voxels.
  ClassicRidgeFinder(const Context& context, const Image& volume);
  ClassicRidgeFinder(ClassicRidgeFinder&& other) noexcept;
  ClassicRidgeFinder& operator=(ClassicRidgeFinder&& other) noexcept;
  ~ClassicRidgeFinder();

  /// A new image on the context's device. Derivatives are reused if the band is the last call's.
  ClassicRidges find(const ClassicRidgeOptions& options = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The same for one set of options, in tiles if the volume does not fit the memory.
ClassicRidges classic_ridges(const Context& context, const Image& volume,
                             const ClassicRidgeOptions& options = {});

}  // namespace tubula
