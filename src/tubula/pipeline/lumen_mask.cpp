#include "tubula/pipeline/chain.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

/// The voxels that the paths run through. Each connected piece of the network is an owner.
UnsetVector<OwnedVoxel> voxels_of(const Context& context, const Network& network) {
  DisjointSets pieces = network.pieces();
  std::vector<std::uint32_t> owners;
  for (const Path& path : network.paths) owners.push_back(pieces.find(path.nodes[0]));
  const std::vector<Index> starts = path_starts(network);
  const NodeEnds ends = network.ends_at_nodes();
  // Two to a sample, since samples can lie a little more than a voxel apart.
  UnsetVector<OwnedVoxel> voxels(2 * starts.back());
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];
    // A free end may lie against another piece, and is then left for the seam to take.
    const auto tip = [&](int side) {
      return ends[path.nodes[side]].size() == 1 ? std::min(2 * kTipSamples, path.size() - 1) : 0;
    };
    for (int k = 0; k < 2 * path.size(); ++k) {
      const int i = std::clamp(k, tip(0), 2 * path.size() - 2 - tip(1));
      const Vec3f place = (path.samples[i / 2].position + path.samples[(i + 1) / 2].position) / 2.0F;
      voxels[2 * starts[id] + k] = {nearest_voxel(network.geometry, place), owners[id]};
    }
  });
  return voxels;
}

/// From 0 to 1, how much noise would fray a threshold.
float noisiness(const Sample& sample, const VesselLimits& limits) {
  const float contrast = sample.lumen.peak - sample.lumen.background;
  return !(contrast > 0) ? 0 : ramp(limits.noise / contrast, 0.04F, 0.12F);
}

/// An image with no blur beyond its own voxels, as a simulator makes it, shows a vessel in just those that it
/// cuts into. They all count as lumen, and lie up to this far outside the wall.
float cut_voxel_margin(const Network& network, const BlurModel& model) {
  // Multiples of the least blur that an image can have. Scanners give 1.2 to 2.
  constexpr float kSharp = 1.07F;
  constexpr float kBlurred = 1.11F;
  return 0.45F * network.voxel() * ramp(model.blur() / network.blur, kBlurred, kSharp);
}

/// Growth leaves out those that are much wider than their parent.
std::vector<Stroke> sac_strokes(const Network& network) {
  std::vector<Stroke> strokes;
  for (const Sac& sac : network.sacs) {
    if (sac.confidence < Finding::kConfident) continue;
    const Vec3f centre = sac.centre.as<float>();
    const auto radius = static_cast<float>(sac.diameter / 2);
    strokes.push_back({centre, centre, radius, radius, 0});
    strokes.push_back({sac.base.as<float>(), centre, network.voxel(), network.voxel(), 0});
  }
  return strokes;
}

}  // namespace

UnsetVector<Stroke> vessel_strokes(const Context& context, const Network& network, const BlurModel& model,
                                   const VesselLimits& limits) {
  const float margin = limits.blood > 0 ? 0 : cut_voxel_margin(network, model);
  const std::vector<Index> starts = path_starts(network);
  // A path has one stroke fewer than it has samples.
  UnsetVector<Stroke> strokes(starts.back() - std::ssize(network.paths));
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];
    for (int i = 0; i + 1 < path.size(); ++i) {
      const Lumen lumen = (path.samples[i].lumen + path.samples[i + 1].lumen) * 0.5F;
      const float radius = model.true_radius(lumen.radius);
      // A wide lumen without a section of its own may be no tube at all.
      const bool is_tube = path.samples[i].trusted || radius < (path.samples[i].is_known_lumen() ? 1 : 1.5F) *
                                                                   Section::kUndimmedRadius * network.blur;
      const float noise = is_tube ? noisiness(path.samples[i], limits) : 0;
      // The fitted tube is nearer the truth than a threshold in noise, and where blur hides the section's
      // shape.
      const float doubt = std::max(
          noise, ramp(radius / std::min(model.blur(), network.voxel()), Section::kUndimmedRadius, 2));
      const float outer = radius + noise * margin;
      const float level = model.level_at(lumen, radius);
      // Amid gas, a round outline has no tissue beside it that so low a level would take in.
      const bool is_closed = level < 0 && path.samples[i].trusted && path.samples[i].section.is_round() &&
                             path.samples[i + 1].section.is_round();
      // A flat section's width says little about the stretch beyond it.
      const float widest =
          path.samples[i].trusted ? lumen.longest_ray : std::min(lumen.longest_ray, 1.5F * lumen.radius);
      strokes[starts[id] - id + i] = {
          .from = path.samples[i].position,
          .to = path.samples[i + 1].position,
          .core = is_tube ? std::lerp(radius / 2, outer, doubt) : 0,
          .reach = std::lerp(widest + model.blur(), outer, doubt),
          .level = is_closed ? std::max(level, limits.lowest_wall)
                             : limits.wall_level(level, lumen.peak, radius, path.samples[i].trusted),
          .ceiling = lumen.peak < limits.ceiling ? limits.ceiling : INFINITY};
    }
  });
  return strokes;
}

Image lumen_mask(const Scan& scan, Segmentation& found, const Network& network, const BlurModel& model) {
  const Context& context = scan.context();
  const UnsetVector<OwnedVoxel> centerlines = voxels_of(context, network);
  const auto with_centerlines = [&](Image mask) {
    UnsetVector<Index> offsets(centerlines.size());
    std::ranges::transform(centerlines, offsets.begin(), &OwnedVoxel::offset);
    set_voxels(context, mask, Buffer<Index>(context, offsets));
    return mask;
  };
  const auto in_region = [&](Image mask) {
    if (scan.region().is_whole()) return mask;
    intersect(context, mask, to_device(context, scan.region().on(mask.geometry())));
    return mask;
  };
  if (!found.limits) {
    const Image marks = allocate_image(context, network.geometry, PixelType::uint8, 1, Fill::zeros);
    return keep_marked_pieces(context, in_region(std::move(found.lumen)), with_centerlines(marks), 1);
  }
  Image greys = std::exchange(found.greys, {}).floats;
  // A vessel thinner than a voxel would come in crumbs.
  Image mask =
      with_centerlines(paint(context, greys, vessel_strokes(context, network, model, *found.limits)));
  paint(context, greys, sac_strokes(network), mask);
  std::exchange(found.grown, {}).add_to(context, greys, mask);
  greys = {};
  return separate_territories(context, in_region(mask), centerlines);
}

}  // namespace tubula
