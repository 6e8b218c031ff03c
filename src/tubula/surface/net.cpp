#include "tubula/surface/net.hpp"

#include <limits>
#include <numeric>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"
#include "tubula/surface/cells.hpp"

namespace tubula {
namespace {

constexpr Index kPieceWords = 16384;

/// One of the four cells around a face's centre.
struct Quadrant {
  Index position;  ///< Of its first corner.
  const CellSurface& surface;
  const Fan& fan;
};

/// Finds the faces of a mask. A face belongs to the later of its two voxels, which may be in the padding.
class FaceFinder {
 public:
  explicit FaceFinder(const BitGrid& bits)
      : bits_(bits), steps_{1, bits.row_words * kWordBits, bits.slice_words * kWordBits} {
    for (int edge = 0; edge < std::ssize(owners_); ++edge) {
      const int corner = upper_corner(edge);
      owners_[edge] = dot(Index3{corner & 1, corner >> 1 & 1, corner >> 2}, steps_);
    }
  }

  Index word_count() const { return bits_.word_count() + bits_.slice_words; }

  /// For each axis, the voxels of a word that have a face.
  std::array<Word, 3> faces(Index word) const {
    const Word* here = bits_.words + word;
    return {*here ^ bits_.left_of(word), *here ^ here[-bits_.row_words], *here ^ here[-bits_.slice_words]};
  }

  /// Calls `body(word, bit, axis)` for each face of some words, in the order in which they are numbered.
  template <class Body>
  void for_each_face(Index begin, Index end, const Body& body) const {
    for (Index word = begin; word < end; ++word) {
      const auto [x, y, z] = faces(word);
      if ((x | y | z) == 0) continue;
      for_each_bit(x, [&](int bit) { body(word, bit, 0); });
      for_each_bit(y, [&](int bit) { body(word, bit, 1); });
      for_each_bit(z, [&](int bit) { body(word, bit, 2); });
    }
  }

  /// Calls `body(quadrant)` counter-clockwise.
  template <class Body>
  void for_each_quadrant(Index word, int bit, int axis, const Body& body) const {
    const Index earlier = word * kWordBits + bit - steps_[axis];
    const int turn = (bits_.words[word] >> bit & 1) == 0 ? 1 : 3;
    for (int i = 0; i < 4; ++i) {
      const int quarter = i * turn % 4;
      const int u = (quarter + 1) / 2 % 2;
      const int v = quarter / 2;
      const Index position = earlier - u * steps_[(axis + 1) % 3] - v * steps_[(axis + 2) % 3];
      const CellSurface& surface = surfaces_[set_corners(position)];
      body(Quadrant{position, surface, surface.fans[cell_edge(axis, u, v)]});
    }
  }

  /// The number of the face on an edge of a cell. `firsts` has that of the first face of each word.
  std::int32_t number(Index cell, int edge, const std::int32_t* firsts) const {
    const Index word = (cell + owners_[edge]) / kWordBits;
    const Word below = (Word{1} << (cell + owners_[edge]) % kWordBits) - 1;
    const std::array<Word, 3> all = faces(word);
    int before = count_bits(all[axis_of_edge(edge)] & below);
    for (int axis = 0; axis < axis_of_edge(edge); ++axis) before += count_bits(all[axis]);
    return firsts[word] + before;
  }

  /// With its centre counted from the first voxel of its word, and without what the cells around it say.
  VoxelFace describe(Index position, int axis) const {
    const int outward = is_set(position) ? -1 : 1;
    const Index voxel = outward > 0 ? position - steps_[axis] : position;
    const auto neighbours = [&](int along) {
      return static_cast<int>(is_set(voxel - steps_[along])) +
             static_cast<int>(is_set(voxel + steps_[along]));
    };
    VoxelFace face{
        .centre = {static_cast<float>(position % kWordBits), 0, 0},
        .axis = static_cast<std::uint8_t>(axis),
        .outward = static_cast<std::int8_t>(outward),
        .is_thin = neighbours(axis) == 0 && neighbours((axis + 1) % 3) + neighbours((axis + 2) % 3) <= 2};
    // At the image's edge this is no neighbour, but there the vertex cannot move anyway.
    const Index beyond = voxel + 2 * steps_[axis] * outward;
    face.is_at_gap = beyond >= 0 && beyond < bits_.word_count() * kWordBits && is_set(beyond);
    face.centre[axis] -= 0.5F;
    return face;
  }

 private:
  bool is_set(Index position) const { return (bits_.words[position >> 6] >> (position & 63) & 1) != 0; }

