#include "tubula/pipeline/masks/colours.hpp"

#include <algorithm>
#include <atomic>

#include "tubula/pipeline/masks/value_runs.hpp"

namespace tubula {
namespace {

template <class T>
bool is_white(const T* pixel) {
  return std::is_same_v<T, std::uint8_t> &&
         static_cast<double>(std::min({pixel[0], pixel[1], pixel[2]})) > 230;
}

/// By hue, so that the pale or dark rim of a smooth stroke counts like its middle.
template <class T>
std::uint8_t vessel_of(const T* pixel) {
  const double grey = mask_value(std::min({pixel[0], pixel[1], pixel[2]}));
  const double red = mask_value(pixel[0]) - grey;
  const double green = mask_value(pixel[1]) - grey;
  const double blue = mask_value(pixel[2]) - grey;
  if (2 * std::max(red, blue) < grey) return kUnknownVessel;
  if (2 * red > 3 * std::max(green, blue)) return kArtery;
  return 2 * blue > 3 * std::max(green, red) ? kVein : kUnknownVessel;
}

bool touches_kind(const Image& kinds, const std::vector<Index>& patch, std::uint8_t kind) {
  bool touches = false;
  for (const Index at : patch) {
    for_each_pixel_around(kinds.geometry().size, at,
                          [&](Index next) { touches = touches || kinds.data<std::uint8_t>()[next] == kind; });
  }
  return touches;
}

std::vector<std::vector<Index>> unknown_patches(const Image& kinds) {
  const auto* kind = kinds.data<std::uint8_t>();
  return pixel_patches(kinds.geometry().size, [&](Index at) { return kind[at] == kUnknownVessel; });
}

/// A patch of another colour is a crossing if it touches both kinds, and otherwise a vessel of unknown kind.
std::array<Image, 2> separated(const Image& kinds) {
  const Geometry& grid = kinds.geometry();
  const auto* kind = kinds.data<std::uint8_t>();
  std::array layers{Image(grid, PixelType::uint8), Image(grid, PixelType::uint8)};
  auto* arteries = layers[0].data<std::uint8_t>();
  auto* veins = layers[1].data<std::uint8_t>();
  for (Index at = 0; at < grid.voxel_count(); ++at) {
    if (kind[at] == kArtery) arteries[at] = kArtery;
    if (kind[at] == kVein) veins[at] = kVein;
  }
  for (const auto& patch : unknown_patches(kinds)) {
    const bool touches_artery = touches_kind(kinds, patch, kArtery);
    const bool touches_vein = touches_kind(kinds, patch, kVein);
    for (const Index at : patch) {
      if (touches_artery && touches_vein) {
        arteries[at] = kArtery;
        veins[at] = kVein;
      } else {
        (touches_vein ? veins : arteries)[at] = kUnknownVessel;
      }
    }
  }
  return layers;
}

}  // namespace

Annotation annotation_of(const Context& context, const Image& picture) {
  const int channels = picture.channels();
  std::atomic<Index> coloured = 0;
  std::atomic<Index> white = 0;
  // A second channel is alpha.
  if (channels >= 3) {
    for_each_voxel_piece(context, picture, [&](const auto* values, Index begin, Index end) {
      Index coloured_here = 0;
      Index white_here = 0;
      for (const auto* pixel = values + begin * channels; pixel != values + end * channels;
           pixel += channels) {
        coloured_here += pixel[0] != pixel[1] || pixel[0] != pixel[2] ? 1 : 0;
        white_here += is_white(pixel) ? 1 : 0;
      }
      coloured += coloured_here;
      white += white_here;
    });
  }
  const Index others = picture.geometry().voxel_count() - white;
  const bool is_on_white = white > others && 2 * coloured > others;
  Annotation annotation{Image(picture.geometry(), picture.type()), coloured == 0};
  for_each_voxel_piece(context, picture, [&]<class T>(const T* values, Index begin, Index end) {
    T* strength = annotation.strength.data<T>();
    for (Index at = begin; at < end; ++at) {
      const T* pixel = values + at * channels;
      const auto [low, high] =
          std::minmax({pixel[0], pixel[annotation.is_grey ? 0 : 1], pixel[annotation.is_grey ? 0 : 2]});
      strength[at] = is_on_white ? static_cast<T>(high - low) : high;
    }
  });
  return annotation;
}

std::optional<std::array<Image, 2>> crossing_arteries_and_veins(const Image& kinds) {
  constexpr Index kFewest = 4;
  const auto patches = unknown_patches(kinds);
  const Index crossings = std::ranges::count_if(patches, [&](const auto& patch) {
    return touches_kind(kinds, patch, kArtery) && touches_kind(kinds, patch, kVein);
  });
  if (crossings < kFewest || 4 * crossings < 3 * std::ssize(patches)) return std::nullopt;
  return separated(kinds);
}

std::optional<std::array<Image, 2>> arteries_and_veins(const Context& context, const Image& picture,
                                                       const Image& drawn) {
  if (picture.geometry().dimension() != 2) return std::nullopt;
  Image kinds(picture.geometry(), PixelType::uint8);
  auto* kind = kinds.data<std::uint8_t>();
  const auto* is_drawn = drawn.data<std::uint8_t>();
  std::array<std::atomic<Index>, 4> counts{};
  for_each_voxel_piece(context, picture, [&](const auto* values, Index begin, Index end) {
    std::array<Index, 4> here{};
    for (Index at = begin; at < end; ++at) {
      if (is_drawn[at] != 0) ++here.at(kind[at] = vessel_of(values + at * picture.channels()));
    }
    for (std::size_t i = 0; i < here.size(); ++i) counts.at(i) += here.at(i);
  });
  const auto [fewer, more] = std::minmax({counts[kArtery].load(), counts[kVein].load()});
  if (100 * fewer <= more || fewer + more < counts[kUnknownVessel]) return std::nullopt;
  std::array layers = separated(kinds);
  parallel_for(context, 2, 1, [&](Index layer, Index) {
    fill_underpasses(layers.at(layer), layer == 0 ? kArtery : kVein, drawn);
  });
  return layers;
}

}  // namespace tubula
