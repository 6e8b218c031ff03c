#pragma once

#include <filesystem>
#include <string_view>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// How ImageJ, OME and tifffile lay time and channels out as pages, which would pass for more slices.
struct PageLayout {
  Index slices;
  Index stride = 1;  ///< In pages, from one slice to the next.

  Index page(Index volume, Index slice) const {
    return volume % stride + stride * (slice + slices * (volume / stride));
  }
};

/// From the first page's description. `samples` are the values of a pixel.
PageLayout page_layout(const std::filesystem::path& path, std::string_view description, Index pages,
                       Index samples);

/// Whether tifffile wrote the file from an array.
bool is_array(std::string_view description);

bool states_voxel_size(std::string_view description);

}  // namespace tubula
