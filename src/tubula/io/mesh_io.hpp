#pragma once

#include <filesystem>
#include <span>

#include "tubula/core/mesh.hpp"

namespace tubula {

/// Throws the usage error that `write_mesh` would, unless the path ends in .stl, .ply or .vtp.
void check_mesh_path(const std::filesystem::path& path);

/// Writes binary STL, PLY or VTP, as the extension says. The file declares LPS and its unit. An existing file
/// is replaced, and only by a complete one.
void write_mesh(const Mesh& mesh, const std::filesystem::path& path);

/// The same with a number for each triangle, which VTP holds as SimVascular's `ModelFaceID`.
void write_mesh(const Mesh& mesh, std::span<const std::int32_t> face_ids, const std::filesystem::path& path);

}  // namespace tubula
