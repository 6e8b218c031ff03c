#pragma once

#include "tubula/segment/fundus/retina.hpp"

namespace tubula {

/// The background is estimated on a grid this many times coarser.
inline constexpr int kBackgroundStep = 4;

/// A Gaussian and its two derivatives, each from its middle outward. The pointers are on the device.
struct RidgeKernel {
  int radius = 0;
  const float* smooth = nullptr;
  const float* slope = nullptr;
  const float* bend = nullptr;
  float weight = 1;  ///< Of this scale's response.
};

struct RetinaPlan {
  Channel green;
  Channel within;  ///< Without pixels if there is none.
  PlaneMapping to_photograph;
  int width = 0;  ///< Of the working grid, with a margin round the field that every kernel fits into.
  int height = 0;
  int margin = 0;
  Vec3f centre;  ///< Of the field, on the working grid.
  /// For each ray, and the first one again: 1 over the |x| + |y| from the centre to the outline.
  const float* outline = nullptr;
  float dimness = 0;  ///< Added to the background, so that noise in dark parts is not blown up.
  std::vector<RidgeKernel> kernels;
};

struct Candidates {
  Image weak;
  Image strong;
  Planes excess;
  double pixels = 0;  ///< How many working pixels were searched.
};

Candidates find_candidates_cpu(const Context& context, const RetinaPlan& plan);
Candidates find_candidates_cuda(const Context& context, const RetinaPlan& plan);

void measure_depths_cpu(const Context& context, const Channel& mask, float unit, const Plane& depths);
void measure_depths_cuda(const Context& context, const Channel& mask, float unit, const Plane& depths);

void enlarge_mask_cpu(const Context& context, const VesselMap& map, const Channel& within, Image& mask);
void enlarge_mask_cuda(const Context& context, const VesselMap& map, const Channel& within, Image& mask);

}  // namespace tubula
