#include "tubula/surface/vessel/vessel_surface.hpp"

#include <algorithm>

#include "tubula/compute/context_state.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/core/message.hpp"
#include "tubula/graph/measure/hierarchy.hpp"
#include "tubula/surface/vessel/crossings.hpp"
#include "tubula/surface/vessel/inflation.hpp"

namespace tubula {
namespace {

/// Remeshing holds two meshes with their links, and a tree of the triangles.
constexpr std::size_t kRemeshingBytesPerTriangle = 400;

/// Nothing here can be done in tiles.
void require_room(const Context& context, const WallField& field, const Mesh& mesh) {
  const std::size_t budget = computing_context(context).state()->options.max_memory;
  const std::size_t needed =
      field.corners().size() * sizeof(WallField::Brick) + mesh.triangles.size() * kRemeshingBytesPerTriangle;
  if (budget != 0 && needed > budget)
    throw resource_error("the surface needs {}M of <max_memory>; allow that, or take fewer vessels",
                         (needed >> 20) + 1);
}

VesselEnd end_at(const Graph& graph, const Meetings& meetings, Index node, const Geometry& grid) {
  VesselEnd end;
  for (int arm = meetings.at(node)[0];;) {
    const Branch& branch = graph.branches[arm / 2];
    for (std::size_t step = 0; step < branch.points.size(); ++step) {
      const std::size_t i = arm % 2 == 0 ? step : branch.points.size() - 1 - step;
      end.points.push_back(grid.world_to_index(branch.points[i]));
      end.radii.push_back(branch.radii[i] / grid.spacing.x);
    }
    const std::span<const int> next = meetings.at(meetings.place_of(arm ^ 1));
    if (next.size() != 2) return end;
    arm = next[0] == (arm ^ 1) ? next[1] : next[0];
  }
}

std::vector<Vec3> domes_of_sacs(const Graph& graph, const Geometry& grid) {
  std::vector<Vec3> domes;
  for (const Sac& sac : graph.sacs) {
    if (sac.confidence >= Finding::kConfident)
      domes.push_back(grid.world_to_index(sac.centre + normalized(sac.centre - sac.base) * (sac.height / 2)));
  }
  return domes;
}

void move_to_patient_frame(const Geometry& grid, VesselSurface& surface) {
  surface.mesh.units = grid.units;
  for (Vec3f& vertex : surface.mesh.vertices) vertex = grid.index_to_world(vertex.as<double>()).as<float>();
  const auto& [x, y, z] = grid.direction;
  if (dot(x, cross(y, z)) < 0) {
    for (Triangle& triangle : surface.mesh.triangles) std::swap(triangle[1], triangle[2]);
  }
  const double side = grid.spacing.x;
  for (std::optional<Cap>& cap : surface.caps) {
    if (!cap) continue;
    cap = {grid.index_to_world(cap->centre), x * cap->normal.x + y * cap->normal.y + z * cap->normal.z,
           cap->area * side * side, cap->extension * side};
  }
  surface.least_radius = WallField::kLeastRadius * side;
}

}  // namespace

VesselSurface vessel_surface(const Context& context, const VesselShape& shape,
                             const std::vector<Index>& open_nodes, double diameters) {
  require_remeshing();
  WallField field(context, shape);
  TaggedMesh tagged{inflate_lumen(context, field, shape.keeps_loose_pieces)};
  tagged.tags.resize(tagged.mesh.vertices.size(), TaggedMesh::kFree);
  require_room(context, field, tagged.mesh);
  tagged = remesh(context, field, tagged);

  VesselSurface surface;
  if (!open_nodes.empty()) {
    const Meetings meetings = meetings_at_nodes(shape.graph);
    std::vector<VesselEnd> ends;
    ends.reserve(open_nodes.size());
    for (const Index node : open_nodes) ends.push_back(end_at(shape.graph, meetings, node, field.grid()));
    surface.caps =
        open_ends(context, field, ends, domes_of_sacs(shape.graph, field.grid()), diameters, tagged);
    tagged = remesh_joints(context, field, tagged);
  }
  for (const auto& [a, b, c] : tagged.mesh.triangles) {
    const std::int32_t tag = std::min({tagged.tags[a], tagged.tags[b], tagged.tags[c]});
    surface.caps_of_triangles.push_back(tag < TaggedMesh::kFirstCap ? VesselSurface::kWall
                                                                    : tag - TaggedMesh::kFirstCap);
  }
  surface.mesh = std::move(tagged.mesh);
  move_to_patient_frame(field.grid(), surface);

  // As it will be written, in single precision.
  const SurfaceTopology topology = topology_of(surface.mesh);
  if (!topology.is_closed) throw Error(ErrorKind::internal, "the surface is not closed; please report this");
  if (!crossing_triangles(context, surface.mesh).empty()) {
    throw Error(ErrorKind::input,
                "the surface crosses itself once it is rounded for a file; if the vessels are tiny against "
                "their distance from the origin, move them nearer to it");
  }
  surface.pieces = topology.pieces;
  surface.handles = topology.handles;
  return surface;
}

}  // namespace tubula
