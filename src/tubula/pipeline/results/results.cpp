#include "tubula/pipeline/results/results.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "tubula/anatomy/retina/label_picture.hpp"
#include "tubula/compute/tasks.hpp"
#include "tubula/core/version.hpp"
#include "tubula/graph/measure/image_record.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/io/graph/text.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image/writer.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/picture/encode.hpp"
#include "tubula/nn/unet.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/results/anatomy.hpp"
#include "tubula/pipeline/results/retina_summary.hpp"
#include "tubula/pipeline/results/strips.hpp"
#include "tubula/pipeline/results/tables.hpp"
#include "tubula/report/report.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

Json number_or_null(const std::optional<double>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
Json per_axis(const Vector3<T>& values, int dimension) {
  return dimension == 2 ? Json{values.x, values.y} : Json{values.x, values.y, values.z};
}

Json points(const std::vector<Vec3>& places, int dimension) {
  Json list = Json::array();
  for (const Vec3& place : places) list.push_back(per_axis(place, dimension));
  return list;
}

Json describe(const AnalyzeOptions& settings, int dimension) {
  return {
      {"preset", name(settings.preset)},
      {"within", !settings.within.empty()},
      {"mask", !settings.mask.empty()},
      {"model", settings.model.empty() ? Json() : Json(settings.model.network().checksum)},
      {"labels", settings.labelling.labels},
      {"seeds", points(settings.seeds, dimension)},
      {"roots", points(settings.roots, dimension)},
      {"disc", settings.disc ? Json{settings.disc->centre.x, settings.disc->centre.y, settings.disc->diameter}
                             : Json()},
      {"dark", settings.dark},
      {"denoise", settings.denoise.value_or(false)},
      {"sigmas", settings.sigmas},
      {"low_contrast", number_or_null(settings.low_contrast)},
      {"high_contrast", number_or_null(settings.high_contrast)},
      {"floor", number_or_null(settings.floor)},
      {"ceiling", number_or_null(settings.ceiling)}};
}

/// A caller may have built the analysis, or pruned its graph.
bool are_current(const Measures& measures, const Graph& graph) {
  const double length = graph.total_length();
  return measures.examined && measures.branches.size() == graph.branches.size() &&
         std::abs(measures.total_length - length) <= 1e-9 * length;
}

/// Those that a result of any release has, but for its mask.
std::vector<std::string> oldest_names() {
  return {kGraphName, "branches.csv", "junctions.csv", "summary.json", "centerlines.vtp", "overview.png"};
}

/// Those that every new result has.
std::vector<std::string> constant_names() {
  std::vector<std::string> names = oldest_names();
  for (const Table& table : kTables) {
    if (std::ranges::count(names, table.file_name) == 0) names.emplace_back(table.file_name);
  }
  return names;
}

/// Those that a run is sure to write, or to clear of an earlier mask.
std::vector<std::string> names_to_check(bool with_report, const FileNames& earlier) {
  std::vector<std::string> names = constant_names();
  if (with_report) names.emplace_back(kReportName);
  if (earlier.contains(kLabelsName)) names.emplace_back(kLabelsName);
  for (const int dimension : {2, 3}) {
    if (earlier.contains(mask_name(dimension))) names.emplace_back(mask_name(dimension));
  }
  return names;
}

/// Discarded if the file is missing or damaged.
Json json_in(const fs::path& path) {
  return start_of(path).empty() ? Json(Json::value_t::discarded)
                                : Json::parse(std::ifstream(path), nullptr, false);
}

Json field_of(const Json& object, const char* key) {
  return object.contains(key) ? object[key] : Json();
}

/// Null if the graph is damaged or has no nodes.
Json dimension_of_graph(const Json& graph) {
  const Json nodes = field_of(graph, "nodes");
  return nodes.is_array() && !nodes.empty() ? Json(field_of(nodes[0], "position").size()) : Json();
}

Json summary_json(const Analysis& analysis, const std::optional<Source>& source) {
  const Measures& measures = analysis.measures;
  const Graph& graph = analysis.graph;
  const Geometry& geometry = analysis.mask.geometry();
  return Json{
      {"format", "tubula-summary"},
      {"version", 2},
      {"tubula", version()},
      {"device", name(analysis.device)},
      {"dimension", graph.dimension},
      {"units", name(graph.units)},
      {"size", has_grid(analysis.mask) ? per_axis(geometry.size, graph.dimension) : Json()},
      {"spacing", has_grid(analysis.mask) ? per_axis(geometry.spacing, graph.dimension) : Json()},
      {"branches", graph.branches.size()},
      {"junctions", measures.junctions.size()},
      {"crossings", measures.crossings},
      {"ends", measures.ends},
      {"components", measures.components},
      {"loops", measures.loops},
      {"total_length", measures.total_length},
      {"total_volume", measures.total_volume},
      {"mean_diameter", number_or_null(measures.mean_diameter)},
      {"mean_tortuosity", number_or_null(measures.mean_tortuosity)},
      {"examined", number_or_null(measures.examined)},
      {"density", number_or_null(measures.density)},
      {"length_density", number_or_null(measures.length_density)},
      {"fractal_dimension", number_or_null(measures.fractal_dimension)},
      {"retina", graph.retina ? retina_summary(graph, measures) : Json()},
      {"liver", measures.liver_volume ? liver_summary(graph, measures) : Json()},
      {"lung", measures.lung ? lung_summary(*measures.lung) : Json()},
      {"airway", graph.anatomy == Anatomy::airway ? airway_summary(graph, measures) : Json()},
      {"root_nodes", measures.roots},
      {"blur", analysis.blur},
      {"settings", analysis.settings ? describe(*analysis.settings, graph.dimension) : Json()},
      {"source", source ? Json{{"place", source->place}, {"fingerprint", source->fingerprint}} : Json()},
      {"warnings", analysis.warnings}};
}

std::string text_of(const Json& summary) {
  // A caller's warnings need not be valid UTF-8.
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::vector<std::string> result_names() {
  std::vector<std::string> names = constant_names();
  names.insert(names.end(), {mask_name(3), mask_name(2), kReportName});
  return names;
}

const char* mask_name(int dimension) {
  return dimension == 2 ? "mask.png" : "mask.nii.gz";
}

FileNames result_files_in(const fs::path& folder) {
  const Json summary = json_in(folder / "summary.json");
  const Json format = field_of(summary, "format");
  if (format == "tubula-classic-ridges") return {"summary.json", kClassicRidgesName};
  const bool has_summary = format == "tubula-summary";
  // Nothing but a result holds these tables.
  if (!has_summary &&
      !start_of(folder / "branches.csv").starts_with("id,start_node,end_node,units,length,") &&
      !start_of(folder / "junctions.csv").starts_with("id,units,x,y,z,kind,degree,"))
    return {};
  const std::vector<std::string> oldest = oldest_names();
  FileNames names(oldest.begin(), oldest.end());
  if (!has_summary && !summary.is_discarded()) names.erase("summary.json");
  const Json record = has_summary ? summary : json_in(folder / kGraphName);
  const Json dimension = has_summary ? field_of(summary, "dimension") : dimension_of_graph(record);
  if (dimension.is_number_integer() && field_of(summary, "has_mask") != false) {
    names.insert(mask_name(dimension.get<int>()));
    if (field_of(record, "retina").is_object()) names.insert(kLabelsName);
  }
  for (const Json& extra : field_of(summary, "extra_files")) {
    for (const char* name : kExtraNames) {
      if (has_summary && extra == name) names.insert(name);
    }
  }
  // Not every result has these, so each must show that it is Tubula's. An empty file is what a crash leaves.
  for (const auto& [name, mark] :
       {std::pair(kReportName, "<title>Tubula report</title>"),
        std::pair(kRidgePointsName, "units,x,y,z,tangent_x,"),
        std::pair("sections.csv",
                  "branch,distance,x,y,z,area,diameter,min_diameter,max_diameter,confidence,"),
        std::pair("findings.csv", "kind,branch,distance,x,y,z,diameter,reference_diameter,length,volume,"),
        std::pair("labels.csv", "label,name,units,branches,length,volume,mean_diameter,")}) {
    std::error_code ignored;
    if (start_of(folder / name).find(mark) != std::string::npos || fs::file_size(folder / name, ignored) == 0)
      names.insert(name);
  }
  return names;
}

ResultFolder::ResultFolder(const fs::path& folder, bool with_report, Overwrite overwrite,
                           const Inputs& inputs)
    : ResultFolder(folder, with_report, overwrite, inputs, result_files_in(folder)) {}

ResultFolder::ResultFolder(const fs::path& folder, bool with_report, Overwrite overwrite,
                           const Inputs& inputs, const FileNames& earlier)
    : OutputFolder(folder, names_to_check(with_report, earlier), overwrite, {inputs, earlier}) {
  for (const std::string& name : earlier) drop(name);
}

std::string summary_of(const Analysis& analysis, const std::optional<Source>& source) {
  return text_of(summary_json(analysis, source));
}

std::string write_results(const Analysis& analysis, ResultFolder& folder, const ReportRequest& report,
                          const std::optional<Source>& source) {
  const Graph& graph = analysis.graph;
  std::vector<std::function<void()>> jobs;
  const auto add = [&](const char* name, const std::function<void(const fs::path&)>& write) {
    jobs.emplace_back([write, path = folder.stage(name)] { write(path); });
  };
  if (report.wanted) {
    add(kReportName, [&](const fs::path& path) {
      write_file(path, {report_page(graph, analysis.measures, analysis.views, finding_views(analysis),
                                    summary_of(analysis), report.title)});
    });
  }
  add(kGraphName, [&](const fs::path& path) { write_graph(graph, path); });
  for (const Table& table : kTables)
    add(table.file_name,
        [&](const fs::path& path) { write_file(path, {table.text(graph, analysis.measures)}); });
  add("centerlines.vtp", [&](const fs::path& path) { write_centerlines_vtp(graph, path); });
  add("overview.png", [&](const fs::path& path) { write_file(path, {encode_png(analysis.overview)}); });
  if (!analysis.mask.empty()) {
    add(mask_name(graph.dimension), [&](const fs::path& path) { write_mask(analysis.mask, path); });
    if (graph.retina)
      add(kLabelsName,
          [&](const fs::path& path) { write_image(retina::label_picture(graph, analysis.mask), path); });
  }
  std::string plain_summary;
  // This job alone stages files of its own.
  jobs.emplace_back([&] {
    Json summary = summary_json(analysis, source);
    plain_summary = text_of(summary);
    // A later run must not take a mask that someone puts here for this result's.
    if (analysis.mask.empty()) summary["has_mask"] = false;
    if (const auto extras = write_anatomy(analysis, folder); !extras.empty()) summary["extra_files"] = extras;
    write_text(text_of(summary), folder.stage("summary.json"));
  });
  run_together(jobs);
  folder.commit();
  return plain_summary;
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
  ResultFolder output(folder, true, overwrite ? Overwrite::allow : Overwrite::refuse);
  if (are_current(analysis.measures, analysis.graph)) {
    write_results(analysis, output);
    return;
  }
  Analysis measured = analysis;
  add_measures(Context(), measured, analysis.settings ? analysis.settings->roots : analysis.graph.roots);
  write_results(measured, output);
}

}  // namespace tubula
