#pragma once

#include <array>
#include <filesystem>

#include "tubula/core/geometry.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

/// Passes a notice about the input to whoever asked for them. The message may go into a result, so it must
/// name no file.
void notify(const ReadOptions& options, const std::filesystem::path& path, std::string_view message);

/// The message of such a notice.
std::string without_path(const std::string& notice, const std::filesystem::path& path);

/// For codings whose ratio has no bound of its own.
inline constexpr double kMostCompression = 1e5;

/// More than a blank GIF, JPEG or run-length coded BMP of any usual width reaches. Their headers can promise
/// pixels for which they hold no data at all.
inline constexpr std::size_t kMostPixelsPerByte = 4096;

/// Throws an input error if `held` bytes, which decode to `growth` times as many at most, are too few.
void check_holds(const std::filesystem::path& path, double promised, std::size_t held, double growth = 1);

/// To be called before an image is allocated; `bytes` is what reading it takes. Throws an input error beyond
/// the stated limits, and a resource error if memory is short. Then tells whoever asked what to expect.
void check_size(const std::filesystem::path& path, const Index3& size, double bytes,
                const ReadOptions& options = {});

/// The index to read along a fourth axis of `length`. Throws unless there is no choice, or `options` makes
/// it.
Index choose_frame(const std::filesystem::path& path, Index length, const ReadOptions& options);

/// A picture of zeros, once its size is checked. Its file can hold `most_pixels`.
Image blank_picture(const std::filesystem::path& path, Index width, Index height, PixelType type,
                    int channels, std::size_t most_pixels = SIZE_MAX);

/// Whether two axes say all about where the image lies.
inline bool is_flat(const Geometry& geometry) {
  return geometry.dimension() == 2 && geometry.origin.z == 0 && geometry.spacing.z == 1 &&
         geometry.direction[2] == Vec3{0, 0, 1};
}

/// Sets direction and spacing from the world step along each axis. The spacing that `geometry` has is kept
/// where it differs only by rounding. Throws an input error if the steps span no volume, or the origin is not
/// finite.
void set_axes(const std::filesystem::path& path, const std::array<Vec3, 3>& steps, Geometry& geometry);

}  // namespace tubula
