#pragma once

#include <filesystem>
#include <vector>

#include "tubula/core/vector.hpp"

namespace tubula {

/// The placed control points of a 3D Slicer markups file, .mrk.json or .fcsv, or the rows of a table that
/// names its axes, in mm (LPS). It is an input error if there are none.
std::vector<Vec3> read_markups(const std::filesystem::path& path);

}  // namespace tubula
