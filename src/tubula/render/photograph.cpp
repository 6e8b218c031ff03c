#include "tubula/render/photograph.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "tubula/filters/channel.hpp"
#include "tubula/render/graph_drawing.hpp"

namespace tubula {
namespace {

constexpr Index kLeastSide = 700;
constexpr Index kGreatestSide = 1400;

/// What takes the values to 0..255. Deeper pixels seldom use their whole range.
float gain_of(const std::array<Channel, 3>& channels) {
  if (channels[0].type == PixelType::uint8) return 1;
  float brightest = 0;
  for (const Channel& channel : channels) {
    for (int y = 0; y < channel.height; y += channel.height / 64 + 1) {
      for (int x = 0; x < channel.width; x += channel.width / 64 + 1)
        brightest = std::max(brightest, channel.at(x, y));
    }
  }
  return brightest > 0 ? 255 / brightest : 1;
}

/// The two samples that a pixel lies between, and the weight of the second in 256ths.
struct Neighbours {
  Neighbours(Index pixel, Index pixels, Index samples) {
    const double step = static_cast<double>(samples) / static_cast<double>(pixels);
    const double place = std::max(0.0, (static_cast<double>(pixel) + 0.5) * step - 0.5);
    first = static_cast<Index>(place);
    second = std::min(first + 1, samples - 1);
    weight = static_cast<std::uint16_t>(256 * (place - static_cast<double>(first)));
  }

  Index first;
  Index second;
  std::uint16_t weight;
};

/// Linear interpolation of the usual 8-bit RGB, in integers and a row at a time.
void resample_bytes(const Image& photograph, Image& picture) {
  const Index3& from = photograph.geometry().size;
  const Index3& to = picture.geometry().size;
  std::vector<Neighbours> columns;
  columns.reserve(to.x);
  for (Index x = 0; x < to.x; ++x) columns.emplace_back(x, to.x, from.x);
  std::vector<std::uint16_t> buffer(3 * from.x);
  const std::span row(buffer);
  std::uint8_t* value = picture.data<std::uint8_t>();
  for (Index y = 0; y < to.y; ++y) {
    const Neighbours rows(y, to.y, from.y);
    const std::uint8_t* above = photograph.data<std::uint8_t>() + 3 * from.x * rows.first;
    const std::uint8_t* below = photograph.data<std::uint8_t>() + 3 * from.x * rows.second;
    for (std::size_t i = 0; i < row.size(); ++i)
      row[i] = above[i] * (256 - rows.weight) + below[i] * rows.weight;
    for (const auto [left, right, weight] : columns) {
      for (int channel = 0; channel < 3; ++channel)
        *value++ =
            (row[3 * left + channel] * (256 - weight) + row[3 * right + channel] * weight + (1 << 15)) >> 16;
    }
  }
}

void show(const Image& photograph, Image& picture) {
  const Index3& size = picture.geometry().size;
  if (photograph.type() == PixelType::uint8 && photograph.channels() == 3) {
    if (size != photograph.geometry().size) return resample_bytes(photograph, picture);
    std::memcpy(picture.bytes(), photograph.bytes(), picture.byte_count());
    return;
  }
  const std::array channels{channel_of(photograph, Primary::red), channel_of(photograph, Primary::green),
                            channel_of(photograph, Primary::blue)};
  const float gain = gain_of(channels);
  const Vec3f step = photograph.geometry().size.as<float>() / size.as<float>();
  std::uint8_t* value = picture.data<std::uint8_t>();
  for (Index y = 0; y < size.y; ++y) {
    const float row = (static_cast<float>(y) + 0.5F) * step.y - 0.5F;
    for (Index x = 0; x < size.x; ++x) {
      const float column = (static_cast<float>(x) + 0.5F) * step.x - 0.5F;
      for (const Channel& channel : channels)
        *value++ =
            static_cast<std::uint8_t>(std::clamp(gain * channel.between(column, row) + 0.5F, 0.0F, 255.0F));
    }
  }
}

/// By a quarter, so that white lines show on the optic disc.
void dim(Image& picture) {
  const std::span values(picture.data<std::uint8_t>(), picture.byte_count());
  for (std::uint8_t& value : values) value -= value / 4;
}

}  // namespace

Image draw_on_photograph(const Image& photograph, const Graph& graph, std::vector<Image>* plain) {
  const Geometry& geometry = photograph.geometry();
  const auto side =
      static_cast<double>(std::clamp(std::max(geometry.size.x, geometry.size.y), kLeastSide, kGreatestSide));
  const Index3 pixels = size_in_pixels(geometry, side);
  Image picture({.size = pixels, .units = Units::pixels}, PixelType::uint8, 3);
  show(photograph, picture);
  constexpr View kView{2, 0, 1};
  Panel panel(picture, 0, 0, pixels.x, pixels.y);
  if (plain != nullptr) plain->push_back(panel.copy(panel_geometry(geometry, pixels, kView)));
  dim(picture);
  draw_graph(
      panel, geometry, pixels, kView, graph,
      {.centerline = {255, 255, 255}, .dot_radius = static_cast<float>(1 + side / 600), .outlined = true});
  return picture;
}

}  // namespace tubula
