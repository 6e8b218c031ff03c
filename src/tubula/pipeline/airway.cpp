#include "tubula/pipeline/airway.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/orient.hpp"
#include "tubula/graph/simplify.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/region.hpp"
#include "tubula/pipeline/selection.hpp"
#include "tubula/segment/airways.hpp"

namespace tubula {
namespace {

void refuse_vessel_options(const AnalyzeOptions& options) {
  for (const auto& [given, flag] : {std::pair(!options.sigmas.empty(), "--sigmas"),
                                    std::pair(options.high_contrast.has_value(), "--high-contrast"),
                                    std::pair(options.floor.has_value(), "--floor"),
                                    std::pair(options.ceiling.has_value(), "--ceiling")}) {
    if (!given) continue;
    throw Error(ErrorKind::usage,
                fmt::format("{} does not apply to --preset airway; leave it out, and use --low-contrast to "
                            "follow fainter or only clearer walls",
                            flag));
  }
  if (options.low_contrast && *options.low_contrast < 1) {
    throw Error(ErrorKind::usage, "--low-contrast must be at least 1 HU with --preset airway; try 50 to 150");
  }
}

/// The voxels as a host mask of their bounding box, with room around it where the scan has that.
Image boxed_mask(const std::vector<Index3>& voxels, Geometry geometry) {
  constexpr double kMargin = 10;
  Index3 first;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(voxels, {}, [&](const Index3& voxel) { return voxel[axis]; });
    const auto margin = static_cast<Index>(kMargin / geometry.spacing[axis]) + 2;
    first[axis] = std::max<Index>(low[axis] - margin, 0);
    geometry.size[axis] = std::min(high[axis] + margin + 1, geometry.size[axis]) - first[axis];
  }
  geometry.origin = geometry.index_to_world(first.as<double>());
  Image mask(geometry, PixelType::uint8);
  const auto grid = write_grid<std::uint8_t>(mask);
  for (const Index3& voxel : voxels) grid(voxel.x - first.x, voxel.y - first.y, voxel.z - first.z) = 1;
  return mask;
}

/// The voxels of the canonical grid as a host mask on the grid that the scan was stored in.
Image stored_mask(const std::vector<Index3>& voxels, const Geometry& canonical, const Geometry& stored) {
  Image mask(stored, PixelType::uint8);
  const auto grid = write_grid<std::uint8_t>(mask);
  for (const Index3& voxel : voxels) {
    const Vec3 index = stored.world_to_index(canonical.index_to_world(voxel.as<double>()));
    grid(std::lround(index.x), std::lround(index.y), std::lround(index.z)) = 1;
  }
  return mask;
}

/// Airways form no loops, but the voxels of two that run side by side may touch. Each loop loses its thinnest
/// path.
void open_loops(Network& network) {
  std::vector<std::pair<float, int>> by_width;
  for (const Path& path : network.paths) by_width.emplace_back(-path.median_radius(), by_width.size());
  std::ranges::sort(by_width);
  DisjointSets pieces(network.node_count);
  std::vector<bool> closing(network.paths.size());
  for (const auto& [width, path] : by_width) {
    const auto [a, b] = network.paths[path].nodes;
    closing[path] = pieces.find(a) == pieces.find(b);
    pieces.join(a, b);
  }
  network.remove(closing);
}

/// Thinning leaves spurs in a lumen that is flat or lined with mucus. They end where no followed path does.
void drop_spurs(Network& network, const std::vector<Vec3>& tips) {
  constexpr float kLongestSpur = 15;
  const Geometry& geometry = network.geometry;
  const auto ends = network.ends_at_nodes();
  std::vector<bool> spurs;
  for (const Path& path : network.paths) {
    const int side = ends[path.nodes[0]].size() == 1 ? 0 : 1;
    const Sample& end = path.from(side);
    const Vec3 place = geometry.index_to_world(end.position.as<double>() / geometry.spacing);
    const double near = 2 * end.lumen.radius + 2 * geometry.coarsest_spacing();
    spurs.push_back(ends[path.nodes[side]].size() == 1 && ends[path.nodes[1 - side]].size() > 2 &&
                    path.length() < kLongestSpur &&
                    std::ranges::none_of(tips, [&](const Vec3& tip) { return distance(tip, place) < near; }));
  }
  network.remove(spurs);
}

Analysis scan_to_tree(const Context& context, const Image& image, const AnalyzeOptions& options) {
  const Airways airways =
      find_airways(context, to_float(context, to_canonical(context, image)),
                   {.seeds = options.seeds,
                    .within = options.within.empty() ? Image() : to_canonical(context, options.within),
                    .smooth = options.denoise,
                    .faintest_wall = options.low_contrast});
  end_stage(context, "segmenting");

  const Geometry canonical = canonical_geometry(image.geometry());
  Analysis analysis{.mask = stored_mask(airways.voxels, canonical, image.geometry()),
                    .warnings = airways.warnings};
  analysis.examined = Region(context, options.within, image.geometry(), image.geometry()).size();
  AnalyzeOptions& settings = analysis.settings.emplace(options);
  settings.seeds = airways.seeds;
  settings.dark = true;
  settings.denoise = airways.smoothed;
  settings.low_contrast = airways.faintest_wall;

  const Image mask = to_device(context, boxed_mask(airways.voxels, canonical));
  Network network = skeleton_of(context, mask);
  drop_spurs(network, airways.tips);
  Projections projections;
  const SectionImage sections = prepare(context, mask, false, projections);
  fit(context, sections, network, [&] {
    do {
      open_loops(network);
    } while (simplify(network));
  });
  report(context, network, BlurModel(3, sections.blur), projections, analysis);
  return analysis;
}

}  // namespace

Analysis analyze_airway(const Context& context, const Image& image, const AnalyzeOptions& options) {
  refuse_vessel_options(options);
  check_within(options.within, image.geometry());
  check_seeds(options.seeds, image.geometry());
  return within_memory(context, image, [&](const Context& holder, const Image& reachable) {
    return scan_to_tree(holder, reachable, options);
  });
}

}  // namespace tubula
