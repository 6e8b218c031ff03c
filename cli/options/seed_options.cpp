#include "cli/options/seed_options.hpp"

#include <fmt/core.h>

#include <cmath>

#include "tubula/core/error.hpp"
#include "tubula/io/graph/markups.hpp"

namespace tubula::cli {
namespace {

Vec3 place_of(const std::vector<double>& point, const Geometry& geometry) {
  if (point.size() == 3) return {point[0], point[1], point[2]};
  const bool is_axial = std::hypot(geometry.direction[0].z, geometry.direction[1].z) < 1e-4;
  if (geometry.dimension() == 2 && is_axial) return {point[0], point[1], geometry.origin.z};
  throw Error(ErrorKind::usage,
              "--seed has 2 numbers but the image does not lie in one axial plane; give X,Y,Z");
}

Vec3 place_of(const std::vector<Index>& indices, const Geometry& geometry, const Index3& first) {
  if (indices.size() == 2 && geometry.dimension() == 3)
    throw Error(ErrorKind::usage, "--seed-voxel has 2 numbers but the image is 3D; give I,J,K");
  const Index3 voxel{indices[0], indices[1], indices.size() == 3 ? indices[2] : first.z};
  for (int axis = 0; axis < 3; ++axis) {
    const Index last = first[axis] + geometry.size[axis] - 1;
    if (voxel[axis] >= first[axis] && voxel[axis] <= last) continue;
    throw Error(ErrorKind::input,
                fmt::format("the seed at voxel {},{},{} is outside the image; give {} from {} to {}", voxel.x,
                            voxel.y, voxel.z, "IJK"[axis], first[axis], last));
  }
  return geometry.index_to_world((voxel - first).as<double>());
}

}  // namespace

void SeedOptions::declare(Arguments& arguments) {
  arguments.number_lists({"--seed", "X,Y[,Z]", "A point in a vessel, in mm (LPS) or pixels"}, points_,
                         {2, 3});
  arguments.number_lists({"--seed-voxel", "I,J[,K]", "The same as indices in the file, x first"}, voxels_,
                         {2, 3});
  // The file is read at once, so that `count` includes its points.
  const auto read_file = [this, inputs = arguments.inputs()](const std::string& path) {
    if (path.empty()) throw Error(ErrorKind::usage, "--seeds cannot be \"\"; give a path");
    inputs.add(path);
    for (const Vec3& point : read_markups(path)) points_.push_back({point.x, point.y, point.z});
  };
  arguments.add({{"--seeds", "FILE", "The points of a .csv, or of 3D Slicer's .mrk.json or .fcsv"},
                 read_file,
                 Declaration::Takes::several_values});
}

std::vector<Vec3> SeedOptions::resolve(const Session& session, const Geometry& geometry) const {
  std::vector<Vec3> seeds;
  seeds.reserve(count());
  for (const auto& point : points_) seeds.push_back(place_of(point, geometry));
  for (const auto& voxel : voxels_) seeds.push_back(place_of(voxel, geometry, session.first_voxel()));
  return seeds;
}

}  // namespace tubula::cli
