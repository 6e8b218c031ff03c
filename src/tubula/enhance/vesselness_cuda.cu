// A thread takes a short column of voxels along z, and keeps the slices of its neighbourhood in registers.

#include <algorithm>

#include "tubula/compute/cuda.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/enhance/vesselness_lanes.hpp"

namespace tubula {
namespace {

using namespace scalar;

constexpr int kWarp = 32;
constexpr int kRows = 4;
constexpr int kThreads = kWarp * kRows;
constexpr int kSlices = 8;

/// A voxel on the image's edge takes the Hessian of the nearest one off it, where the axis has one.
constexpr Index inset_of(Index size) {
  return size >= 3 ? 1 : 0;
}

/// How blocks cover the image, less its inset slices.
struct Tiling {
  unsigned across;
  unsigned down;
  unsigned deep;

  explicit Tiling(const Index3& size)
      : across(divide_up(size.x, kWarp)),
        down(divide_up(size.y, kRows)),
        deep(divide_up(size.z - 2 * inset_of(size.z), kSlices)) {}

  LaunchShape shape() const { return {across * down * deep, {kWarp, kRows}}; }
};

/// Calls `visit(voxel, hessian, value, before)` along this thread's column, where `before` is
/// `look_up(voxel)`. Each step's loads are issued during the step before.
template <class H, class LookUp, class Visit>
__device__ __forceinline__ void walk_column(const ScaleView& view, const HessianFactors& factors,
                                            const Tiling& tiling, const LookUp& look_up, const Visit& visit) {
  const Index3 size = view.smoothed.size;
  const Index x = Index{blockIdx.x % tiling.across} * kWarp + threadIdx.x;
  const Index y = Index{blockIdx.x / tiling.across % tiling.down} * kRows + threadIdx.y;
  const Index first = Index{blockIdx.x / tiling.across / tiling.down} * kSlices + inset_of(size.z);
  if (x >= size.x || y >= size.y) return;
  const Index area = size.x * size.y;
  const Index centre_x = min(max(x, inset_of(size.x)), size.x - 1 - inset_of(size.x));
  const Index centre_y = min(max(y, inset_of(size.y)), size.y - 1 - inset_of(size.y));
  const int columns[3] = {centre_x > 0 ? -1 : 0, 0, centre_x + 1 < size.x ? 1 : 0};
  const float* centre = &view.smoothed(centre_x, centre_y, max(first - 1, Index{0}));
  const float* rows[3] = {centre_y > 0 ? centre - size.x : centre, centre,
                          centre_y + 1 < size.y ? centre + size.x : centre};

  constexpr int kSteps = kIsVolume<H> ? kSlices : 1;
  const int steps = static_cast<int>(min(size.z - inset_of(size.z) - first, Index{kSteps}));
  const int slices_above = static_cast<int>(min(size.z - 1 - first, Index{kSteps}));
  float window[kSteps + 3][3][3];
  const auto load_slice = [&](int slot, bool advance) {
#pragma unroll
    for (int j = 0; j < 3; ++j) {
      if (advance) rows[j] += area;
#pragma unroll
      for (int i = 0; i < 3; ++i) window[slot][j][i] = __ldg(rows[j] + columns[i]);
    }
  };
  load_slice(0, false);
  load_slice(1, first > 0);
  load_slice(2, slices_above > 0);
  Index voxel = view.smoothed.offset(x, y, first);
  float before = look_up(voxel);
#pragma unroll
  for (int k = 0; k < kSteps; ++k, voxel += area) {
    const bool more = k + 1 < steps;
    load_slice(k + 3, k + 1 < slices_above);
    const float next = more ? look_up(voxel + area) : 0;
    const auto at = [&](int dx, int dy, int dz) { return window[k + 1 + dz][dy + 1][dx + 1]; };
    visit(voxel, hessian_of<H>(at, factors), at(0, 0, 0), before);
    if (!more) return;
    before = next;
  }
}

/// The bit patterns of floats that are not negative rank as they do, with NaN on top.
__device__ void raise_to(unsigned* largest, unsigned bits) {
  for (int step = kWarp / 2; step > 0; step /= 2) bits = max(bits, __shfl_xor_sync(~0U, bits, step));
  if (threadIdx.x == 0 && bits > __ldcg(largest)) atomicMax(largest, bits);
}

constexpr int kValuesPerThread = 16;

__global__ void largest_magnitude_kernel(const float* __restrict__ values, Index count, unsigned* largest) {
  const Index first = Index{blockIdx.x} * kThreads * kValuesPerThread + threadIdx.y * kWarp + threadIdx.x;
  unsigned bits = 0;
#pragma unroll
  for (int k = 0; k < kValuesPerThread; ++k)
    bits = max(bits, __float_as_uint(values[min(first + k * kThreads, count - 1)]) & 0x7FFFFFFFU);
  raise_to(largest, bits);
}

template <class H, VesselnessMethod kMethod>
__global__ void __launch_bounds__(kThreads)
    largest_strength_kernel(ScaleView view, HessianFactors factors, Tiling tiling, unsigned* largest) {
  float strongest = 0;
  walk_column<H>(
      view, factors, tiling, [](Index) { return 0.0F; },
      [&](Index, const H& h, float, float) { strongest = Max(strongest, strength(kMethod, h)); });
  raise_to(largest, __float_as_uint(strongest));
}

template <class H, VesselnessMethod kMethod, bool kDescribe>
__global__ void __launch_bounds__(kThreads)
    keep_best_kernel(ScaleView view, HessianFactors factors, Tiling tiling, ResponseTarget target) {
  walk_column<H>(
      view, factors, tiling, [&](Index voxel) { return target.response[voxel]; },
      [&](Index voxel, const H& h, float value, float best) {
        const float norm2 = squared_norm(h);
        if (!may_respond(kMethod, h, norm2, value, view.rounding)) return;
        const Eigenvalues values = tube_eigenvalues(h);
        const float response = tube_response<H>(kMethod, values, norm2, view.contrast);
        if (!(response > best)) return;
        target.response[voxel] = response;
        if (kDescribe && target.scale != nullptr) target.scale[voxel] = view.sigma;
        if (kDescribe && target.direction != nullptr)
          reinterpret_cast<LaneVector*>(target.direction)[voxel] = world_axis(h, values.high, target.axes);
      });
}

void fill_inset_slices(const Context& context, const Index3& size, float* values, int channels) {
  if (values == nullptr || inset_of(size.z) == 0) return;
  const Index slice = size.x * size.y * channels;
  float* last = values + (size.z - 1) * slice;
  launch_for_each(context, "vesselness of the end slices", slice, [=] __device__(Index i) {
    values[i] = values[i + slice];
    last[i] = last[i - slice];
  });
}

/// Calls `visitor(hessian, method)` with values whose types name the view's dimension and method.
template <class Visitor>
void visit_variant(const ScaleView& view, const Visitor& visitor) {
  const auto with_method = [&](auto hessian) {
    using enum VesselnessMethod;
    if (view.method == frangi) return visitor(hessian, std::integral_constant<VesselnessMethod, frangi>{});
    if (view.method == sato) return visitor(hessian, std::integral_constant<VesselnessMethod, sato>{});
    visitor(hessian, std::integral_constant<VesselnessMethod, jerman>{});
  };
  view.smoothed.size.z == 1 ? with_method(Hessian2D{}) : with_method(Hessian{});
}

template <class Launch>
float largest_from(const Context& context, const Launch& start) {
  const Buffer<float> largest(context, 1, Fill::zeros);
  start(reinterpret_cast<unsigned*>(largest.data()));
  return largest.to_vector(context)[0];
}

}  // namespace

float largest_magnitude_cuda(const Context& context, Grid<const float> image) {
  const auto blocks = static_cast<unsigned>(divide_up(image.count(), kThreads * kValuesPerThread));
  return largest_from(context, [&](unsigned* largest) {
    launch(context, "largest magnitude", largest_magnitude_kernel, {blocks, {kWarp, kRows}}, image.data,
           image.count(), largest);
  });
}

float largest_strength_cuda(const Context& context, const ScaleView& view) {
  const Tiling tiling(view.smoothed.size);
  return largest_from(context, [&](unsigned* largest) {
    visit_variant(view, [&](auto hessian, auto method) {
      launch(context, "largest strength", largest_strength_kernel<decltype(hessian), decltype(method)::value>,
             tiling.shape(), view, gained_factors(view), tiling, largest);
    });
  });
}

void keep_best_cuda(const Context& context, const ScaleView& view, const ResponseTarget& target) {
  const Index3 size = view.smoothed.size;
  const Tiling tiling(size);
  const bool describe = target.scale != nullptr || target.direction != nullptr;
  visit_variant(view, [&](auto hessian, auto method) {
    using H = decltype(hessian);
    constexpr VesselnessMethod kMethod = decltype(method)::value;
    launch(context, "vesselness",
           describe ? keep_best_kernel<H, kMethod, true> : keep_best_kernel<H, kMethod, false>,
           tiling.shape(), view, gained_factors(view), tiling, target);
  });
  fill_inset_slices(context, size, target.response, 1);
  fill_inset_slices(context, size, target.scale, 1);
  fill_inset_slices(context, size, target.direction, 3);
}

}  // namespace tubula
