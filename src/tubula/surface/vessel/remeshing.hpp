#pragma once

#include "tubula/core/mesh.hpp"
#include "tubula/surface/vessel/wall_field.hpp"

namespace tubula {

/// A surface in the cells of a field, of which some parts are built and not found.
struct TaggedMesh {
  static constexpr std::int32_t kFree = 0;
  static constexpr std::int32_t kExtension = 1;
  static constexpr std::int32_t kFirstCap = 2;

  Mesh mesh;
  std::vector<std::int32_t> tags;  ///< For each vertex. Only free ones are ever changed.
};

/// Throws a resource error if this build lacks OpenMesh.
void require_remeshing();

/// Makes triangles near equilateral and sized by the wall's radius, with their vertices on the wall. If none
/// crossed another before, none does afterwards. Vertices without a triangle are dropped.
TaggedMesh remesh(const Context& context, const WallField& field, const TaggedMesh& surface);

/// The same for triangles that have their size already, and only around the parts that are built.
TaggedMesh remesh_joints(const Context& context, const WallField& field, const TaggedMesh& surface);

}  // namespace tubula
