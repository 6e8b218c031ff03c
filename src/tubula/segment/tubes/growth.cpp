#include "tubula/segment/tubes/growth.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/regions/claims.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/section/section.hpp"
#include "tubula/segment/tubes/growth_backend.hpp"

namespace tubula {
namespace {

constexpr struct LumenGrowthParameters {
  std::uint32_t max_steps = 96;    ///< 20 to 40 radii. What goes further without a tube is no lumen.
  double voxels_per_radius = 2.5;  ///< Of the grid that a seed grows on.
} kGrowth;

void take_step_cpu(const Context& context, const GrowthStep& whole) {
  for_each_of_front(context, whole, [](const GrowthStep& step, Index item) {
    if (step.front.step == 0) return step.plant(item);
    const GrowthStep::Candidate at = step.candidate(item);
    step.advance(item, at, [&](int number) { return step.chord(at, number); });
  });
}

void describe_lumen_cpu(const Context& context, const GrowthStep& step, GrownVoxel* voxels) {
  CpuLoops{context}.for_each("", step.front.size, [&](Index item) { voxels[item] = step.describe(item); });
}

/// Leaves the distances from the nearest wall in `depths`, and lists their voxels in raster order.
UnsetVector<GrownVoxel> grow_on(const Context& context, const Image& floats, const Vec3f& origin,
                                std::span<const LumenSeed> seeds, Image& depths) {
  const Buffer<LumenSeed> planted(context,
                                  seeds.first(std::min<std::size_t>(seeds.size(), Front::kMostOwners)));
  const Geometry& grid = floats.geometry();
  GrowthStep step{read_grid<float>(floats), origin, grid.spacing.as<float>(), planted.data(),
                  depths.data<float>()};
  const Buffer<std::uint32_t> claims = advance_fronts(context, grid.voxel_count(), planted.size(), 7,
                                                      kGrowth.max_steps, [&](const Front& front) {
                                                        step.front = front;
                                                        TUBULA_DISPATCH(take_step, context, step);
                                                      });
  const Buffer<Index> offsets = list_set_voxels(context, depths);
  const Buffer<GrownVoxel> voxels(context, offsets.size());
  step.front = {.voxels = offsets.data(), .size = offsets.size(), .claims = claims.data()};
  TUBULA_DISPATCH(describe_lumen, context, step, voxels.data());
  return voxels.first<UnsetVector<GrownVoxel>>(context, voxels.size());
}

}  // namespace

/// The seeds that wait, by the octave of the grid that they will grow on.
class GrownLumen::Search {
 public:
  Search(const Context& context, Pyramid& image, const std::optional<LumenSeed>& undiluted)
      : context_(context), image_(image), whole_(image.at(0).geometry()), undiluted_(undiluted) {}

  void plant(const LumenSeed& seed) { waiting_[octave_of(seed.radius)].push_back(seed); }

  /// From the finest grid up, and then once more for what lies beyond the walls.
  std::vector<Layer> run() {
    std::vector<Layer> layers;
    while (!waiting_.empty()) {
      const auto next = waiting_.extract(waiting_.begin());
      layers.push_back(grow(next.key(), next.mapped()));
      if (!waiting_.empty()) continue;
      for (const LumenSeed& seed : std::exchange(beyond_walls_, {})) plant(seed);
      undiluted_.reset();
    }
    return layers;
  }

 private:
  /// The coarsest grid that has 2.5 voxels to the radius, but never the finest.
  int octave_of(float radius) const { return std::max(std::ilogb(radius / unit_), 1); }

  Layer grow(int octave, const std::vector<LumenSeed>& seeds) {
    const Image floats = image_.at(octave);
    Vec3f spacing = floats.geometry().spacing.as<float>();
    Layer layer{allocate_image(context_, floats.geometry(), PixelType::float32, 1, Fill::zeros),
                (spacing - whole_.spacing.as<float>()) / 2.0F};
    const UnsetVector<GrownVoxel> voxels = grow_on(context_, floats, layer.origin, seeds, layer.depths);
    if (whole_.dimension() == 2) spacing.z = 0;
    const float half_diagonal = norm(spacing) / 2;
    layer.balls.resize(voxels.size());
    UnsetVector<Index> centres(voxels.size());
    CpuLoops{context_, 4096}.for_each("", std::ssize(voxels), [&](Index i) {
      const auto& [centre, depth, level, seed] = voxels[i];
      const float reach = std::min(depth, 1.5F * half_diagonal) + half_diagonal;
      layer.balls[i] = {centre, centre, 0, reach, level, seeds[seed].ceiling};
      centres[i] = nearest_voxel(whole_, centre);
    });
    layer.centres = {context_, centres};

    for (const GrownVoxel& voxel : voxels) {
      if (undiluted_ && voxel.depth < half_diagonal && seeds[voxel.seed].radius >= undiluted_->radius)
        plant_beyond(voxel.centre, spacing * 2.0F, *undiluted_);
      if (octave_of(voxel.depth) <= octave) continue;
      LumenSeed wider = seeds[voxel.seed];
      wider.centre = voxel.centre;
      wider.radius = voxel.depth;
      plant(wider);
    }
    return layer;
  }

  void plant_beyond(const Vec3f& centre, const Vec3f& steps, LumenSeed seed) {
    for (int axis = 0; axis < 3; ++axis) {
      for (const float side : {-1.0F, 1.0F}) {
        seed.centre = centre;
        seed.centre[axis] += side * steps[axis];
        beyond_walls_.push_back(seed);
      }
    }
  }

  const Context& context_;
  Pyramid& image_;
  Geometry whole_;
  float unit_ = static_cast<float>(kGrowth.voxels_per_radius * whole_.finest_spacing());
  std::optional<LumenSeed> undiluted_;
  std::map<int, std::vector<LumenSeed>> waiting_;
  std::vector<LumenSeed> beyond_walls_;
};

GrownLumen::GrownLumen(const Context& context, Pyramid& image, const std::vector<LumenSeed>& seeds,
                       const std::optional<LumenSeed>& undiluted) {
  Search search(context, image, undiluted);
  for (const LumenSeed& seed : seeds) search.plant(seed);
  layers_ = search.run();
}

std::vector<float> GrownLumen::depths_at(const Context& context, const std::vector<Vec3f>& places) const {
  std::vector<float> deepest(places.size());
  std::vector<Vec3f> moved(places.size());
  for (const Layer& layer : layers_) {
    CpuLoops{context}.for_each("", std::ssize(places), [&](Index i) { moved[i] = places[i] - layer.origin; });
    const std::vector<float> depths = sample_values(context, {layer.depths}, moved);
    CpuLoops{context}.for_each("", std::ssize(places),
                               [&](Index i) { deepest[i] = std::max(deepest[i], depths[i]); });
  }
  return deepest;
}

void GrownLumen::add_to(const Context& context, const Image& greys, Image& mask) const {
  std::vector<Stroke> lacking;
  for (const Layer& layer : layers_) {
    const std::vector<std::uint8_t> is_set = read_voxels(context, mask, layer.centres);
    for (std::size_t i = 0; i < is_set.size(); ++i) {
      if (is_set[i] == 0) lacking.push_back(layer.balls[i]);
    }
  }
  paint(context, greys, lacking, mask);
}

}  // namespace tubula
