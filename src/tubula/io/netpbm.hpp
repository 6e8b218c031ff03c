#pragma once

#include <filesystem>

#include "tubula/core/image.hpp"

namespace tubula {

/// Reads a PBM, PGM or PPM file, binary or ASCII. Values are kept; a PBM's white becomes 255.
Image read_netpbm(const std::filesystem::path& path);

}  // namespace tubula
