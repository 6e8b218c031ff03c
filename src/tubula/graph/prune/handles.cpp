#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct HandleParameters {
  float min_radius_mm = 4;    ///< True loops, as in the circle of Willis, join narrower vessels.
  float rough_ratio = 1.4F;   ///< How much wider than a handle its lumen is, in a threshold
  float given_ratio = 3.5F;   ///< and in a given mask, where only threads are handles.
  float beside_radii = 1.6F;  ///< From the axis. A handle stays this near.
} kHandle;

/// For each place, the radius of the widest lumen that it lies in or beside.
class WideLumens {
 public:
  WideLumens(const Context& context, const Network& network, float least) {
    const Geometry& grid = network.geometry;
    cells_.spacing = Vec3{1, 1, 1} * (0.75 * least);
    cells_.size = (grid.size.as<double>() * grid.spacing / cells_.spacing).as<Index>() + Index3{1, 1, 1};
    std::vector<const Sample*> balls;
    for (const Path& path : network.paths) {
      const Sample* last = nullptr;
      for (const Sample& sample : path.samples) {
        const float radius = sample.lumen.radius;
        if (radius < least || (last != nullptr && distance(last->position, sample.position) < radius / 2))
          continue;
        last = &sample;
        balls.push_back(last);
      }
    }
    if (balls.empty()) return;
    radii_.resize(cells_.voxel_count());
    const Index layer = cells_.size.x * cells_.size.y;
    parallel_for(context, cells_.size.z, 2, [&](Index begin, Index end) {
      std::fill_n(&radii_[begin * layer], (end - begin) * layer, 0.0F);
      for (const Sample* ball : balls) enter(ball->position, ball->lumen.radius, begin, end);
    });
  }

  bool empty() const { return radii_.empty(); }
  float at(const Vec3f& place) const { return radii_[nearest_voxel(cells_, place)]; }

 private:
  /// In the layers of cells from `begin` up to `end`.
  void enter(const Vec3f& centre, float radius, Index begin, Index end) {
    const Grid<float> grid{radii_.data(), cells_.size};
    const auto side = static_cast<float>(cells_.spacing.x);
    const float reach = kHandle.beside_radii * radius + side / 2;
    if (centre.z + reach < side * static_cast<float>(begin) ||
        centre.z - reach > side * static_cast<float>(end))
      return;
    const Index3 first = grid.voxel(nearest_voxel(cells_, centre - Vec3f{reach, reach, reach}));
    const Index3 last = grid.voxel(nearest_voxel(cells_, centre + Vec3f{reach, reach, reach}));
    for (Index z = std::max(first.z, begin); z < std::min(last.z + 1, end); ++z) {
      for (Index y = first.y; y <= last.y; ++y) {
        for (Index x = first.x; x <= last.x; ++x) {
          if (distance(Index3{x, y, z}.as<float>() * side, centre) < reach)
            grid(x, y, z) = std::max(grid(x, y, z), radius);
        }
      }
    }
  }

  Geometry cells_;
  UnsetVector<float> radii_;
};

}  // namespace

bool open_handles(const Context& context, Network& network, Walls walls) {
  const bool is_rough = walls == Walls::rough;
  const float much_wider = is_rough ? kHandle.rough_ratio : kHandle.given_ratio;
  if (network.geometry.dimension() == 2) return false;
  const WideLumens wide(
      context, network,
      is_rough ? std::max(kHandle.min_radius_mm, 3 * network.voxel()) : 5 * network.voxel());
  if (wide.empty()) return false;
  std::vector<const Sample*> necks(network.paths.size());
  std::vector<float> widths(necks.size());
  for_each_path(context, network, [&](Index id) {
    necks[id] = &*std::ranges::min_element(network.paths[id].samples, {},
                                           [](const Sample& sample) { return sample.lumen.radius; });
    widths[id] = necks[id]->lumen.radius;
  });
  const auto is_beside = [&](const Sample& sample) { return wide.at(sample.position) > 0; };
  std::vector<bool> closing = narrowest_of_loops(network, widths);
  for (std::size_t id = 0; id < closing.size(); ++id) {
    closing[id] = closing[id] && wide.at(necks[id]->position) > much_wider * widths[id] &&
                  std::ranges::all_of(network.paths[id].samples, is_beside);
  }
  return network.remove(context, closing);
}

}  // namespace tubula
