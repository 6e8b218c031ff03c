// Isotropic remeshing (Botsch and Kobbelt, SGP 2004), with sizes that follow curvature (Dunyach et al.,
// Eurographics 2013). Each round is checked, and done again with more caution near any crossing.

#include "tubula/surface/vessel/remeshing.hpp"

#include "tubula/core/message.hpp"

#if TUBULA_HAS_OPENMESH
#include <OpenMesh/Core/Mesh/TriMesh_ArrayKernelT.hh>
#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/surface/vessel/crossings.hpp"

namespace tubula {
namespace {

constexpr struct RemeshingParameters {
  float edge_per_radius = 0.45F;
  float sag_voxels = 0.1F;      ///< How far an edge may cut into a bend.
  float bend_allowance = 1.5F;  ///< A bend counts only if it is this much tighter than the vessel's radius.
  float gradation = 0.3F;       ///< How fast sizes may grow along the surface.
  float longest = 4.0F / 3;     ///< Edges stay between these multiples of their size.
  float shortest = 4.0F / 5;
  float first_limit = 1.4F;  ///< In cells. The sizes grow from here,
  float growth = 2.0F;       ///< by this much in a round.
  int settling_rounds = 2;
  float least_turn_cosine = 0.4F;  ///< No step turns a triangle further.
  float step_per_edge = 0.4F;      ///< Of a vertex toward the wall.
  float least_flatness = 0.7F;  ///< A vertex whose normals average to less is on a blade, and is rounded off.
  float least_blade = 0.2F;     ///< Of its edges, in cells, or else a speck would shrink to nothing.
  int joint_rings = 4;
  int attempts = 6;
} kRemeshing;

struct VertexState {
  Vec3f place;
  float size = 0;
  std::int32_t tag = TaggedMesh::kFree;
  std::int32_t origin = 0;  ///< The vertex that it came from in this round.
  bool is_held = false;
  bool is_loose = false;  ///< It no longer follows the wall, which has led it into another.
};

struct WallTraits : OpenMesh::DefaultTraits {
  VertexAttributes(OpenMesh::Attributes::Status);
  EdgeAttributes(OpenMesh::Attributes::Status);
  FaceAttributes(OpenMesh::Attributes::Status);
  template <class Base, class Refs>
  struct VertexT : Base, VertexState {};
};

using Halfedges = OpenMesh::TriMesh_ArrayKernelT<WallTraits>;
using Vertex = OpenMesh::VertexHandle;
using Halfedge = OpenMesh::HalfedgeHandle;

Vec3f normal_of(const Vec3f& a, const Vec3f& b, const Vec3f& c) {
  return cross(b - a, c - a);
}

bool is_within_turn(const Vec3f& before, const Vec3f& after) {
  const float product = dot(before, after);
  return product > 0 && product * product > std::pow(kRemeshing.least_turn_cosine, 2.0F) *
                                                dot(before, before) * dot(after, after);
}

/// 1 for an equilateral triangle, and 0 for one without area.
float shape_of(const Vec3f& a, const Vec3f& b, const Vec3f& c) {
  const float squares = dot(b - a, b - a) + dot(c - b, c - b) + dot(a - c, a - c);
  return 2 * std::numbers::sqrt3_v<float> * norm(normal_of(a, b, c)) / squares;
}

class Remesher {
 public:
  Remesher(const Context& context, const WallField& field, const TaggedMesh& surface)
      : context_(context), field_(field) {
    const Mesh& given = surface.mesh;
    mesh_.reserve(given.vertices.size(), 3 * given.triangles.size() / 2, given.triangles.size());
    std::vector<Vertex> handles(given.vertices.size());
    for (const Triangle& triangle : given.triangles) {
      for (const std::int32_t vertex : triangle) {
        if (!handles[vertex].is_valid())
          handles[vertex] = add({.place = given.vertices[vertex], .tag = surface.tags[vertex]});
      }
      if (!mesh_.add_face(handles[triangle[0]], handles[triangle[1]], handles[triangle[2]]).is_valid())
        throw Error(ErrorKind::internal, "the surface is not a manifold; please report this");
    }
  }

