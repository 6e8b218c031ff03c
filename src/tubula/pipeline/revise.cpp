#include "tubula/pipeline/revise.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/graph_checks.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/pipeline/results/results.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula {
namespace {

/// Black, and with room for the graph.
Projections blank_projections(const Graph& graph) {
  constexpr double kVoxels = 256;
  constexpr double kMargin = 16;
  Vec3 low = graph.branches.empty() ? Vec3{} : graph.branches[0].points[0];
  Vec3 high = low;
  for (const Branch& branch : graph.branches) {
    for (const Vec3& point : branch.points) {
      for (int axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], point[axis]);
        high[axis] = std::max(high[axis], point[axis]);
      }
    }
  }
  const Vec3 extent = high - low;
  const double side = std::max({extent.x, extent.y, extent.z, kVoxels * kStoredPrecision}) / kVoxels;
  Geometry grid{.size = {1, 1, 1}, .spacing = {side, side, side}, .units = graph.units};
  for (int axis = 0; axis < graph.dimension; ++axis) {
    grid.size[axis] = std::lround(extent[axis] / side + 2 * kMargin);
    grid.origin[axis] = low[axis] - kMargin * side;
  }
  const auto black = [](Index width, Index height) {
    return Projection{width, height, std::vector<float>(width * height)};
  };
  const auto [x, y, z] = grid.size;
  return {grid, {black(y, z), black(x, z), black(x, y)}};
}

Image placed_mask(const Analysis& analysis) {
  std::vector<std::string> given_already;
  return placed_for_measuring(analysis.mask, given_already);
}

}  // namespace

Analysis measure_again(const Context& context, Analysis analysis, const std::vector<Vec3>& roots) {
  if (const auto& image = analysis.graph.image) {
    analysis.examined = image->examined;
    if (analysis.mask.empty()) analysis.mask = Image(image->grid, PixelType::uint8, 1, Device::cpu, nullptr);
  }
  if (analysis.views.empty()) {
    check_consistent(analysis.graph);
    // The scan is not at hand, so the mask is what lies behind the centerlines.
    const Projections projections = analysis.mask.empty()
                                        ? blank_projections(analysis.graph)
                                        : project(context, to_canonical(context, placed_mask(analysis)));
    analysis.views = projection_views(context, projections, analysis.graph);
  }
  add_measures(context, analysis, roots.empty() ? std::vector(analysis.graph.roots) : roots);
  analysis.device = context.device();
  return analysis;
}

Analysis remeasure(const Context& context, const std::filesystem::path& path,
                   const std::vector<Vec3>& roots) {
  return measure_again(context, read_result(path), roots);
}

Analysis edit(const Context& context, const Analysis& analysis, const Edits& edits) {
  const Graph& before = analysis.graph;
  Analysis result{.graph = edit_graph(context, before, edits),
                  .mask = analysis.mask,
                  .blur = analysis.blur,
                  .examined = analysis.examined,
                  .warnings = analysis.warnings,
                  .organ = analysis.organ};
  const Graph& after = result.graph;
  if (!analysis.mask.empty()) {
    result.mask = edited_mask(context, to_host(context, placed_mask(analysis)), before, after)
                      .with_geometry(analysis.mask.geometry());
  } else if (before.image && before.image->mask_voxels && after.image && !after.image->mask_voxels) {
    result.warnings.emplace_back(
        "the density is left empty, as there is no mask to correct; to keep it, edit the graph in its result "
        "folder");
  }
  if (edits.deletions.empty() && edits.joins.empty() && edits.splits.empty() && edits.path.empty() &&
      edits.subtree.empty()) {
    result.overview = analysis.overview;
    result.views = analysis.views;
  }
  return measure_again(context, std::move(result), {});
}

}  // namespace tubula
