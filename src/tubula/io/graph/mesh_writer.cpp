#include <fmt/format.h>

#include <cstring>

#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/mesh_io.hpp"

namespace tubula {
namespace {

static_assert(sizeof(Vec3f) == 12 && sizeof(Triangle) == 12, "both are written as they lie in memory");

/// Writes a record of `size` bytes for each triangle. `fill(number, record)` finds zeros or an earlier
/// record.
template <class Fill>
void append_records(OutputFile& file, const Mesh& mesh, std::size_t size, const Fill& fill) {
  constexpr std::size_t kBatch = 16384;
  std::string records(kBatch * size, '\0');
  for (std::size_t first = 0; first < mesh.triangles.size(); first += kBatch) {
    const std::size_t count = std::min(kBatch, mesh.triangles.size() - first);
    for (std::size_t i = 0; i < count; ++i) fill(first + i, &records[i * size]);
    file.append({records.data(), count * size});
  }
}

/// 3D Slicer looks for "SPACE=LPS" in an STL header and in the comments of a PLY file.
std::string frame_note(const Mesh& mesh) {
  return fmt::format("Tubula surface. SPACE=LPS units={}", name(mesh.units));
}

using FaceIds = std::span<const std::int32_t>;

void write_stl(const Mesh& mesh, FaceIds /*face_ids*/, OutputFile& file) {
  file.append(fmt::format("{:80}", frame_note(mesh)));
  const auto count = static_cast<std::uint32_t>(mesh.triangles.size());
  file.append(bytes_of(&count));
  append_records(file, mesh, 50, [&](std::size_t number, char* record) {
    const auto& [i, j, k] = mesh.triangles[number];
    const Vec3f a = mesh.vertices[i];
    const Vec3f b = mesh.vertices[j];
    const Vec3f c = mesh.vertices[k];
    const std::array facet{normalized(cross((b - a).as<double>(), (c - a).as<double>())).as<float>(), a, b,
                           c};
    std::memcpy(record, facet.data(), sizeof(facet));
  });
}

void write_ply(const Mesh& mesh, FaceIds /*face_ids*/, OutputFile& file) {
  file.append(fmt::format(R"(ply
format binary_little_endian 1.0
comment {}
element vertex {}
property float x
property float y
property float z
element face {}
property list uchar int vertex_indices
end_header
)",
                          frame_note(mesh), mesh.vertices.size(), mesh.triangles.size()));
  file.append(bytes_of(mesh.vertices.data(), mesh.vertices.size()));
  append_records(file, mesh, 1 + sizeof(Triangle), [&](std::size_t number, char* record) {
    record[0] = 3;
    std::memcpy(record + 1, mesh.triangles[number].data(), sizeof(Triangle));
  });
}

void write_vtp(const Mesh& mesh, FaceIds face_ids, OutputFile& file) {
  const std::string_view points = bytes_of(mesh.vertices.data(), mesh.vertices.size());
  const std::string_view corners = bytes_of(mesh.triangles.data(), mesh.triangles.size());
  const auto append_size = [&](std::uint64_t size) { file.append(bytes_of(&size)); };
  const std::size_t corners_start = sizeof(std::uint64_t) + points.size();
  const std::size_t ends_start = corners_start + sizeof(std::uint64_t) + corners.size();
  const std::size_t ids_start = ends_start + sizeof(std::uint64_t) + mesh.triangles.size() * sizeof(Index);
  const std::string cell_data = face_ids.empty() ? ""
                                                 : fmt::format(R"(<CellData Scalars="ModelFaceID">
<DataArray type="Int32" Name="ModelFaceID" format="appended" offset="{}"/>
</CellData>
)",
                                                               ids_start);
  // VTK spells a string as its character codes and a zero.
  const std::string_view unit = name(mesh.units);
  file.append(fmt::format(R"(<?xml version="1.0"?>
<!-- {} -->
<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64">
<PolyData>
<FieldData>
<Array type="String" Name="SPACE" NumberOfTuples="1" format="ascii">{:d} {:d} {:d} 0</Array>
<Array type="String" Name="units" NumberOfTuples="1" format="ascii">{:d} {:d} 0</Array>
</FieldData>
<Piece NumberOfPoints="{}" NumberOfPolys="{}">
<Points>
<DataArray type="Float32" NumberOfComponents="3" format="appended" offset="0"/>
</Points>
<Polys>
<DataArray type="Int32" Name="connectivity" format="appended" offset="{}"/>
<DataArray type="Int64" Name="offsets" format="appended" offset="{}"/>
</Polys>
{}</Piece>
</PolyData>
<AppendedData encoding="raw">
_)",
                          frame_note(mesh), 'L', 'P', 'S', unit[0], unit[1], mesh.vertices.size(),
                          mesh.triangles.size(), corners_start, ends_start, cell_data));
  for (const std::string_view array : {points, corners}) {
    append_size(array.size());
    file.append(array);
  }
  append_size(mesh.triangles.size() * sizeof(Index));
  append_records(file, mesh, sizeof(Index), [](std::size_t number, char* record) {
    const auto end = static_cast<Index>(3 * (number + 1));
    std::memcpy(record, &end, sizeof(end));
  });
  if (!face_ids.empty()) {
    append_size(face_ids.size_bytes());
    file.append(bytes_of(face_ids.data(), face_ids.size()));
  }
  file.append("\n</AppendedData>\n</VTKFile>\n");
}

auto writer_for(const std::filesystem::path& path) {
  if (has_ending(path, ".stl")) return write_stl;
  if (has_ending(path, ".ply")) return write_ply;
  if (has_ending(path, ".vtp")) return write_vtp;
  throw Error(ErrorKind::usage,
              fmt::format("cannot write a mesh as {}; end the name with .stl, .ply or .vtp", path.string()));
}

}  // namespace

void check_mesh_path(const std::filesystem::path& path) {
  writer_for(path);
}

void write_mesh(const Mesh& mesh, const std::filesystem::path& path) {
  write_mesh(mesh, {}, path);
}

void write_mesh(const Mesh& mesh, std::span<const std::int32_t> face_ids, const std::filesystem::path& path) {
  const auto write = writer_for(path);
  if (!face_ids.empty() && face_ids.size() != mesh.triangles.size())
    throw Error(ErrorKind::usage, "the mesh needs one face id for each triangle");
  for (const Triangle& triangle : mesh.triangles) {
    for (const std::int32_t vertex : triangle) {
      if (vertex < 0 || vertex >= std::ssize(mesh.vertices))
        throw Error(ErrorKind::usage,
                    fmt::format("a triangle names vertex {}, which the mesh lacks", vertex));
    }
  }
  OutputFolder folder(path.parent_path(), {path.filename()}, Overwrite::allow);
  OutputFile file(folder.stage(path.filename()));
  write(mesh, face_ids, file);
  file.close();
  folder.commit();
}

}  // namespace tubula