  /// Returns the largest.
  float choose_sizes() {
    std::vector<Vec3f> normals(mesh_.n_vertices());
    std::vector<float> bends(mesh_.n_vertices());
    in_parallel(
        [&](Vertex vertex) { normals[vertex.idx()] = normalized(field_.gradient(at(vertex).place)); });
    in_parallel([&](Vertex vertex) {
      for_each_wedge(vertex, [&](Vertex other, Vertex) {
        const float apart = std::max(distance(at(vertex).place, at(other).place), 0.5F);
        bends[vertex.idx()] =
            std::max(bends[vertex.idx()], distance(normals[vertex.idx()], normals[other.idx()]) / apart);
      });
    });
    in_parallel([&](Vertex vertex) {
      float bend = 1e-6F;
      float count = 0;
      for_each_wedge(vertex, [&](Vertex other, Vertex) {
        bend += bends[other.idx()];
        ++count;
      });
      const float radius =
          std::max(std::min(field_.radius(at(vertex).place), kRemeshing.bend_allowance * count / bend),
                   WallField::kLeastRadius);
      at(vertex).size = std::min(kRemeshing.edge_per_radius * radius,
                                 std::sqrt(8 * radius * kRemeshing.sag_voxels * field_.voxel()));
    });
    return graded_sizes();
  }

  /// Each edge is to stay about as long as it is.
  void keep_sizes() {
    in_parallel([&](Vertex vertex) {
      float sum = 0;
      for_each_wedge(vertex,
                     [&](Vertex other, Vertex) { sum += distance(at(vertex).place, at(other).place); });
      at(vertex).size = sum / static_cast<float>(mesh_.valence(vertex));
    });
  }

  /// No size counts for more than `limit`. Vertices whose size is below `settled` take part only if they are
  /// near built ones.
  void run_round(float limit, float settled) {
    limit_ = limit;
    std::vector<Vertex> built;
    for_each_vertex([&](Vertex vertex) {
      at(vertex).origin = vertex.idx();
      at(vertex).is_held = at(vertex).size < settled;
      if (at(vertex).tag != TaggedMesh::kFree) built.push_back(vertex);
    });
    for (const Vertex vertex : spread(built, kRemeshing.joint_rings))
      at(vertex).is_held = at(vertex).tag != TaggedMesh::kFree;
    for (int attempt = 1; attempt <= kRemeshing.attempts; ++attempt) {
      Halfedges before = mesh_;
      split_long_edges();
      collapse_short_edges();
      flip_edges(true);
      relax();
      flip_edges(false);
      relax();
      mesh_.garbage_collection();
      const Mesh result = surface().mesh;
      std::vector<Vertex> culprits;
      for (const std::int32_t triangle : crossing_triangles(context_, result)) {
        for (const std::int32_t vertex : result.triangles[triangle])
          culprits.emplace_back(at(Vertex(vertex)).origin);
      }
      if (culprits.empty()) return;
      mesh_ = before;
      for (const Vertex vertex : spread(culprits, std::max(attempt - 1, 1))) {
        at(vertex).is_held |= attempt > 1;
        at(vertex).is_loose = true;
      }
    }
  }

  TaggedMesh surface() {
    TaggedMesh result;
    for_each_vertex([&](Vertex vertex) {
      result.mesh.vertices.push_back(at(vertex).place);
      result.tags.push_back(at(vertex).tag);
    });
    for (int face = 0; std::cmp_less(face, mesh_.n_faces()); ++face) {
      const Halfedge side = links().halfedge_handle(OpenMesh::FaceHandle(face));
      result.mesh.triangles.push_back({tail(side).idx(), head(side).idx(), apex(side).idx()});
    }
    return result;
  }

 private:
  // The kernel's plain handles are faster than the mesh's own.
  const OpenMesh::ArrayKernel& links() const { return mesh_; }
  Halfedge twin(Halfedge side) const { return links().opposite_halfedge_handle(side); }
  Vertex head(Halfedge side) const { return links().to_vertex_handle(side); }
  Vertex tail(Halfedge side) const { return head(twin(side)); }
  Vertex apex(Halfedge side) const { return head(links().next_halfedge_handle(side)); }
  VertexState& at(Vertex vertex) { return mesh_.data(vertex); }

