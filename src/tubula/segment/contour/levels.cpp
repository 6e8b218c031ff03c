#include "tubula/segment/contour/levels.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/voxel_list.hpp"

namespace tubula {
namespace {

constexpr struct GreyLevelParameters {
  double nearby_voxels = 12;         ///< A faint vessel shows its surroundings within this.
  double margin_voxels = 12;         ///< Levels are measured this far past the last ring.
  double ring_growth = 1.3;          ///< From one ring to the next.
  float clear_deviations = 3;        ///< A greater contrast is no noise,
  float plateau_ratio = 1.2F;        ///< and is final once it grows by less.
  double max_vessel_ring_mm = 50;    ///< The last ring is nearly twice as wide as the region.
  double shell_gap_voxels = 3.5;     ///< Clear of the blurred rim.
  float min_contrast_share = 0.35F;  ///< With less of the old contrast, the shell is still inside.
} kGreyLevel;

/// Voxels of one window, to be read in one go.
class Probes {
 public:
  explicit Probes(const ContourWindow& window) : grid_{nullptr, window.box.size()} {}

  /// Leaves out a voxel that the window lacks.
  bool add(const Index3& voxel) {
    if (!grid_.contains(voxel.x, voxel.y, voxel.z)) return false;
    offsets_.push_back(grid_.offset(voxel.x, voxel.y, voxel.z));
    return true;
  }
  std::size_t size() const { return offsets_.size(); }
  Index3 voxel(std::size_t probe) const { return grid_.voxel(offsets_[probe]); }
  std::vector<float> read(const Context& context, const Image& floats) const {
    return offsets_.empty() ? std::vector<float>()
                            : gather(context, floats, Buffer<Index>(context, offsets_));
  }

