#include "tubula/render/draw/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

/// The two samples that a pixel lies between, and their weights in 256ths.
struct Neighbours {
  Neighbours(double place, Index samples) {
    if (place < -0.5 || place > static_cast<double>(samples) - 0.5) return;
    const Index fine = std::clamp<Index>(std::lround(256 * place), 0, 256 * (samples - 1));
    first = fine / 256;
    second = std::min(first + 1, samples - 1);
    second_weight = fine % 256;
    first_weight = 256 - second_weight;
  }

  Index first = 0;
  Index second = 0;
  std::uint16_t first_weight = 0;
  std::uint16_t second_weight = 0;
};

template <int kChannels>
void stretch_row(std::span<const Neighbours> columns, const std::uint16_t* row, std::uint8_t* pixel) {
  for (const auto [left, right, left_weight, right_weight] : columns) {
    for (int channel = 0; channel < kChannels; ++channel) {
      pixel[channel] = (row[kChannels * left + channel] * left_weight +
                        row[kChannels * right + channel] * right_weight + (1 << 15)) >>
                       16;
    }
    if (kChannels == 1) pixel[1] = pixel[2] = pixel[0];
    pixel += 3;
  }
}

/// The same where the pixels are the picture's own, which is several times as quick.
template <int kChannels>
void cut_row(std::span<const Neighbours> columns, const std::uint16_t* __restrict row,
             std::uint8_t* __restrict value) {
  row += kChannels * columns.front().first;
  for (std::size_t i = 0; i < kChannels * columns.size(); ++i) {
    const auto rounded = static_cast<std::uint8_t>((row[i] + 128) >> 8);
    for (int copy = 0; copy < 3 / kChannels; ++copy) *value++ = rounded;
  }
}

}  // namespace

Image resample_picture(const Context& context, const Image& picture, const Geometry& grid, float brightness) {
  const Geometry& source = picture.geometry();
  const Vec3 corner = source.world_to_index(grid.origin);
  const Vec3 step = grid.spacing / source.spacing;
  std::vector<Neighbours> columns;
  columns.reserve(grid.size.x);
  for (Index x = 0; x < grid.size.x; ++x)
    columns.emplace_back(corner.x + step.x * static_cast<double>(x), source.size.x);
  const bool is_cut_out = step.x == 1 && columns.front().first_weight == 256 &&
                          columns.back().first - columns.front().first == grid.size.x - 1 &&
                          columns.back().first_weight == 256;
  const bool is_grey = picture.channels() == 1;
  const auto write_row =
      is_cut_out ? (is_grey ? cut_row<1> : cut_row<3>) : (is_grey ? stretch_row<1> : stretch_row<3>);

  Image result(grid, PixelType::uint8, 3);

  const auto dimmed = [&](float weight) { return static_cast<std::uint16_t>(weight * brightness); };
  parallel_for(context, grid.size.y, 64, [&](Index begin, Index end) {
    std::vector<std::uint16_t> buffer(picture.channels() * source.size.x);
    const std::span row(buffer);
    for (Index y = begin; y < end; ++y) {
      const Neighbours rows(corner.y + step.y * static_cast<double>(y), source.size.y);
      const std::uint8_t* above = picture.data<std::uint8_t>() + row.size() * rows.first;
      const std::uint8_t* below = picture.data<std::uint8_t>() + row.size() * rows.second;
      const std::uint16_t above_weight = dimmed(rows.first_weight);
      const std::uint16_t below_weight = dimmed(rows.first_weight + rows.second_weight) - above_weight;
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = above[i] * above_weight + below[i] * below_weight;
      write_row(columns, row.data(), result.data<std::uint8_t>() + 3 * grid.size.x * y);
    }
  });
  return result;
}

}  // namespace tubula