  Vertex add(const VertexState& state) {
    const Vertex vertex = mesh_.new_vertex();
    at(vertex) = state;
    return vertex;
  }

  template <class Body>
  void for_each_vertex(const Body& body) {
    for (int vertex = 0; std::cmp_less(vertex, mesh_.n_vertices()); ++vertex) {
      if (!mesh_.status(Vertex(vertex)).deleted()) body(Vertex(vertex));
    }
  }

  template <class Body>
  void in_parallel(const Body& body) {
    parallel_for(context_, static_cast<Index>(mesh_.n_vertices()), 4096, [&](Index begin, Index end) {
      for (auto vertex = static_cast<int>(begin); vertex < end; ++vertex) body(Vertex(vertex));
    });
  }

  /// Calls `body(halfedge)` for each edge that is there at the start, unless both its ends are held.
  template <class Body>
  void for_each_free_edge(const Body& body) {
    for (int edge = 0, count = static_cast<int>(mesh_.n_edges()); edge < count; ++edge) {
      const Halfedge side(2 * edge);
      if (!mesh_.status(OpenMesh::EdgeHandle(edge)).deleted() &&
          !(at(head(side)).is_held && at(tail(side)).is_held))
        body(side);
    }
  }

  /// Calls `body(a, b)` with the other corners of each triangle around a vertex, counter-clockwise.
  template <class Body>
  void for_each_wedge(Vertex vertex, const Body& body) {
    const Halfedge first = links().halfedge_handle(vertex);
    Halfedge side = first;
    do {
      const Halfedge next = links().next_halfedge_handle(twin(side));
      body(head(next), head(side));
      side = next;
    } while (side != first);
  }

  /// These, and all within some edges of them.
  std::vector<Vertex> spread(std::vector<Vertex> vertices, int rings) {
    std::vector<bool> is_taken(mesh_.n_vertices());
    for (const Vertex vertex : vertices) is_taken[vertex.idx()] = true;
    for (std::size_t next = 0; rings > 0; --rings) {
      for (const std::size_t end = vertices.size(); next < end; ++next) {
        for_each_wedge(vertices[next], [&](Vertex other, Vertex) {
          if (!is_taken[other.idx()]) vertices.push_back(other);
          is_taken[other.idx()] = true;
        });
      }
    }
    return vertices;
  }

  float graded_sizes() {
    std::vector<Vertex> waiting;
    for_each_vertex([&](Vertex vertex) { waiting.push_back(vertex); });
    std::ranges::sort(waiting, {}, [&](Vertex vertex) { return at(vertex).size; });
    for (std::size_t next = 0; next < waiting.size(); ++next) {
      const VertexState own = at(waiting[next]);
      for_each_wedge(waiting[next], [&](Vertex other, Vertex) {
        const float bound = own.size + kRemeshing.gradation * distance(own.place, at(other).place);
        if (at(other).size > 1.05F * bound) waiting.push_back(other);
        at(other).size = std::min(at(other).size, bound);
      });
    }
    float largest = 0;
    for_each_vertex([&](Vertex vertex) { largest = std::max(largest, at(vertex).size); });
    return largest;
  }

  /// As a multiple of what it should be.
  float stretch(const VertexState& a, const VertexState& b) const {
    return distance(a.place, b.place) / std::min((a.size + b.size) / 2, limit_);
  }

  static VertexState between(const VertexState& a, const VertexState& b) {
    return {.place = (a.place + b.place) / 2.0F,
            .size = (a.size + b.size) / 2,
            .origin = a.origin,
            .is_loose = a.is_loose || b.is_loose};
  }

  void split_long_edges() {
    for_each_free_edge([&](Halfedge side) {
      if (stretch(at(tail(side)), at(head(side))) > kRemeshing.longest)
        mesh_.split(links().edge_handle(side), add(between(at(tail(side)), at(head(side)))));
    });
  }

