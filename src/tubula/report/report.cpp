#include "tubula/report/report.hpp"

#include <bit>
#include <limits>
#include <nlohmann/json.hpp>
#include <vector>

#include "tubula/compute/tasks.hpp"
#include "tubula/io/picture/encode.hpp"
#include "tubula/render/draw/label_groups.hpp"
#include "tubula/render/draw/landmarks.hpp"
#include "tubula/report/page.hpp"

namespace tubula {
namespace {

using Json = nlohmann::ordered_json;

/// A file's name need not be valid UTF-8.
std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// As the bytes of a Float32Array, which is shorter than decimals, and quicker to write and to read.
std::string packed(const std::vector<float>& values) {
  static_assert(std::endian::native == std::endian::little);
  std::string text;
  append_base64(text, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  return text;
}

template <class T>
float or_nan(const std::optional<T>& value) {
  return value ? static_cast<float>(*value) : std::numeric_limits<float>::quiet_NaN();
}

/// The page runs every branch away from the root.
bool is_reversed(const Branch& branch, const BranchMeasures& measures) {
  return measures.upstream_node != branch.nodes[0];
}

/// Where each branch starts among all points, and then their number.
std::vector<std::size_t> branch_starts(const Graph& graph) {
  std::vector<std::size_t> starts{0};
  for (const Branch& branch : graph.branches) starts.push_back(starts.back() + branch.points.size());
  return starts;
}

std::string packed_points(const Graph& graph, const Measures& measures) {
  std::vector<float> values;
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const Branch& branch = graph.branches[id];
    const bool reversed = is_reversed(branch, measures.branches.at(id));
    for (std::size_t step = 0; step < branch.points.size(); ++step) {
      const std::size_t i = reversed ? branch.points.size() - 1 - step : step;
      const Vec3f point = branch.points[i].as<float>();
      values.insert(values.end(), {point.x, point.y, point.z, static_cast<float>(branch.radii.at(i))});
    }
  }
  return packed(values);
}

Json branch_measures(const Graph& graph, const Measures& measures) {
  Json columns = Json::object();
  const auto add = [&](const char* name, const auto& member) {
    std::vector<float> values;
    for (const BranchMeasures& branch : measures.branches)
      values.push_back(or_nan(std::optional(branch.*member)));
    columns[name] = packed(values);
  };
  add("length", &BranchMeasures::length);
  add("mean_diameter", &BranchMeasures::mean_diameter);
  add("min_diameter", &BranchMeasures::min_diameter);
  add("max_diameter", &BranchMeasures::max_diameter);
  add("tortuosity", &BranchMeasures::tortuosity);
  add("narrowing", &BranchMeasures::narrowing);
  add("parent", &BranchMeasures::parent);
  add("generation", &BranchMeasures::generation);
  add("touches_edge", &BranchMeasures::touches_edge);
  if (graph.anatomy == Anatomy::airway) add("wall_thickness", &BranchMeasures::wall_thickness);
  if (!measures.territories.empty()) add("supplied_volume", &BranchMeasures::supplied_volume);

  std::vector<float> distances;
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const BranchMeasures& branch = measures.branches.at(id);
    const float distance = or_nan(branch.narrowing_distance);
    distances.push_back(is_reversed(graph.branches[id], branch) ? static_cast<float>(branch.length) - distance
                                                                : distance);
  }
  columns["narrowing_distance"] = packed(distances);
  return columns;
}

void add_labels(Json& data, const Graph& graph) {
  const LabelGroups labels = group_by_label(graph);
  Json& groups = data["groups"] = Json::array();
  for (const LabelGroup& group : labels.groups)
    groups.push_back({{"label", group.label ? Json(*group.label) : Json()},
                      {"name", group.name},
                      {"colour", group.colour}});
  data["measures"]["group"] = packed({labels.of_branch.begin(), labels.of_branch.end()});
}

Json landmarks_of(const Graph& graph) {
  Json circles = Json::array();
  for (const Landmark& mark : landmark_circles(graph))
    circles.push_back(
        {{"centre", {mark.centre.x, mark.centre.y, 0}}, {"radius", mark.radius}, {"faint", mark.is_faint}});
  return circles;
}

std::string as_url(const Image& picture) {
  std::string source = "data:image/jpeg;base64,";
  append_base64(source, encode_jpeg(picture));
  return source;
}

Json describe_finding(const Finding& finding, const FindingView& view) {
  // NaN is written as null.
  Json entry{{"kind", name(finding.kind)},
             {"branch", finding.branch},
             {"position", {finding.position.x, finding.position.y, finding.position.z}},
             {"diameter", finding.diameter},
             {"reference", finding.reference_diameter},
             {"length", finding.length},
             {"volume", finding.volume},
             {"confidence", finding.confidence},
             {"confident", finding.confidence >= Finding::kConfident},
             {"neck", or_nan(finding.neck)},
             {"height", or_nan(finding.height)},
             {"size", {view.length, view.width}},
             {"place", {view.along, view.across}},
             {"profile",
              {packed(view.distances), packed(view.diameters), packed(view.min_diameters),
               packed(view.max_diameters)}}};
  if (view.picture.empty()) return entry;
  const Geometry& geometry = view.picture.geometry();
  entry["picture"] = {{"source", as_url(view.picture)},
                      {"pixels", {geometry.size.x, geometry.size.y}},
                      {"step", geometry.spacing.x},
                      {"window", view.window}};
  return entry;
}

/// A position p lies at (right·p, down·p) in the picture's plane, where the picture starts at `corner`.
Json describe_view(const Image& view) {
  const Geometry& geometry = view.geometry();
  const auto place_of = [&](const Vec3& position) {
    return (geometry.world_to_index(position) + Vec3{0.5, 0.5, 0}) * geometry.spacing;
  };
  const Vec3 zero = place_of({0, 0, 0});
  const Vec3 x = place_of({1, 0, 0}) - zero;
  const Vec3 y = place_of({0, 1, 0}) - zero;
  const Vec3 z = place_of({0, 0, 1}) - zero;
  const Vec3 size = geometry.size.as<double>() * geometry.spacing;
  return {{"right", {x.x, y.x, z.x}},
          {"down", {x.y, y.y, z.y}},
          {"corner", {-zero.x, -zero.y}},
          {"size", {size.x, size.y}},
          {"source", as_url(view)}};
}

}  // namespace