 private:
  Grid<const float> grid_;
  std::vector<Index> offsets_;
};

/// Evenly spread points of a circle, or a sphere, or with `filled` of its inside.
Probes round_probes(const ContourWindow& window, const Index3& seed, double radius, bool filled, int count) {
  const Geometry& geometry = window.grey.geometry();
  const int dimension = geometry.dimension();
  Probes probes(window);
  for (int i = 0; i < count; ++i) {
    const double angle = 2 * std::numbers::pi * std::numbers::phi * i;
    const double z = dimension == 2 ? 0 : (2 * i + 1.0) / count - 1;
    const double across = std::sqrt(1 - z * z);
    const double share = filled ? std::pow(std::fmod(i * std::numbers::sqrt2, 1), 1.0 / dimension) : 1;
    const Vec3 step = Vec3{across * std::cos(angle), across * std::sin(angle), z} *
                      (share * radius * geometry.finest_spacing()) / geometry.spacing;
    probes.add(seed - window.box.begin +
               Index3{std::lround(step.x), std::lround(step.y), std::lround(step.z)});
  }
  return probes;
}

/// From the differences between voxels a little apart, which edges hardly disturb.
float noise_near(const Context& context, const ContourWindow& window, const Index3& seed) {
  constexpr int kCount = 1024;
  const Index3 lag = reach_of(window.grey.geometry(), 3);
  const Probes places = round_probes(window, seed, 24, true, kCount);
  Probes pairs(window);
  for (std::size_t i = 0; i < places.size(); ++i) {
    Index3 other = places.voxel(i);
    const int axis = static_cast<int>(i) % window.grey.geometry().dimension();
    other[axis] += lag[axis];
    if (pairs.add(other)) pairs.add(places.voxel(i));
  }
  const std::vector<float> values = pairs.read(context, window.grey);
  std::vector<float> differences;
  for (std::size_t i = 0; i < values.size(); i += 2)
    differences.push_back(std::abs(values[i] - values[i + 1]));
  // The lower quartile of the absolute difference of two standard normal values.
  return quantile(differences, 0.25) / 0.4506F;
}

}  // namespace

SeedSurvey survey_seed(const Context& context, const Image& host_image, const Index3& seed) {
  const auto box_of = [&](double radius) {
    const Index3 reach = reach_of(host_image.geometry(), radius);
    return VoxelBox{seed - reach, seed + reach + Index3{1, 1, 1}};
  };
  double room = 32;
  ContourWindow window = open_window(context, host_image, box_of(room));
  const auto read = [&](const Probes& probes) { return probes.read(context, window.grey); };
  const float inside = quantile(read(round_probes(window, seed, 1.5, true, 32)), 0.5);
  GreyLevels levels{inside, inside, noise_near(context, window, seed)};
  GreyLevels nearby = levels;
  double radius = 3;
  for (;; radius *= kGreyLevel.ring_growth) {
    if (radius > room) window = open_window(context, host_image, box_of(room *= 2));
    const std::vector<float> ring = read(round_probes(window, seed, radius, false, 128));
    if (ring.empty()) break;
    const float outside = quantile(ring, 0.5);
    const float so_far = std::abs(levels.contrast());
    const bool is_clear = so_far > kGreyLevel.clear_deviations * levels.noise + 1e-4F * std::abs(inside);
    if (is_clear && std::abs(inside - outside) < kGreyLevel.plateau_ratio * so_far) break;
    if (std::abs(inside - outside) > so_far) levels.outside = outside;
    if (radius < kGreyLevel.nearby_voxels) nearby = levels;
  }
  SeedSurvey survey{window, {levels, box_of(radius + kGreyLevel.margin_voxels)}};
  const Geometry& geometry = host_image.geometry();
  const bool is_organ =
      geometry.units == Units::mm && radius * geometry.finest_spacing() > kGreyLevel.max_vessel_ring_mm;
  if (is_organ && radius > 2 * kGreyLevel.nearby_voxels && std::abs(nearby.contrast()) > levels.noise)
    survey.faint = {nearby, box_of(kGreyLevel.nearby_voxels + kGreyLevel.margin_voxels)};
  return survey;
}

GreyLevels measure_levels(const Context& context, const ContourFront& front, const VoxelBox& vicinity,
                          const GreyLevels& old) {
  constexpr Index kMostProbes = 16384;
  const ContourWindow& window = front.window();
  const Geometry& geometry = window.grey.geometry();
  const VoxelBox near{vicinity.begin - window.box.begin, vicinity.end - window.box.begin};
  const Grid<const float> tile{nullptr, contour_tile(geometry.dimension())};
  std::vector<Index3> tiles = front.occupied_tiles();
  std::erase_if(tiles, [&](const Index3& corner) {
    return !VoxelBox{near.begin - tile.size, near.end}.contains(corner);
  });
  const Index count = std::ssize(tiles) * tile.count();
  Probes candidates(window);
  // An odd stride comes to every place of a tile.
  for (Index i = 0; i < count; i += count / kMostProbes | 1)
    candidates.add(tiles[i / tile.count()] + tile.voxel(i % tile.count()));

  const Index3 gap = reach_of(geometry, kGreyLevel.shell_gap_voxels);
  const std::vector<float> field = candidates.read(context, front.field());
  Probes region(window);
  Probes pairs(window);
  for (std::size_t i = 0; i < field.size(); ++i) {
    const Index3 voxel = candidates.voxel(i);
    if (field[i] <= 0.5F || !near.contains(voxel)) continue;
    region.add(voxel);
    for (int side = 0; side < 2 * geometry.dimension(); ++side) {
      Index3 step;
      step[side / 2] = side % 2 == 0 ? gap[side / 2] : -gap[side / 2];
      if (pairs.add(voxel + step * 2)) pairs.add(voxel + step);
    }
  }
  // The farther probe of a pair counts if neither is in the region, which keeps it off the blurred rim.
  const std::vector<float> pair_field = pairs.read(context, front.field());
  Probes shell(window);
  for (std::size_t i = 0; i < pair_field.size(); i += 2) {
    if (std::max(pair_field[i], pair_field[i + 1]) <= 0.5F) shell.add(pairs.voxel(i));
  }
  if (shell.size() == 0) return old;

  const GreyLevels levels{quantile(region.read(context, window.grey), 0.5),
                          quantile(shell.read(context, window.grey), 0.5), old.noise};
  // While a wide region is still being filled, the shell lies within it and shows no contrast.
  return levels.contrast() / old.contrast() > kGreyLevel.min_contrast_share ? levels : old;
}

}  // namespace tubula