  unsigned set_corners(Index position) const {
    const auto pair = [&](Index at) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(bits_.words) + (at >> 3);
      return static_cast<unsigned>(bytes[0] | bytes[1] << 8) >> (at & 7) & 3;
    };
    return pair(position) | pair(position + steps_.y) << 2 | pair(position + steps_.z) << 4 |
           pair(position + steps_.y + steps_.z) << 6;
  }

  BitGrid bits_;
  Index3 steps_;
  std::array<Index, 12> owners_{};  ///< From a cell to the voxel that owns the face on each edge.
  const std::array<CellSurface, 256>& surfaces_ = cell_surfaces();
};

/// Calls `body(triangle)` for those whose lowest vertex is in a range.
template <class Body>
void for_each_triangle(const SurfaceNet& net, Index begin, Index end, const Body& body) {
  for (auto vertex = static_cast<std::int32_t>(begin); vertex < end; ++vertex) {
    const auto ring = net.ring(vertex);
    std::int32_t previous = ring.back();
    for (const std::int32_t next : ring) {
      if (vertex < std::min(previous, next)) body(Triangle{vertex, previous, next});
      previous = next;
    }
  }
}

}  // namespace

SurfaceNet surface_net(const Context& context, const BitGrid& bits) {
  const FaceFinder finder(bits);
  const Index words = finder.word_count();
  std::vector<Index> first_faces(divide_up(words, kPieceWords) + 1);
  parallel_for(context, words, kPieceWords, [&](Index begin, Index end) {
    Index count = 0;
    finder.for_each_face(begin, end, [&](Index, int, int) { ++count; });
    first_faces[begin / kPieceWords + 1] = count;
  });
  std::partial_sum(first_faces.begin(), first_faces.end(), first_faces.begin());
  const Index count = first_faces.back();
  if (count > std::numeric_limits<std::int32_t>::max() / 4)
    throw resource_error("the surface would have {} vertices, too many for a mesh file; use <roi>", count);

  SurfaceNet net{.faces = {context, count}, .ring_starts = {context, count + 1}};
  const Buffer<std::int32_t> firsts(context, words);
  std::vector<Index> first_links(first_faces.size());
  parallel_for(context, words, kPieceWords, [&](Index begin, Index end) {
    Index number = first_faces[begin / kPieceWords];
    Index links = 0;
    Index last_word = -1;
    Vec3f first_voxel;
    finder.for_each_face(begin, end, [&](Index word, int bit, int axis) {
      if (word != last_word) {
        last_word = word;
        firsts.data()[word] = static_cast<std::int32_t>(number);
        first_voxel = bits.first_voxel(word).as<float>();
      }
      VoxelFace face = finder.describe(word * kWordBits + bit, axis);
      face.centre += first_voxel;
      finder.for_each_quadrant(word, bit, axis, [&](const Quadrant& quadrant) {
        face.deficit += quadrant.surface.deficit;
        face.is_pinched |= quadrant.surface.is_pinched;
        links += quadrant.fan.size;
      });
      net.faces.data()[number++] = face;
    });
    first_links[begin / kPieceWords + 1] = links;
  });
  std::partial_sum(first_links.begin(), first_links.end(), first_links.begin());

  net.rings = {context, first_links.back()};
  net.ring_starts.data()[count] = first_links.back();
  parallel_for(context, words, kPieceWords, [&](Index begin, Index end) {
    Index number = first_faces[begin / kPieceWords];
    Index link = first_links[begin / kPieceWords];
    finder.for_each_face(begin, end, [&](Index word, int bit, int axis) {
      net.ring_starts.data()[number++] = link;
      finder.for_each_quadrant(word, bit, axis, [&](const Quadrant& quadrant) {
        for (int i = 0; i < quadrant.fan.size; ++i)
          net.rings.data()[link++] = finder.number(quadrant.position, quadrant.fan.edges[i], firsts.data());
      });
    });
  });
  return net;
}

std::vector<Triangle> triangles_of(const Context& context, const SurfaceNet& net, bool mirrored) {
  std::vector<Index> firsts(divide_up(net.size(), SurfaceNet::kPiece) + 1);
  parallel_for(context, net.size(), SurfaceNet::kPiece, [&](Index begin, Index end) {
    Index count = 0;
    for_each_triangle(net, begin, end, [&](const Triangle&) { ++count; });
    firsts[begin / SurfaceNet::kPiece + 1] = count;
  });
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  std::vector<Triangle> triangles(firsts.back());
  parallel_for(context, net.size(), SurfaceNet::kPiece, [&](Index begin, Index end) {
    Index next = firsts[begin / SurfaceNet::kPiece];
    for_each_triangle(net, begin, end, [&](Triangle triangle) {
      if (mirrored) std::swap(triangle[1], triangle[2]);
      triangles[next++] = triangle;
    });
  });
  return triangles;
}

}  // namespace tubula
