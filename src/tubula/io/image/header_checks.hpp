#pragma once

#include <array>
#include <filesystem>

#include "tubula/core/geometry.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

/// Passes a notice about the file to whoever asked for them.
void notify(const ReadOptions& options, const std::filesystem::path& path, std::string_view message);

/// For codings whose ratio has no bound of its own.
inline constexpr double kMostCompression = 1e5;

/// More than a blank GIF, JPEG or run-length coded BMP of any usual width reaches. Their headers can promise
/// pixels for which they hold no data at all.
inline constexpr double kMostPixelsPerByte = 4096;

/// Throws an input error if `held` bytes, which decode to `growth` times as many at most, are too few.
void check_holds(const std::filesystem::path& path, double promised, std::size_t held, double growth = 1);

/// To be called before an image is allocated; `bytes` is what reading it takes. Throws an input error beyond
/// the stated limits, and a resource error if memory is short. Then tells whoever asked what to expect.
void check_size(const std::filesystem::path& path, const Index3& size, double bytes,
                const ReadOptions& options = {});

/// The index to read along a fourth axis of `length`. Throws unless there is no choice, or `options` makes
/// it.
Index choose_frame(const std::filesystem::path& path, Index length, const ReadOptions& options);

/// Throws an input error unless an axis beyond the third has a single entry.
void check_no_further_axis(const std::filesystem::path& path, Index length);

/// Sets direction and spacing from the world step along each axis. The spacing that `geometry` has is kept
/// where it differs only by rounding. Throws an input error if the steps span no volume, or the origin is not
/// finite.
void set_axes(const std::filesystem::path& path, const std::array<Vec3, 3>& steps, Geometry& geometry);

}  // namespace tubula