std::string report_page(const Graph& graph, const Measures& measures, std::span<const Image> views,
                        std::span<const FindingView> findings, std::string_view summary,
                        const std::string& title) {
  std::vector<Json> entries(findings.size());
  std::vector<Json> pictures(views.size());
  Json data{{"title", title}, {"summary", Json::parse(summary)}};
  std::string points;
  std::vector<std::function<void()>> jobs{[&] {
    data["measures"] = branch_measures(graph, measures);
    data["starts"] = branch_starts(graph);
    points = packed_points(graph, measures);
    add_labels(data, graph);
    data["landmarks"] = landmarks_of(graph);
  }};
  for (std::size_t i = 0; i < views.size(); ++i)
    jobs.emplace_back([&, i] { pictures[i] = describe_view(views[i]); });
  for (std::size_t i = 0; i < findings.size(); ++i)
    jobs.emplace_back([&, i] { entries[i] = describe_finding(measures.findings.at(i), findings[i]); });
  run_together(jobs);
  data["pictures"] = std::move(pictures);
  data["findings"] = std::move(entries);
  // The points are most of the page and need no escapes, which the library would look for byte by byte.
  return fill_page(report_template(), R"({"points":")" + points + "\"," + text_of(data).substr(1));
}

std::string cohort_entry(const CohortCase& item) {
  Json entry{{"input", item.input},
             {"name", item.folder},
             {"link", percent_encoded(item.folder)},
             {"status", item.status},
             {"error", item.error}};
  const Json summary = Json::parse(item.summary);
  const auto copy = [&](const Json& from, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (from.contains(key)) entry[key] = from[key];
    }
  };
  const Json retina = summary.value("retina", Json());
  copy(summary, {"units", "warnings"});
  copy(retina, {"quality", "crae", "crve", "avr"});
  if (!retina.contains("gradable") || retina["gradable"] != false)
    copy(summary, {"branches", "total_length", "mean_diameter", "mean_tortuosity"});
  return text_of(entry);
}

std::string cohort_page(std::span<const std::string> entries) {
  std::string list = "[";
  for (const std::string& entry : entries) list.append(list.size() > 1 ? ",\n" : "").append(entry);
  return fill_page(cohort_template(), list + ']');
}

}  // namespace tubula