  void collapse_short_edges() {
    for_each_free_edge([&](Halfedge side) {
      if (at(tail(side)).is_held) side = twin(side);
      const Vertex gone = tail(side);
      const Vertex kept = head(side);
      if (stretch(at(gone), at(kept)) >= kRemeshing.shortest) return;
      const VertexState merged = at(kept).is_held ? at(kept) : between(at(gone), at(kept));
      bool is_sound = true;
      Vec3f normal;
      for (const Vertex end : {gone, kept}) {
        for_each_wedge(end, [&](Vertex a, Vertex b) {
          is_sound = is_sound && stretch(merged, at(a)) <= kRemeshing.longest;
          normal += normal_of(at(end).place, at(a).place, at(b).place);
        });
        if (!is_sound) return;
      }
      for (const Vertex end : {gone, kept}) {
        for_each_wedge(end, [&](Vertex a, Vertex b) {
          if (a == gone || a == kept || b == gone || b == kept) return;
          const Vec3f after = normal_of(merged.place, at(a).place, at(b).place);
          is_sound = is_sound && dot(after, normal) > 0 &&
                     is_within_turn(normal_of(at(end).place, at(a).place, at(b).place), after);
        });
      }
      if (!is_sound || mesh_.valence(apex(side)) <= 3 || mesh_.valence(apex(twin(side))) <= 3 ||
          !mesh_.is_collapse_ok(side))
        return;
      mesh_.collapse(side);
      at(kept) = merged;
    });
  }

  /// Toward six edges at each vertex, or else toward better shapes.
  void flip_edges(bool for_valence) {
    std::vector<int> valences(mesh_.n_vertices());
    for_each_vertex([&](Vertex vertex) { valences[vertex.idx()] = static_cast<int>(mesh_.valence(vertex)); });
    for_each_free_edge([&](Halfedge side) {
      const std::array corners{tail(side), head(side), apex(side), apex(twin(side))};
      const auto valence = [&](int corner) -> int& { return valences[corners[corner].idx()]; };
      if (std::min(valence(0), valence(1)) <= 3) return;
      if (for_valence && valence(0) + valence(1) - valence(2) - valence(3) <= 2) return;
      const auto [a, b, c, d] =
          std::array{at(corners[0]).place, at(corners[1]).place, at(corners[2]).place, at(corners[3]).place};
      // The two angles that face the edge must be wide for a flip to help.
      if (!for_valence && dot(a - c, b - c) > 0 && dot(a - d, b - d) > 0) return;
      const float before = std::min(shape_of(a, b, c), shape_of(b, a, d));
      const float after = std::min(shape_of(c, a, d), shape_of(d, b, c));
      const Vec3f normal = normal_of(a, b, c) + normal_of(b, a, d);
      if (after <= (for_valence ? std::min(before, 0.4F) : before) ||
          !is_within_turn(normal, normal_of(c, a, d)) || !is_within_turn(normal, normal_of(d, b, c)) ||
          !is_within_turn(normal_of(c, a, d), normal_of(d, b, c)) ||
          !mesh_.is_flip_ok(links().edge_handle(side)))
        return;
      mesh_.flip(links().edge_handle(side));
      for (int corner = 0; corner < 4; ++corner) valence(corner) += corner < 2 ? -1 : 1;
    });
  }

