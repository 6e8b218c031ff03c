#include "tubula/compute/memory.hpp"
#include "tubula/enhance/vesselness/columns.cuh"

namespace tubula {
namespace {

using namespace scalar;

constexpr int kValuesPerThread = 16;

__global__ void largest_magnitude_kernel(const float* __restrict__ values, Index count, unsigned* largest) {
  const Index first =
      Index{blockIdx.x} * kColumnThreads * kValuesPerThread + threadIdx.y * kWarp + threadIdx.x;
  unsigned bits = 0;
#pragma unroll
  for (int k = 0; k < kValuesPerThread; ++k)
    bits = max(bits, __float_as_uint(values[min(first + k * kColumnThreads, count - 1)]) & 0x7FFFFFFFU);
  raise_to(largest, bits);
}

template <class H, VesselnessMethod kMethod, bool kWideRows>
__global__ void __launch_bounds__(kColumnThreads)
    largest_strength_kernel(ScaleView view, HessianFactors factors, ColumnLayout layout, VoxelBox box,
                            unsigned* largest) {
  const Index3 size = view.smoothed.size;
  Column column(size, layout);
  const Index end = min(column.start.z + column.steps, box.end.z);
  column.start.z = max(column.start.z, box.begin.z);
  if (column.start.z >= end) return;
  column.steps = static_cast<int>(end - column.start.z);
  float of_row[kColumnRows] = {};
  walk_column<H, kWideRows>(view.smoothed, factors, column, std::array<const float*, 0>{},
                            [&](const auto& hessian_in, const auto&) {
#pragma unroll
                              for (int row = 0; row < kColumnRows; ++row)
                                of_row[row] = Max(of_row[row], strength(kMethod, hessian_in(row)));
                            });
  box.begin.y = nearest_inset(box.begin.y, size.y);
  box.end.y = nearest_inset(box.end.y - 1, size.y) + 1;
  float strongest = 0;
#pragma unroll
  for (int row = 0; row < kColumnRows; ++row) {
    if (row < column.rows && box.contains(column.start + Index3{0, row, 0}))
      strongest = Max(strongest, of_row[row]);
  }
  raise_to(largest, __float_as_uint(strongest));
}

/// What is kept beside the response. Only `anything` copes with rows of under three voxels.
enum class Extras { none, none_from_blank, packed_axis, anything };

template <class H, VesselnessMethod kMethod, Extras kExtras>
__global__ void __launch_bounds__(kColumnThreads, kResidentColumnBlocks)
    keep_best_kernel(ScaleView view, HessianFactors factors, ColumnLayout layout, ResponseTarget target) {
  constexpr bool kAnything = kExtras == Extras::anything;
  const bool packs = kExtras == Extras::packed_axis || (kAnything && target.packed_axis != nullptr);
  const bool blank = kExtras == Extras::none_from_blank || (kExtras != Extras::none && target.blank);
  const auto clear = [&](Index voxel) {
    target.response[voxel] = 0;
    if (packs) target.packed_axis[voxel] = 0;
  };
  const auto settle = [&](const H& h, float best, Index voxel) {
    const Eigenvalues values = tube_eigenvalues(h);
    const float response = packs ? smooth_frangi<H>(values, squared_norm(h), view.contrast, view.shape)
                                 : tube_response<H>(kMethod, values, squared_norm(h), view.contrast);
    if (!(response > best)) return;
    target.response[voxel] = response;
    if (packs) target.packed_axis[voxel] = pack_axis(eigenvector(h, values.high));
    if (kAnything && target.scale != nullptr) target.scale[voxel] = view.sigma;
    if (kAnything && target.direction != nullptr)
      reinterpret_cast<LaneVector*>(target.direction)[voxel] = world_axis(h, values.high, target.axes);
  };
  settle_candidates<H, kMethod, !kAnything>(view, factors, layout, target.response, blank, clear, settle);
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

/// Gives the inset rows and slices of a target the values of the nearest voxels off the edge.
void fill_inset_voxels(const Context& context, const Index3& size, const ResponseTarget& target) {
  const Index end_slice_rows = 2 * inset_of(size.z) * size.y;
  const Index rows = end_slice_rows + 2 * inset_of(size.y) * (size.z - 2 * inset_of(size.z));
  launch_for_each(context, "vesselness at the edges", rows * size.x, [=] __device__(Index item) {
    const Index row = item / size.x;
    const Index far = row % 2;
    const Index y = row < end_slice_rows ? row / 2 : far * (size.y - 1);
    const Index z = row < end_slice_rows ? far * (size.z - 1) : (row - end_slice_rows) / 2 + inset_of(size.z);
    const Grid<float> grid{target.response, size};
    const Index to = grid.offset(item % size.x, y, z);
    const Index from = grid.offset(item % size.x, nearest_inset(y, size.y), nearest_inset(z, size.z));
    const auto copy = [&](float* values, int channels) {
      for (int k = 0; values != nullptr && k < channels; ++k)
        values[to * channels + k] = values[from * channels + k];
    };
    copy(target.response, 1);
    copy(target.scale, 1);
    copy(target.packed_axis, 1);
    copy(target.direction, 3);
  });
}

}  // namespace

float largest_magnitude_cuda(const Context& context, Grid<const float> image) {
  const auto blocks = static_cast<unsigned>(divide_up(image.count(), kColumnThreads * kValuesPerThread));
  return largest_from(context, [&](unsigned* largest) {
    launch(context, "largest magnitude", largest_magnitude_kernel, {blocks, {kWarp, kColumnWarps}},
           image.data, image.count(), largest);
  });
}

float largest_strength_cuda(const Context& context, const ScaleView& view, const VoxelBox& box) {
  const ColumnLayout layout(view.smoothed.size);
  return largest_from(context, [&](unsigned* largest) {
    visit_variant(view, [&](auto hessian, auto method) {
      using H = decltype(hessian);
      // All methods but Frangi's have the same strength.
      constexpr auto kMethod = decltype(method)::value == VesselnessMethod::frangi ? VesselnessMethod::frangi
                                                                                   : VesselnessMethod::jerman;
      const bool usual = kMethod == VesselnessMethod::frangi && inset_of(view.smoothed.size.x) > 0;
      launch(context, "largest strength",
             usual ? largest_strength_kernel<H, VesselnessMethod::frangi, true>
                   : largest_strength_kernel<H, kMethod, false>,
             layout.shape(), view, gained_factors(view), layout, box, largest);
    });
  });
}

void keep_best_cuda(const Context& context, const ScaleView& view, const ResponseTarget& target) {
  const Index3 size = view.smoothed.size;
  const ColumnLayout layout(size);
  const bool plain = target.scale == nullptr && target.direction == nullptr && inset_of(size.x) > 0;
  visit_variant(view, [&](auto hessian, auto method) {
    using H = decltype(hessian);
    constexpr VesselnessMethod kMethod = decltype(method)::value;
    const auto usual = target.packed_axis != nullptr
                           ? keep_best_kernel<H, VesselnessMethod::frangi, Extras::packed_axis>
                       : target.blank ? keep_best_kernel<H, VesselnessMethod::frangi, Extras::none_from_blank>
                                      : keep_best_kernel<H, kMethod, Extras::none>;
    launch(context, "vesselness", plain ? usual : keep_best_kernel<H, kMethod, Extras::anything>,
           layout.shape(), view, gained_factors(view), layout, target);
  });
  if (target.is_last) fill_inset_voxels(context, size, target);
}

}  // namespace tubula
