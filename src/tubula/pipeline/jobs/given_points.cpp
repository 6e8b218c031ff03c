#include "tubula/pipeline/jobs/given_points.hpp"

#include <cmath>

#include "tubula/core/message.hpp"

namespace tubula {
namespace {

Vec3 seed_place(const std::vector<double>& point, const Geometry& geometry) {
  if (point.size() == 3) return {point[0], point[1], point[2]};
  const bool is_axial = std::hypot(geometry.direction[0].z, geometry.direction[1].z) < 1e-4;
  if (geometry.dimension() == 2 && is_axial) return {point[0], point[1], geometry.origin.z};
  throw Error(ErrorKind::usage,
              worded("<seeds> has 2 numbers but the image does not lie in one axial plane; give X,Y,Z"));
}

Vec3 seed_place(const std::vector<Index>& indices, const Geometry& geometry, const Index3& first) {
  if (indices.size() == 2 && geometry.dimension() == 3)
    throw Error(ErrorKind::usage, worded("<seed_voxels> has 2 numbers but the image is 3D; give 3"));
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

std::vector<Vec3> points_in(const Graph& graph, const Message& option, const PointLists& lists) {
  std::vector<Vec3> points;
  for (const std::vector<double>& list : lists) {
    if (list.size() == 2 && graph.dimension == 3 && !graph.nodes.empty())
      throw Error(ErrorKind::usage, worded("{} has 2 numbers but the graph is 3D; give X,Y,Z", option));
    points.push_back({list[0], list[1], list.size() == 3 ? list[2] : 0});
  }
  return points;
}

std::vector<Vec3> GivenSeeds::resolve(const Session& session, const Geometry& geometry) const {
  std::vector<Vec3> seeds;
  seeds.reserve(count());
  for (const auto& point : points) seeds.push_back(seed_place(point, geometry));
  for (const auto& voxel : voxels) seeds.push_back(seed_place(voxel, geometry, session.first_voxel()));
  return seeds;
}

}  // namespace tubula
