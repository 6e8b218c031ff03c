// Growth that keeps topology, as Kriegeskorte and Goebel (NeuroImage 14(2), 2001) use it on the cortex.

#include "tubula/surface/vessel/inflation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/centerline/thin/topology.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/surface/net.hpp"
#include "tubula/surface/vessel/crossings.hpp"

namespace tubula {
namespace {

constexpr struct InflationParameters {
  float plug_voxels = 3;      ///< A hole of about this width is plugged.
  float least_depth = 0.3F;   ///< Of a piece without a centerline, in cells.
  float edge_margin = 0.08F;  ///< A vertex keeps this share of a cell's edge from its ends.
} kInflation;

using Site = WallField::Voxel;
using Sites = std::vector<Site>;

constexpr std::array<Site, 6> kFaceSteps{
    {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}}};

template <class Body>
void for_each_around(const Site& site, const Body& body) {
  for (int near = 0; near < 27; ++near) body(site + Site{near % 3 - 1, near / 3 % 3 - 1, near / 9 - 1});
}

class Inflation {
 public:
  Inflation(const Context& context, WallField& field) : field_(field), mask_(context, field.grid().size) {}

  const BitGrid& bits() const { return mask_.grid(); }

  /// Through every cell that it touches, from face to face.
  void plant(const TubeSegment& axis) {
    const Vec3 run = axis.end - axis.start;
    const Site last = (axis.end + Vec3{0.5, 0.5, 0.5}).as<int>();
    Site site = (axis.start + Vec3{0.5, 0.5, 0.5}).as<int>();
    for (add(site); site != last; add(site)) {
      int next = 0;
      double soonest = HUGE_VAL;
      for (int way = 0; way < 3; ++way) {
        if (site[way] == last[way]) continue;
        const double when = (site[way] + std::copysign(0.5, run[way]) - axis.start[way]) / run[way];
        if (when < soonest) next = way;
        soonest = std::min(soonest, when);
      }
      site[next] += last[next] > site[next] ? 1 : -1;
    }
  }

  void plant_loose_pieces() {
    for (const Site& corner : field_.corners()) {
      for (int cell = 0; cell < WallField::kBrickCells; ++cell) {
        const Site site = corner + WallField::within_brick(cell);
        if (field_.cell(site).distance > -kInflation.least_depth || has(site) || around(site) != 0) continue;
        add(site);
        grow();
      }
    }
  }

  /// Nearest to the graph's tubes first, so that two vessels meet halfway between their walls.
  void grow() {
    do {
      while (lowest_ < WallField::kRanks) {
        const Sites wave = std::exchange(waiting_.at(lowest_), {});
        if (wave.empty()) ++lowest_;
        for (const Site& site : wave) {
          if (has(site)) continue;
          if (closes_no_loop(site)) {
            add(site);
          } else {
            refused_.push_back(site);
          }
        }
      }
    } while (std::erase_if(refused_, [&](const Site& site) { return closes_no_loop(site) && add(site); }) >
             0);
  }

  /// Where growth met itself it has left a seam. One that starts at a small hole closes once that is plugged.
  void mend_seams() {
    Sites changed;
    for (const Sites& seam : seams()) {
      const Sites plug = plugged(seam);
      changed.insert(changed.end(), plug.begin(), plug.end());
      std::ranges::copy_if(seam, std::back_inserter(changed), [&](const Site& site) { return !has(site); });
    }
    for (const Site& site : changed) {
      for_each_around(site, [&](const Site& near) {
        WallField::Cell& cell = field_.cell(near);
        if (!cell.is_stored()) return;
        const bool is_wrong = has(near) != (cell.distance < 0);
        cell.distance = std::clamp(is_wrong ? (has(near) ? -1.0F : 1.0F) : cell.distance, -0.5F, 0.5F);
      });
    }
  }

 private:
  Index position(const Site& site) const {
    return (site.z * bits().slice_words + site.y * bits().row_words) * kWordBits + site.x;
  }
  bool has(const Site& site) const { return (bits().words[position(site) >> 6] >> (site.x & 63) & 1) != 0; }
  void toggle(const Site& site) { bits().words[position(site) >> 6] ^= Word{1} << (site.x & 63); }

  Neighbours around(const Site& site) const {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(bits().words);
    Neighbours set = 0;
    for (int row = 0; row < 9; ++row) {
      const Index first = position(site + Site{-1, row % 3 - 1, row / 3 - 1});
      set |= (static_cast<Neighbours>(bytes[first >> 3] | bytes[(first >> 3) + 1] << 8) >> (first & 7) & 7)
             << 3 * row;
    }
    return set & ~(1U << kCentreBit);
  }

  /// It may still fill a hole, or shut off a cavity.
  bool closes_no_loop(const Site& site) const {
    const Neighbours set = around(site);
    for (Neighbours piece = set & (~set + 1); piece != set;) {
      const Neighbours grown = dilated(piece) & set;
      if (grown == piece) return false;
      piece = grown;
    }
    return set != 0;
  }

  bool add(const Site& site) {
    if (has(site)) return true;
    toggle(site);
    for (const Site& step : kFaceSteps) {
      WallField::Cell& cell = field_.cell(site + step);
      if (cell.is_marked || cell.distance >= 0) continue;
      cell.is_marked = true;
      waiting_.at(cell.rank).push_back(site + step);
      lowest_ = std::min<int>(lowest_, cell.rank);
    }
    return true;
  }

