#pragma once

// Folders of pictures: the slices of a volume, or the frames of a video.

#include <filesystem>
#include <vector>

#include "tubula/io/image_io.hpp"

namespace tubula {

struct PictureFolder {
  explicit PictureFolder(const std::filesystem::path& folder);

  /// The only set, or none. Several, or two pictures with one number, are an input error.
  std::vector<std::filesystem::path> only_set() const;

  std::filesystem::path path;
  /// Pictures whose names differ only in their numbers, in the order of those.
  std::vector<std::vector<std::filesystem::path>> sets;
  std::vector<std::filesystem::path> strays;
};

/// The pictures directly in `folder` whose names hold a number.
std::vector<std::filesystem::path> numbered_pictures(const std::filesystem::path& folder);

/// Stacks the only set.
Image read_numbered_slices(const std::filesystem::path& folder, const ReadOptions& options);

}  // namespace tubula
