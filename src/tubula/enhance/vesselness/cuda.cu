// A thread takes a column of voxels along z, and keeps the slices of its neighbourhood in registers.

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/memory.hpp"
#include "tubula/enhance/vesselness/lanes.hpp"

namespace tubula {
namespace {

using namespace scalar;

constexpr int kRows = 4;
constexpr int kThreads = kWarp * kRows;
constexpr int kSlices = 64;
constexpr int kResidentBlocks = 8;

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

/// The voxels of one thread. Past the image's edge it repeats the last one, so that warps stay whole.
struct Column {
  Index3 start;
  int steps;
  bool inside;

  __device__ Column(const Index3& size, const Tiling& tiling) {
    const Index x = Index{blockIdx.x % tiling.across} * kWarp + threadIdx.x;
    const Index y = Index{blockIdx.x / tiling.across % tiling.down} * kRows + threadIdx.y;
    const Index z = Index{blockIdx.x / tiling.across / tiling.down} * kSlices + inset_of(size.z);
    start = {min(x, size.x - 1), min(y, size.y - 1), z};
    steps = static_cast<int>(min(size.z - inset_of(size.z) - z, Index{kSlices}));
    inside = x < size.x && y < size.y;
  }

  /// The x of the warp's first thread.
  __device__ Index left() const { return start.x & ~Index{kWarp - 1}; }
};

/// Asks the cache for a warp's rows of two volumes a few slices ahead. Loads alone leave too little in flight
/// to cover the memory's latency.
class Prefetcher {
 public:
  static constexpr int kPeriod = 4;

  __device__ Prefetcher(const Grid<const float>& image, const float* second, const Column& column)
      : area_(image.size.x * image.size.y) {
    // A lane serves one 32-byte sector of one slice of one volume.
    const int lane = static_cast<int>(threadIdx.x);
    const int slice = kLead + lane / 4 % kPeriod;
    const Index x = min(column.left() + lane % 4 * 8, image.size.x - 1);
    next_ = (lane < kWarp / 2 ? image.data + area_ : second) +
            image.offset(x, column.start.y, column.start.z + slice);
    end_ = column.steps - slice;
  }

  __device__ __forceinline__ void request(int step) {
    if (step < end_) asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(next_)));
    next_ += kPeriod * area_;
  }

 private:
  static constexpr int kLead = 4;

  const float* next_;
  Index area_;
  int end_;
};

