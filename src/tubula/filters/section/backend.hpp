#pragma once

#include "tubula/compute/memory.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/section/section.hpp"

namespace tubula {

/// The rays that outline a section in 3D. In 2D only the first two are used.
inline constexpr int kFanRays = 16;

/// What is the same for every cut through one image.
struct SectionProbe {
  Sampler sample;
  const VoxelReader* voxel = nullptr;  ///< On the CPU, it may stand in for the voxels of `sample`.
  float blur = 0;
  float quiet_contrast = 0;  ///< Below this, noise frays an outline.
  float ovality = 0;         ///< How much longer than wide thick slices can make a round outline.
  bool is_mask = false;
  bool seeks_ellipses = false;
  int rays = 0;
  float cos[kFanRays] = {};
  float sin[kFanRays] = {};
};

/// On the calling thread.
void measure_cuts_cpu(const SectionProbe& probe, const Cut* cuts, Index count, Section* sections);
void follow_rays_cpu(const SectionProbe& probe, const Ray* rays, Index count, float* lengths);

void cast_rays_cpu(const Context& context, const SectionProbe& probe, const Buffer<Ray>& rays,
                   const Buffer<float>& lengths);
void cast_rays_cuda(const Context& context, const SectionProbe& probe, const Buffer<Ray>& rays,
                    const Buffer<float>& lengths);

// The lists are on the host.
void measure_sections_cpu(const Context& context, const SectionProbe& probe, std::span<const Cut> cuts,
                          Section* sections);
void measure_sections_cuda(const Context& context, const SectionProbe& probe, std::span<const Cut> cuts,
                           Section* sections);

void sample_values_cpu(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                       const Buffer<float>& values);
void sample_values_cuda(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                        const Buffer<float>& values);

}  // namespace tubula