  /// Moves each vertex to the middle of its triangles, and then onto the wall.
  void relax() {
    for_each_vertex([&](Vertex vertex) {
      VertexState& own = at(vertex);
      if (own.is_held) return;
      Vec3f normal;
      Vec3f pull;
      float weights = 1e-12F;
      float squares = 0;
      float count = 0;
      float areas = 0;
      for_each_wedge(vertex, [&](Vertex a, Vertex b) {
        const Vec3f to_a = at(a).place - own.place;
        const Vec3f to_b = at(b).place - own.place;
        const float size = std::min((at(a).size + at(b).size) / 2, limit_);
        const Vec3f area = cross(to_a, to_b);
        const float weight = norm(area) / (size * size);
        normal += area;
        areas += norm(area);
        pull += (to_a + to_b) * (weight / 2);
        weights += weight;
        squares += dot(to_a, to_a);
        ++count;
      });
      const bool is_sharp = norm(normal) < kRemeshing.least_flatness * areas &&
                            squares > count * kRemeshing.least_blade * kRemeshing.least_blade;
      normal = normalized(normal);
      Vec3f step = (is_sharp ? pull : pull - normal * dot(pull, normal)) / weights;
      if (!is_sharp && !own.is_loose)
        step += normal * way_to_wall(own.place + step, normal, -dot(pull, normal) / weights,
                                     std::sqrt(squares / count));
      for (const float share : {1.0F, 0.4F}) {
        const Vec3f place = own.place + step * share;
        bool is_sound = true;
        for_each_wedge(vertex, [&](Vertex a, Vertex b) {
          const Vec3f before = normal_of(own.place, at(a).place, at(b).place);
          const Vec3f after = normal_of(place, at(a).place, at(b).place);
          is_sound = is_sound && (is_within_turn(normal, after) ||
                                  dot(normalized(after), normal) >= dot(normalized(before), normal));
        });
        if (!is_sound) continue;
        own.place = place;
        return;
      }
    });
  }

  /// `height` is that of the vertex over its neighbours.
  float way_to_wall(const Vec3f& place, const Vec3f& normal, float height, float edge) const {
    constexpr float kProbe = 0.25F;
    const float inner = field_(place - normal * kProbe);
    const float outer = field_(place + normal * kProbe);
    const float slope = (outer - inner) / (2 * kProbe);
    // This is the wall of another vessel.
    if (slope < 0) return 0;
    // Flat triangles, and interpolation between cells, would each make a tube thinner by so much.
    const float most = 2 * kRemeshing.sag_voxels * field_.voxel();
    const float sag = std::clamp(height / 4, -most, most) + 1 / (12 * field_.radius(place));
    const float reach = kRemeshing.step_per_edge * edge;
    return std::clamp(sag - (inner + outer) / 2 / std::max(slope, 0.6F), -reach, reach);
  }

  const Context& context_;
  const WallField& field_;
  Halfedges mesh_;
  float limit_ = 0;
};

}  // namespace

void require_remeshing() {}

TaggedMesh remesh(const Context& context, const WallField& field, const TaggedMesh& surface) {
  Remesher remesher(context, field, surface);
  const float largest = std::max(remesher.choose_sizes(), kRemeshing.first_limit);
  const int rounds =
      1 + kRemeshing.settling_rounds +
      static_cast<int>(std::ceil(std::log(largest / kRemeshing.first_limit) / std::log(kRemeshing.growth)));
  const auto limit_in = [](int round) {
    return kRemeshing.first_limit * std::pow(kRemeshing.growth, static_cast<float>(round));
  };
  for (int round = 0; round < rounds; ++round) {
    report_progress(context, "remeshing", static_cast<double>(round) / rounds);
    const int settled_round = round - 1 - kRemeshing.settling_rounds;
    remesher.run_round(limit_in(round), settled_round < 0 ? 0 : limit_in(settled_round));
  }
  return remesher.surface();
}

TaggedMesh remesh_joints(const Context& context, const WallField& field, const TaggedMesh& surface) {
  Remesher remesher(context, field, surface);
  remesher.keep_sizes();
  remesher.run_round(HUGE_VALF, HUGE_VALF);
  return remesher.surface();
}

}  // namespace tubula

#else

namespace tubula {

void require_remeshing() {
  throw resource_error(
      "this surface needs OpenMesh, which was not there when Tubula was built; install it and build again");
}

TaggedMesh remesh(const Context& /*context*/, const WallField& /*field*/, const TaggedMesh& surface) {
  require_remeshing();
  return surface;
}

TaggedMesh remesh_joints(const Context& context, const WallField& field, const TaggedMesh& surface) {
  return remesh(context, field, surface);
}

}  // namespace tubula

#endif
