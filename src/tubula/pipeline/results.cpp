#include "tubula/pipeline/results.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tubula/core/version.hpp"
#include "tubula/io/graph_export.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/graph_text.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/image_writer.hpp"

namespace tubula {
namespace {

using Json = nlohmann::ordered_json;

Json number_or_null(const std::optional<double>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
Json per_axis(const Vector3<T>& values, int dimension) {
  return dimension == 2 ? Json{values.x, values.y} : Json{values.x, values.y, values.z};
}

Json describe(const AnalyzeOptions& settings) {
  return {{"preset", name(settings.preset)},
          {"dark", settings.dark},
          {"denoise", settings.denoise.value_or(false)},
          {"sigmas", settings.sigmas},
          {"low_contrast", number_or_null(settings.low_contrast)},
          {"high_contrast", number_or_null(settings.high_contrast)},
          {"floor", number_or_null(settings.floor)},
          {"ceiling", number_or_null(settings.ceiling)}};
}

}  // namespace

std::vector<std::string> result_names() {
  return {"graph.json",      "branches.csv", "junctions.csv", "summary.json",
          "centerlines.vtp", "mask.nii.gz",  "mask.png",      "overview.png"};
}

std::string summary_of(const Analysis& analysis) {
  const Graph& graph = analysis.graph;
  const Geometry& geometry = analysis.mask.geometry();
  const Json summary{{"format", "tubula-summary"},
                     {"version", 1},
                     {"tubula", version()},
                     {"device", name(analysis.device)},
                     {"dimension", graph.dimension},
                     {"units", name(graph.units)},
                     {"size", per_axis(geometry.size, graph.dimension)},
                     {"spacing", per_axis(geometry.spacing, graph.dimension)},
                     {"branches", graph.branches.size()},
                     {"junctions", std::ranges::count(graph.nodes, NodeKind::junction, &Node::kind)},
                     {"ends", std::ranges::count(graph.nodes, NodeKind::end, &Node::kind)},
                     {"total_length", graph.total_length()},
                     {"blur", analysis.blur},
                     {"settings", analysis.settings ? describe(*analysis.settings) : Json()},
                     {"warnings", analysis.warnings}};
  return summary.dump(2) + '\n';
}

void write_results(const Analysis& analysis, OutputFolder& folder) {
  write_graph(analysis.graph, folder.stage("graph.json"));
  write_branches_csv(analysis.graph, folder.stage("branches.csv"));
  write_junctions_csv(analysis.graph, folder.stage("junctions.csv"));
  write_text(summary_of(analysis), folder.stage("summary.json"));
  write_centerlines_vtp(analysis.graph, folder.stage("centerlines.vtp"));
  write_mask(analysis.mask, folder.stage(analysis.graph.dimension == 2 ? "mask.png" : "mask.nii.gz"));
  write_image(analysis.overview, folder.stage("overview.png"));
  folder.commit();
}

void write_ridge_points(const Ridges& ridges, const std::filesystem::path& path) {
  const Graph& graph = ridges.analysis.graph;
  std::string text = "units,x,y,z,tangent_x,tangent_y,tangent_z,sigma,radius\n";
  for (const RidgePoint& point : ridges.points) {
    text += name(graph.units);
    for (const Vec3& vector : {point.position, point.tangent}) {
      text += ',';
      append_position(text, vector, graph.dimension, ',');
      if (graph.dimension == 2) text += ',';
    }
    for (const double length : {point.sigma, point.radius}) {
      text += ',';
      append_decimal(text, length);
    }
    text += '\n';
  }
  write_text(text, path);
}

void save(const Analysis& analysis, const std::filesystem::path& folder, bool overwrite) {
  OutputFolder output(folder, result_names(), overwrite ? Overwrite::allow : Overwrite::refuse);
  write_results(analysis, output);
}

}  // namespace tubula
