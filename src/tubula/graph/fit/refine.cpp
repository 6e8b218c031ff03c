#include "tubula/graph/fit/fit.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/fit/node_placement.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct CenterlineFitParameters {
  float bandwidth_radii = 0.45F;          ///< Of the smoothing, since thick vessels cannot bend sharply,
  float min_bandwidth_voxels = 2.0F;      ///< and enough to remove the voxels' steps.
  float radius_bandwidth_share = 0.9F;    ///< Of that, for the radii.
  float min_narrowing = 0.1F;             ///< Of the radius. Noise makes shallower dips,
  float sure_narrowing = 0.2F;            ///< and one this deep is hardly smoothed.
  float min_mask_depth_voxels = 3;        ///< The distance transform is too coarse for thinner lumens.
  float half_weight_irregularity = 0.2F;  ///< A section this irregular counts half,
  float unmeasured_weight = 0.15F;        ///< and a sample without one this much.
} kFit;

/// The smoothing length for positions, in samples.
float position_bandwidth(const Path& path, float voxel) {
  return std::max(kFit.bandwidth_radii * path.median_radius() / voxel, kFit.min_bandwidth_voxels);
}

/// Whether the section found is of the vessel that the sample lies in.
bool is_plausible(const Sample& sample, float voxel, float blur) {
  const Section& section = sample.section;
  return section.radius > 0 && section.open == 0 && section.is_compact(blur) && section.is_elongated() &&
         distance(section.centre, sample.position) < section.radius * std::sqrt(section.flatness) + voxel / 2;
}

/// A cut through an organ can be an ellipse by chance, but hardly the cuts before and after it too.
void reject_isolated_ellipses(Path& path, float voxel) {
  std::vector<int> lone;
  for (int i = 0; i < path.size(); ++i) {
    const Sample& sample = path.samples[i];
    if (!sample.trusted || sample.section.flatness == 1) continue;
    const int reach = static_cast<int>(sample.section.radius / voxel);
    const auto first = path.samples.begin() + std::max(i - reach, 0);
    const auto end = path.samples.begin() + std::min(i + reach + 1, path.size());
    if (2 * std::count_if(first, end, std::mem_fn(&Sample::trusted)) < reach + 2) lone.push_back(i);
  }
  for (const int i : lone) path.samples[i].trusted = false;
}

/// Weights that keep smoothing from filling a narrowing in: 1, but more in and beside a dip of `smoothed`
/// that is too deep for noise. Empty if there is none.
std::vector<float> narrowing_weights(const std::vector<Lumen>& smoothed, float bandwidth, float voxel) {
  // Enough to bring the smoothing down to a sample.
  const float most_weight = std::max(24.0F, std::pow(bandwidth, 4.0F));
  const int count = static_cast<int>(smoothed.size());
  std::vector<float> widest_ahead(count);
  float widest = 0;
  for (int i = count - 1; i >= 0; --i) widest_ahead[i] = widest = std::max(widest, smoothed[i].radius);

  const int reach = static_cast<int>(2 * bandwidth);
  std::vector<float> weights;
  widest = 0;
  for (int i = 0; i < count; ++i) {
    widest = std::max(widest, smoothed[i].radius);
    const float rim = std::min(widest, widest_ahead[i]);
    // Noise is a share of a voxel, however thin the vessel.
    const float dip = (rim - smoothed[i].radius) / std::max(rim, 3 * voxel);
    if (!(dip > kFit.min_narrowing)) continue;
    weights.resize(count, 1);
    const float weight =
        std::lerp(1.0F, most_weight,
                  std::min((dip - kFit.min_narrowing) / (kFit.sure_narrowing - kFit.min_narrowing), 1.0F));
    for (int k = std::max(i - reach, 0); k < std::min(i + reach + 1, count); ++k)
      weights[k] = std::max(weights[k], weight);
  }
  return weights;
}

/// Where a wide lumen has no section of its own far and wide, as in a chamber or between neighbours as
/// bright, the mask tells its size.
void widen_to_mask(const Path& path, const Core& core, float voxel, std::vector<Lumen>& values) {
  const int begin = std::min(core.skipped[0], path.size() / 2);
  const int end = std::max(path.size() - core.skipped[1], begin + 1);
  const auto first = path.samples.begin();
  for (int i = 0; i < path.size(); ++i) {
    // Inside a junction, the depth is that of its widest branch.
    const int own = std::clamp(i, begin, end - 1);
    const float depth = std::min(path.samples[own].depth, path.samples[i].depth);
    if (depth < std::max(kFit.min_mask_depth_voxels * voxel, values[i].radius)) continue;
    const int reach = static_cast<int>(depth / voxel);
    if (std::none_of(first + std::max(own - reach, 0), first + std::min(own + reach + 1, path.size()),
                     std::mem_fn(&Sample::trusted)))
      values[i].radius = values[i].longest_ray = depth;
  }
}

