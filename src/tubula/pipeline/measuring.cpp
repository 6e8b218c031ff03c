#include "tubula/pipeline/chain.hpp"

#include <fmt/format.h>

#include "tubula/anatomy/liver/liver.hpp"
#include "tubula/anatomy/lung/lung.hpp"
#include "tubula/compute/tasks.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/graph/measure/image_record.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/pipeline/anatomy/retina.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula {
namespace {

constexpr std::string_view kRootWarningStart = "the root at ";

bool is_inside(const Geometry& geometry, const Vec3& point) {
  const Vec3 index = geometry.world_to_index(point);
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    if (index[axis] < -0.5 || index[axis] > static_cast<double>(geometry.size[axis]) - 0.5) return false;
  }
  return true;
}

}  // namespace

void add_measures(const Context& context, Analysis& analysis, const std::vector<Vec3>& roots) {
  // The mask must lie where the graph does, which differs for a slice that is not axial.
  std::vector<std::string> given_already;
  const Image mask = placed_for_measuring(analysis.mask, given_already);
  Graph& graph = analysis.graph;
  graph.roots = roots;
  if (has_grid(mask)) {
    ImageRecord record = record_of(context, mask, analysis.examined);
    if (mask.empty() && graph.image) record.mask_voxels = graph.image->mask_voxels;
    graph.image = record;
  }
  check_consistent(graph);
  round_as_stored(context, graph);
  const auto measure = [&] {
    analysis.measures = measure_graph(context, graph, {.examined = analysis.examined});
    analysis.territories = {};
    if (analysis.organ.empty() || graph.dimension == 2) return;
    if (graph.anatomy == Anatomy::lung)
      analysis.measures.lung = measure_lungs(context, graph, analysis.organ);
    if (graph.anatomy == Anatomy::liver)
      analysis.territories = find_territories(context, graph, analysis.organ, analysis.measures);
  };
  const auto draw = [&] {
    if (analysis.overview.empty()) analysis.overview = draw_overview(context, analysis.views, graph);
  };
  run_together(context, {measure, draw});
  end_stage(context, "measures");
  if (analysis.settings) analysis.settings->roots = roots;
  warn_of_retina(analysis);
  std::erase_if(analysis.warnings,
                [](const std::string& earlier) { return earlier.starts_with(kRootWarningStart); });
  for (const Vec3& root : roots) {
    if (!has_grid(mask) || is_inside(mask.geometry(), root)) continue;
    const std::string depth = analysis.graph.dimension == 3 ? fmt::format(",{:g}", root.z) : "";
    analysis.warnings.push_back(fmt::format(
        "{}{:g},{:g}{} is outside the image, so the vessel nearest to it was taken; check "
        "that it is in {}",
        kRootWarningStart, root.x, root.y, depth, analysis.graph.units == Units::mm ? "mm (LPS)" : "pixels"));
  }
}

}  // namespace tubula
