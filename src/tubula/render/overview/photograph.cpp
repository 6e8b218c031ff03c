#include "tubula/render/overview/overview.hpp"

#include <algorithm>

#include "tubula/filters/values/channel.hpp"
#include "tubula/render/draw/canvas.hpp"

namespace tubula {
namespace {

constexpr Index kLeastSide = 700;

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

/// For any pixel type. The usual 8-bit RGB has a quicker way.
Image in_eight_bits(const Image& photograph, const Geometry& panel) {
  Image picture(panel, PixelType::uint8, 3);
  const Index3& size = panel.size;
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
  return picture;
}

}  // namespace

Image photograph_view(const Context& context, const Image& photograph) {
  const Geometry& geometry = photograph.geometry();
  const Index side = std::clamp(std::max(geometry.size.x, geometry.size.y), kLeastSide, kGreatestViewSide);
  const Geometry panel = view_geometries(geometry, static_cast<double>(side)).front();
  const bool is_usual = photograph.type() == PixelType::uint8 && photograph.channels() == 3;
  return is_usual ? resample_picture(context, photograph, panel) : in_eight_bits(photograph, panel);
}

}  // namespace tubula
