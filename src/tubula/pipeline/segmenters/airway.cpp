#include <algorithm>
#include <utility>

#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"
#include "tubula/render/overview/overview.hpp"
#include "tubula/segment/airway/airways.hpp"

namespace tubula {
namespace {

constexpr struct AirwayGraphParameters {
  double margin_mm = 10;   ///< Around the lumen's box, for rays and smoothing.
  float max_spur_mm = 15;  ///< Thinning leaves none longer in a trachea.
  double thickest_slice_mm = 2.6;
} kAirwayGraph;

/// The voxels as a host mask of their bounding box, with room around it where the scan has that.
Image boxed_mask(const std::vector<Index3>& voxels, Geometry geometry) {
  Index3 first;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(voxels, {}, [&](const Index3& voxel) { return voxel[axis]; });
    const auto margin = static_cast<Index>(kAirwayGraph.margin_mm / geometry.spacing[axis]) + 2;
    first[axis] = std::max<Index>(low[axis] - margin, 0);
    geometry.size[axis] = std::min(high[axis] + margin + 1, geometry.size[axis]) - first[axis];
  }
  geometry.origin = geometry.index_to_world(first.as<double>());
  Image mask(geometry, PixelType::uint8);
  const auto grid = write_grid<std::uint8_t>(mask);
  for (const Index3& voxel : voxels) grid(voxel.x - first.x, voxel.y - first.y, voxel.z - first.z) = 1;
  return mask;
}

/// Airways form no loops, but two side by side may touch. Each loop loses its thinnest path.
void reduce_to_tree(const Context& context, Network& network) {
  std::vector<float> widths(network.paths.size());
  std::ranges::transform(network.paths, widths.begin(), &Path::median_radius);
  network.remove(context, narrowest_of_loops(network, widths));
}

/// Thinning leaves spurs in a lumen that is flat or lined with mucus. They end where no followed path does.
void drop_spurs(const Context& context, Network& network, const std::vector<Vec3>& tips) {
  const Geometry& geometry = network.geometry;
  const auto ends = network.ends_at_nodes();
  std::vector<bool> spurs;
  for (const Path& path : network.paths) {
    const int side = ends[path.nodes[0]].size() == 1 ? 0 : 1;
    const Sample& end = path.from(side);
    const Vec3 place = geometry.index_to_world(end.position.as<double>() / geometry.spacing);
    const double near = 2 * end.lumen.radius + 2 * geometry.coarsest_spacing();
    spurs.push_back(ends[path.nodes[side]].size() == 1 && ends[path.nodes[1 - side]].size() > 2 &&
                    path.length() < kAirwayGraph.max_spur_mm &&
                    std::ranges::none_of(tips, [&](const Vec3& tip) { return distance(tip, place) < near; }));
  }
  network.remove(context, spurs);
}

}  // namespace

void warn_of_thick_slices(const Scan& scan) {
  const double thickness = scan.image().geometry().coarsest_spacing();
  if (thickness <= kAirwayGraph.thickest_slice_mm) return;
  scan.warn(
      fmt::format("slices {:.3g} mm apart hide the small airways and vessels, so the measures cannot be "
                  "compared with those of thin slices",
                  thickness));
}

void describe_airways(Scan& scan, Analysis& analysis) {
  const Context& context = scan.context();
  Graph& graph = analysis.graph;
  graph.anatomy = Anatomy::airway;
  const bool dark = std::exchange(scan.settings().dark, false);
  const Image values = to_host(context, scan.read());
  scan.settings().dark = dark;
  if (const std::optional<double> blur = measure_walls(context, values, graph)) analysis.blur = *blur;
  end_stage(context, "walls");
  graph.roots = scan.settings().roots;
  for (std::string& warning : name_bronchi(context, graph)) scan.warn(std::move(warning));
  analysis.views = projection_views(context, darkest_around(context, values, graph), graph);
}

Segmentation segment_airways(Scan& scan) {
  const Context& context = scan.context();
  AnalyzeOptions& settings = scan.settings();
  if (settings.low_contrast && *settings.low_contrast < 1)
    throw usage_error("<low_contrast> must be at least 1 HU with <preset=airway>; try 50 to 150");
  // Its segmenter takes Hounsfield units as they are.
  settings.dark = false;
  Image floats = scan.read();
  const Geometry grid = floats.geometry();
  const Airways airways =
      find_airways(context, std::move(floats),
                   {.seeds = settings.seeds,
                    .within = scan.region().is_whole() ? Image() : to_device(context, scan.region().on(grid)),
                    .smooth = settings.denoise,
                    .min_wall_contrast = settings.low_contrast});
  end_stage(context, "segmenting");
  for (const std::string& warning : airways.warnings) scan.warn(warning);
  warn_of_thick_slices(scan);
  settings.seeds = airways.seeds;
  const bool finds_roots = settings.roots.empty();
  if (finds_roots) settings.roots = airways.roots;
  settings.dark = true;
  settings.denoise = airways.smoothed;
  settings.low_contrast = airways.min_wall_contrast;

  Segmentation found{.lumen = to_device(context, boxed_mask(airways.voxels, grid)), .is_seeded = true};
  // A wall thinner than the blur has no level of its own to take the half of.
  found.greys = prepare_mask_sections(context, to_float(context, found.lumen));
  found.blur = found.greys.blur;
  drop_spurs(context, found.centerlines.emplace(skeleton_of(context, without_cavities(context, found.lumen))),
             airways.tips);
  found.prune = reduce_to_tree;
  found.name = [&scan, finds_roots](Analysis& analysis) {
    describe_airways(scan, analysis);
    if (finds_roots) scan.settings().roots = analysis.graph.roots;
  };
  return found;
}

}  // namespace tubula