  /// The pieces of the lumen that growth has refused, or left behind those. It marks just these.
  std::vector<Sites> seams() {
    for (const Site& corner : field_.corners())
      std::for_each_n(&field_.cell(corner), WallField::kBrickCells,
                      [](WallField::Cell& cell) { cell.is_marked = false; });
    std::vector<Sites> all;
    for (const Site& first : refused_) {
      Sites seam;
      const auto take = [&](const Site& site) {
        WallField::Cell& cell = field_.cell(site);
        if (cell.is_marked || cell.distance >= 0 || has(site) || around(site) == 0) return;
        cell.is_marked = true;
        seam.push_back(site);
      };
      take(first);
      for (std::size_t next = 0; next < seam.size();) for_each_around(Site(seam[next++]), take);
      if (!seam.empty()) all.push_back(std::move(seam));
    }
    return all;
  }

  /// Adds or removes those of `sites` that allow it, until none does.
  template <class Allows>
  void toggle_all(Sites sites, const Allows& allows) {
    const auto is_done = [&](const Site& site) {
      if (!allows(site)) return false;
      toggle(site);
      return true;
    };
    while (std::erase_if(sites, is_done) > 0) {
    }
  }

  /// A closing of the lumen around the seam, which is undone unless it heals it. Returns what it adds.
  Sites plugged(const Sites& seam) {
    const int layers = static_cast<int>(std::ceil(kInflation.plug_voxels * field_.voxel()));
    Sites near = seam;
    for (std::size_t next = 0, layer = 0; std::cmp_less(layer, layers); ++layer) {
      for (const std::size_t end = near.size(); next < end; ++next) {
        for_each_around(Site(near[next]), [&](const Site& site) {
          WallField::Cell& cell = field_.cell(site);
          if (cell.is_marked || has(site)) return;
          cell.is_marked = true;
          near.push_back(site);
        });
      }
    }
    for (const Site& site : near) field_.cell(site).is_marked = field_.cell(site).distance < 0;

    const auto those = [&](const auto& are_wanted) {
      Sites sites;
      std::ranges::copy_if(near, std::back_inserter(sites), are_wanted);
      return sites;
    };
    const auto borders = [&](const Site& site, bool lumen) {
      return has(site) != lumen &&
             std::ranges::any_of(kFaceSteps, [&](const Site& step) { return has(site + step) == lumen; });
    };
    const int thickness = (layers + 1) / 2;
    for (int layer = 0; layer < thickness; ++layer) {
      toggle_all(those([&](const Site& site) { return borders(site, true); }),
                 [&](const Site& site) { return closes_no_loop(site); });
    }
    if (!std::ranges::all_of(seam, [&](const Site& site) { return has(site); })) {
      toggle_all(near, [&](const Site& site) { return has(site); });
      return {};
    }
    const auto is_plug = [&](const Site& site) { return has(site) && field_.cell(site).distance >= 0; };
    for (int layer = 0; layer < thickness; ++layer) {
      toggle_all(those([&](const Site& site) { return is_plug(site) && borders(site, false); }),
                 [&](const Site& site) { return is_simple(around(site)); });
    }
    return those(is_plug);
  }

  WallField& field_;
  BitMask mask_;
  std::array<Sites, WallField::kRanks> waiting_;
  int lowest_ = WallField::kRanks;
  Sites refused_;
};

/// Drops the pieces that face inward.
void drop_cavities(Mesh& mesh) {
  DisjointSets pieces(mesh.vertices.size());
  for (const auto& [a, b, c] : mesh.triangles) {
    pieces.join(a, b);
    pieces.join(a, c);
  }
  std::vector<double> volumes(mesh.vertices.size());
  for (const auto& [a, b, c] : mesh.triangles) {
    const int piece = pieces.find(a);
    const auto corner = [&](int vertex) {
      return (mesh.vertices[vertex] - mesh.vertices[piece]).as<double>();
    };
    volumes[piece] += dot(corner(a), cross(corner(b), corner(c)));
  }
  std::erase_if(mesh.triangles,
                [&](const Triangle& triangle) { return volumes[pieces.find(triangle[0])] < 0; });
}

}  // namespace

Mesh inflate_lumen(const Context& context, WallField& field, bool with_loose_pieces) {
  Inflation lumen(context, field);
  for (const TubeSegment& axis : field.axes()) lumen.plant(axis);
  lumen.grow();
  if (with_loose_pieces) lumen.plant_loose_pieces();
  lumen.mend_seams();
  report_progress(context, "placing the wall", 1);

  const SurfaceNet net = surface_net(context, lumen.bits());
  Mesh mesh{.vertices = std::vector<Vec3f>(net.size()), .triangles = triangles_of(context, net, false)};
  for (Index vertex = 0; vertex < net.size(); ++vertex) {
    const VoxelFace& face = net.faces.data()[vertex];
    Vec3f outward;
    outward[face.axis] = face.outward;
    const float inner = field.cell((face.centre - outward / 2.0F).as<int>()).distance;
    const float outer = field.cell((face.centre + outward / 2.0F).as<int>()).distance;
    const float share = inner < 0 && outer >= 0 ? inner / (inner - outer) : 0.5F;
    mesh.vertices[vertex] =
        face.centre +
        outward * (std::clamp(share, kInflation.edge_margin, 1 - kInflation.edge_margin) - 0.5F);
  }
  drop_cavities(mesh);
  // Halfway along the cells' edges, no triangles cross.
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (const std::int32_t triangle : crossing_triangles(context, mesh)) {
      for (const std::int32_t vertex : mesh.triangles[triangle]) {
        const Vec3f centre = net.faces.data()[vertex].centre;
        has_moved |= std::exchange(mesh.vertices[vertex], centre) != centre;
      }
    }
  }
  return mesh;
}

}  // namespace tubula
