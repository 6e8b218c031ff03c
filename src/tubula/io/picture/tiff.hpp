#pragma once

#include "tubula/io/picture/picture.hpp"

namespace tubula {

/// The pages of one volume, as slices. ITK would cut tiled pages to 8 bits, and refuses many pixel types.
StoredPicture read_tiff(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
