#include <array>
#include <type_traits>

#include "tubula/compute/cuda/launch.cuh"
#include "tubula/compute/parallel.hpp"
#include "tubula/filters/resample/rescale_backend.hpp"

namespace tubula {
namespace {

template <class Source, class Target, int kColours>
__global__ void rescale_kernel(SheetRescaling pass, const Source* __restrict__ source,
                               std::array<Target*, kColours> targets) {
  const int width = pass.columns.new_size;
  const Index row_length = static_cast<Index>(pass.columns.old_size) * pass.channels;
  const Source* sheet = source + blockIdx.x / pass.rows.new_size * (pass.rows.old_size * row_length);
  for (int x = blockIdx.y * blockDim.x + threadIdx.x; x < width; x += gridDim.y * blockDim.x) {
    float sums[kColours] = {};
    pass.rows.for_each_tap(blockIdx.x % pass.rows.new_size, [&](int row, float row_weight) {
      pass.columns.for_each_tap(x, [&](int column, float weight) {
        const Source* pixel = sheet + row * row_length + static_cast<Index>(column) * pass.channels;
        for (int colour = 0; colour < kColours; ++colour) sums[colour] += row_weight * weight * pixel[colour];
      });
    });
    for (int colour = 0; colour < kColours; ++colour) {
      targets[colour][static_cast<Index>(blockIdx.x) * width + x] =
          std::is_same_v<Target, float> ? sums[colour] : sums[colour] > 0;
    }
  }
}

template <class Source, class Target, int kColours>
void launch_rescaling(const Context& context, const SheetRescaling& pass, const Image& source,
                      std::span<Image> targets) {
  std::array<Target*, kColours> planes;
  for (int colour = 0; colour < kColours; ++colour) planes[colour] = targets[colour].data<Target>();
  const dim3 blocks(pass.sheets * pass.rows.new_size,
                    std::min<Index>(divide_up(pass.columns.new_size, 512), 1024));
  launch(context, "rescale", rescale_kernel<Source, Target, kColours>, {blocks, 256}, pass,
         source.data<Source>(), planes);
}

}  // namespace

void rescale_sheets_cuda(const Context& context, const SheetRescaling& pass, const Image& source,
                         std::span<Image> targets) {
  using Byte = std::uint8_t;
  const bool is_grey = targets.size() == 1;
  const auto run = targets[0].type() == PixelType::uint8 ? launch_rescaling<float, Byte, 1>
                   : source.type() == PixelType::uint8
                       ? (is_grey ? launch_rescaling<Byte, float, 1> : launch_rescaling<Byte, float, 3>)
                       : (is_grey ? launch_rescaling<float, float, 1> : launch_rescaling<float, float, 3>);
  run(context, pass, source, targets);
}

}  // namespace tubula
