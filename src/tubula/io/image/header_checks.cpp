#include "tubula/io/image/header_checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tubula/compute/memory.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {

void notify(const ReadOptions& options, const std::filesystem::path& path, std::string_view message) {
  if (options.notice) options.notice(fmt::format("{}: {}", path.string(), message));
}

std::string without_path(const std::string& notice, const std::filesystem::path& path) {
  return notice.substr(notice.starts_with(path.string() + ": ") ? path.string().size() + 2 : 0);
}

void check_holds(const std::filesystem::path& path, double promised, std::size_t held, double growth) {
  if (promised <= static_cast<double>(held) * growth) return;
  fail_as_damaged(path, growth == 1
                            ? fmt::format("it holds {} of {:.0f} bytes", held, promised)
                            : fmt::format("its {} bytes cannot hold the {:.0f} that its header promises",
                                          held, promised));
}

void check_size(const std::filesystem::path& path, const Index3& size, double bytes,
                const ReadOptions& options) {
  constexpr Index kLongestSide = Index{1} << 20;
  constexpr double kMostBytes = 0x1p40;
  if (std::max({size.x, size.y, size.z}) > kLongestSide || !(bytes <= kMostBytes)) {
    fail_to_read(path,
                 fmt::format("its {}x{}x{} voxels are beyond the limits of {} a side and 1 TiB; repair its "
                             "header, or split it",
                             size.x, size.y, size.z, kLongestSide));
  }
  if (!host_has_room(static_cast<std::size_t>(bytes))) {
    throw Error(
        ErrorKind::resource,
        fmt::format("cannot read {}: it needs {:.0f} MiB of memory and {} MiB are free; free some, or "
                    "split it",
                    path.string(), bytes * 0x1p-20, free_host_memory() >> 20));
  }
  if (options.expect) options.expect(size.x * size.y * size.z);
}

Index choose_frame(const std::filesystem::path& path, Index length, const ReadOptions& options) {
  if (length <= 1) {
    // No error, since a 3D mask may go with a 4D image.
    if (options.frame.value_or(0) != 0)
      notify(options, path, worded("it has no fourth axis, so <frame> does not apply"));
    return 0;
  }
  if (!options.frame) {
    fail_to_read(path, worded("it has a fourth axis, of length {}; pick one with <frame>, from 0 to {}",
                              length, length - 1));
  }
  if (*options.frame < 0 || *options.frame >= length) {
    throw Error(ErrorKind::usage,
                worded("<frame> {} is not in {}; give 0 to {}", *options.frame, path.string(), length - 1));
  }
  return *options.frame;
}

Image blank_picture(const std::filesystem::path& path, Index width, Index height, PixelType type,
                    int channels, std::size_t most_pixels) {
  if (width < 1 || height < 1 || static_cast<std::size_t>(width) * height > most_pixels)
    fail_as_damaged(path,
                    fmt::format("it cannot hold the {}x{} pixels that its header promises", width, height));
  check_size(path, {width, height, 1},
             static_cast<double>(width * height) * static_cast<double>(channels * size_in_bytes(type)));
  return {{.size = {width, height, 1}, .units = Units::pixels}, type, channels};
}

void set_axes(const std::filesystem::path& path, const std::array<Vec3, 3>& steps, Geometry& geometry) {
  for (int axis = 0; axis < 3; ++axis) {
    const double length = norm(steps.at(axis));
    if (!(std::abs(length - geometry.spacing[axis]) < 1e-5 * length)) geometry.spacing[axis] = length;
    geometry.direction.at(axis) = steps.at(axis) / length;
  }
  const auto& [x, y, z] = geometry.direction;
  if (!(std::abs(dot(x, cross(y, z))) > 1e-3) || !std::isfinite(norm(geometry.origin))) {
    fail_to_read(path, "its spacing, origin or axis directions are zero or not finite; repair the header");
  }
}

}  // namespace tubula