/// Takes the lumen from trusted sections, straight across the gaps between them and level beyond them.
void fit_lumen(Path& path, const Core& core, float voxel) {
  const auto measured = [&](int i) {
    const Section& section = path.samples[i].section;
    return Lumen{section.radius,
                 section.longest_ray,
                 section.peak,
                 section.background,
                 std::max(1 - section.least_width / (2 * section.radius), 0.0F),
                 std::max(section.greatest_width / (2 * section.radius) - 1, 0.0F)};
  };
  std::vector<Lumen> values(path.size());
  int last = -1;
  for (int i = 0; i < path.size(); ++i) {
    if (!path.samples[i].trusted) continue;
    for (int gap = last + 1; gap <= i; ++gap) {
      const float share = static_cast<float>(gap - last) / static_cast<float>(i - last);
      values[gap] = last < 0 ? measured(i) : measured(last) * (1 - share) + measured(i) * share;
    }
    last = i;
  }
  for (int i = last + 1; i < path.size(); ++i) {
    const Sample& sample = path.samples[i];
    values[i] = last >= 0 ? measured(last)
                          : Lumen{sample.lumen.radius, sample.lumen.longest_ray, sample.section.peak,
                                  sample.section.background};
  }
  widen_to_mask(path, core, voxel, values);
  const float bandwidth = position_bandwidth(path, voxel) * kFit.radius_bandwidth_share;
  std::vector<Lumen> smoothed = smooth(values, std::vector<float>(values.size(), 1), bandwidth);
  // A short narrowing shows its depth only once it has been given some weight.
  for (int round = 0; round < 2; ++round) {
    const std::vector<float> weights = narrowing_weights(smoothed, bandwidth, voxel);
    if (weights.empty()) break;
    smoothed = smooth(values, weights, bandwidth);
  }
  // Smoothing overshoots at a step.
  const float least = std::ranges::min(values, {}, &Lumen::radius).radius / 2;
  for (int i = 0; i < path.size(); ++i) {
    path.samples[i].lumen = smoothed[i];
    path.samples[i].lumen.radius = std::max(smoothed[i].radius, least);
  }
}

void fit_core(Path& path, const Core& core, float voxel) {
  std::vector<Vec3f> targets;
  std::vector<float> weights;
  // A ring without a junction has no ends, so it is smoothed with half a turn to spare each way.
  const int period = path.size() - 1;
  const int spare = path.is_ring() && core.size(path) == path.size() ? period / 2 : 0;
  targets.reserve(path.size() + 2 * spare);
  weights.reserve(targets.capacity());
  for (int i = -spare; i < core.size(path) + spare; ++i) {
    const Sample& sample = path.samples[spare > 0 ? (i + period) % period : core.skipped[0] + i];
    const bool located = sample.locates_axis();
    const float irregularity = sample.section.irregularity / kFit.half_weight_irregularity;
    // Elsewhere the path keeps, loosely, to where it was.
    targets.push_back(located ? sample.section.centre : sample.position);
    weights.push_back(located ? 1 / (1 + irregularity * irregularity) : kFit.unmeasured_weight);
  }
  const std::vector<Vec3f> positions = smooth(targets, weights, position_bandwidth(path, voxel));
  for (int i = 0; i < core.size(path); ++i) path.samples[core.skipped[0] + i].position = positions[spare + i];
}

}  // namespace

void smooth_paths(const Context& context, Network& network) {
  const float voxel = network.voxel();
  for_each_path(context, network, [&](Index i) {
    Path& path = network.paths[i];
    resample(path, voxel);
    std::vector<Vec3f> targets;
    targets.reserve(path.size());
    for (const Sample& sample : path.samples) targets.push_back(sample.position);
    std::vector<float> weights(targets.size(), 1);
    constexpr float kPinned = 1e6F;
    weights.front() = weights.back() = kPinned;
    const std::vector<Vec3f> positions = smooth(targets, weights, position_bandwidth(path, voxel));
    for (int k = 0; k < path.size(); ++k) path.samples[k].position = positions[k];
    resample(path, voxel);
  });
}

void measure(const Context& context, const SectionImage& image, Network& network) {
  network.blur = image.blur;
  network.is_of_mask = image.is_mask;
  const std::vector<Index> starts = path_starts(network);
  const auto for_each_sample = [&](const auto& body) {
    for_each_path(context, network, [&](Index id) {
      for (int i = 0; i < network.paths[id].size(); ++i) body(network.paths[id], i, starts[id] + i);
    });
  };
  UnsetVector<Cut> cuts(starts.back());
  for_each_sample([&](const Path& path, int i, Index cut) {
    cuts[cut] = {path.samples[i].position, path.tangent(i), path.samples[i].lumen.radius};
  });
  const UnsetVector<Section> sections = measure_sections(context, image, cuts, Outlines::ellipses);
  const float voxel = network.voxel();
  for_each_sample([&](Path& path, int i, Index cut) {
    path.samples[i].section = sections[cut];
    path.samples[i].trusted = is_plausible(path.samples[i], voxel, image.blur);
  });
  if (!image.is_mask)
    for_each_path(context, network, [&](Index id) { reject_isolated_ellipses(network.paths[id], voxel); });
}

void fit_to_sections(const Context& context, Network& network) {
  std::vector<Core> cores = find_cores(context, network);
  const std::vector<int> trunks = detach_side_branches(context, network, cores);
  if (!trunks.empty()) cores = find_cores(context, network);
  const float voxel = network.voxel();
  for_each_path(context, network, [&](Index i) {
    Path& path = network.paths[i];
    for (const int side : {0, 1}) {
      for (int k = 0; k < std::min(cores[i].skipped[side], path.size()); ++k)
        path.from(side, k).trusted = false;
    }
    fit_lumen(path, cores[i], voxel);
    fit_core(path, cores[i], voxel);
  });
  place_nodes(context, network, cores);
  attach_side_branches(context, network, trunks);
}

}  // namespace tubula