/// Calls `visit(step, hessian, value, extra)` along a column, where `extra` is the voxel of the volume
/// `extras`. `kWideRows` promises three voxels to a row, which makes the offsets along it constants.
template <class H, bool kWideRows, class Visit>
__device__ __forceinline__ void walk_column(const Grid<const float>& image, const HessianFactors& factors,
                                            const Column& column, const float* extras, const Visit& visit) {
  // Along an axis without an inset the factors are zero, and a stride of zero keeps the loads inside.
  const Index3 size = image.size;
  const Index3 inset{kWideRows ? 1 : inset_of(size.x), inset_of(size.y), inset_of(size.z)};
  const Index3 stride = inset * Index3{1, size.x, size.x * size.y};
  const float* centre =
      &image(min(max(column.start.x, inset.x), size.x - 1 - inset.x),
             min(max(column.start.y, inset.y), size.y - 1 - inset.y), column.start.z - inset.z);
  using Slice = std::array<std::array<float, 3>, 3>;
  const auto next_slice = [&] {
    Slice slice;
#pragma unroll
    for (int k = 0; k < 9; ++k)
      slice[k / 3][k % 3] = __ldg(centre + (k / 3 - 1) * stride.y + (k % 3 - 1) * stride.x);
    centre += stride.z;
    return slice;
  };
  Slice window[3] = {{}, next_slice(), next_slice()};
  const auto at = [&](int dx, int dy, int dz) { return window[dz + 1][dy + 1][dx + 1]; };
  Prefetcher prefetcher(image, extras, column);
  const float* extra = extras + image.offset(column.start.x, column.start.y, column.start.z);
  const int steps = kIsVolume<H> ? column.steps : 1;
  for (int first = 0; first < steps; first += Prefetcher::kPeriod) {
    prefetcher.request(first);
#pragma unroll
    for (int step = first; step < first + Prefetcher::kPeriod; ++step, extra += size.x * size.y) {
      if (step >= steps) return;
      window[0] = window[1];
      window[1] = window[2];
      window[2] = next_slice();
      visit(step, hessian_of<H>(at, factors), at(0, 0, 0), *extra);
    }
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
    largest_strength_kernel(ScaleView view, HessianFactors factors, Tiling tiling, VoxelBox box,
                            unsigned* largest) {
  Column column(view.smoothed.size, tiling);
  const Index end = min(column.start.z + column.steps, box.end.z);
  column.start.z = max(column.start.z, box.begin.z);
  if (column.start.z >= end) return;
  column.steps = static_cast<int>(end - column.start.z);
  const bool counted = box.contains(column.start);
  float strongest = 0;
  walk_column<H, false>(
      view.smoothed, factors, column, view.smoothed.data,
      [&](int, const H& h, float, float) { strongest = Max(strongest, strength(kMethod, h)); });
  raise_to(largest, counted ? __float_as_uint(strongest) : 0);
}

template <class H>
struct alignas(16) Candidate {
  H hessian;
  float best;
  unsigned place;  ///< Step times `kWarp`, plus lane.
};

/// What is kept beside the response. Only `anything` copes with rows of under three voxels.
enum class Extras { none, packed_axis, anything };

// Few voxels may improve on their response, but nearly every warp has one. So a warp stacks them up, and
// finds eigenvalues only when it has one for each thread.
template <class H, VesselnessMethod kMethod, Extras kExtras>
__global__ void __launch_bounds__(kThreads, kResidentBlocks)
    keep_best_kernel(ScaleView view, HessianFactors factors, Tiling tiling, ResponseTarget target) {
  __shared__ Candidate<H> stacks[kRows][2 * kWarp];
  Candidate<H>* stack = stacks[threadIdx.y];
  const unsigned lane = threadIdx.x;
  const Column column(view.smoothed.size, tiling);
  const Index area = view.smoothed.size.x * view.smoothed.size.y;
  const Index warp_voxel = view.smoothed.offset(column.left(), column.start.y, column.start.z);

  constexpr bool kAnything = kExtras == Extras::anything;
  const bool packs = kExtras == Extras::packed_axis || (kAnything && target.packed_axis != nullptr);
  const auto settle = [&](const Candidate<H>& candidate) {
    const H& h = candidate.hessian;
    const Eigenvalues values = tube_eigenvalues(h);
    const float response = packs ? smooth_frangi<H>(values, squared_norm(h), view.contrast, view.shape)
                                 : tube_response<H>(kMethod, values, squared_norm(h), view.contrast);
    if (!(response > candidate.best)) return;
    const Index voxel = warp_voxel + candidate.place / kWarp * area + candidate.place % kWarp;
    target.response[voxel] = response;
    if (packs) target.packed_axis[voxel] = pack_axis(eigenvector(h, values.high));
    if (kAnything && target.scale != nullptr) target.scale[voxel] = view.sigma;
    if (kAnything && target.direction != nullptr)
      reinterpret_cast<LaneVector*>(target.direction)[voxel] = world_axis(h, values.high, target.axes);
  };

  unsigned count = 0;
  walk_column<H, !kAnything>(
      view.smoothed, factors, column, target.response, [&](int step, const H& h, float value, float best) {
        const bool chosen =
            may_exceed(kMethod, h, value, best, view.rounding, view.contrast) && column.inside;
        const unsigned votes = __ballot_sync(~0U, chosen);
        if (chosen) stack[count + __popc(votes & ((1U << lane) - 1))] = {h, best, step * kWarp + lane};
        count += __popc(votes);
        if (count < kWarp) return;
        count -= kWarp;
        __syncwarp();
        const Candidate<H> candidate = stack[count + lane];
        __syncwarp();
        settle(candidate);
      });
  __syncwarp();
  if (lane < count) settle(stack[lane]);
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

float largest_strength_cuda(const Context& context, const ScaleView& view, const VoxelBox& box) {
  const Tiling tiling(view.smoothed.size);
  return largest_from(context, [&](unsigned* largest) {
    visit_variant(view, [&](auto hessian, auto method) {
      launch(context, "largest strength", largest_strength_kernel<decltype(hessian), decltype(method)::value>,
             tiling.shape(), view, gained_factors(view), tiling, box, largest);
    });
  });
}

void keep_best_cuda(const Context& context, const ScaleView& view, const ResponseTarget& target) {
  const Index3 size = view.smoothed.size;
  const Tiling tiling(size);
  const bool plain = target.scale == nullptr && target.direction == nullptr && inset_of(size.x) > 0;
  visit_variant(view, [&](auto hessian, auto method) {
    using H = decltype(hessian);
    constexpr VesselnessMethod kMethod = decltype(method)::value;
    const auto usual = target.packed_axis == nullptr
                           ? keep_best_kernel<H, kMethod, Extras::none>
                           : keep_best_kernel<H, VesselnessMethod::frangi, Extras::packed_axis>;
    launch(context, "vesselness", plain ? usual : keep_best_kernel<H, kMethod, Extras::anything>,
           tiling.shape(), view, gained_factors(view), tiling, target);
  });
  fill_inset_slices(context, size, target.response, 1);
  fill_inset_slices(context, size, target.scale, 1);
  fill_inset_slices(context, size, target.packed_axis, 1);
  fill_inset_slices(context, size, target.direction, 3);
}

}  // namespace tubula
