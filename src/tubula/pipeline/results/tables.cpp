#include "tubula/pipeline/results/tables.hpp"

#include <algorithm>
#include <numbers>
#include <type_traits>

#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/compute/tasks.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/text.hpp"

namespace tubula {
namespace {

constexpr Index kRowsPerTask = 1024;

/// An area or a volume. Six decimals would make a capillary's 0.
struct Size {
  double value;
};

void append_cell(std::string& text, Size size) {
  if (!(size.value > 0 && size.value < 1e-3)) return append_decimal(text, size.value);
  std::array<char, 32> digits{};
  text.append(digits.data(),
              std::to_chars(digits.begin(), digits.end(), size.value, std::chars_format::scientific, 5).ptr);
}

template <class T>
void append_cell(std::string& text, const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    append_decimal(text, value);
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(value);
  } else {
    text += value;
  }
}

template <class T>
void append_cell(std::string& text, const std::optional<T>& value) {
  if (value) append_cell(text, *value);
}

template <class T>
void append_cell(std::string& text, const std::vector<T>& values) {
  for (std::size_t i = 0; i < values.size(); ++i) append_cell(i == 0 ? text : text += ' ', values[i]);
}

/// `columns(row, cell)` calls `cell(name, value)` for each column, so that names and values cannot part.
template <class Row, class Columns>
std::string table_of(const std::vector<Row>& rows, const Columns& columns) {
  std::string text;
  columns(0, Row{}, [&](std::string_view name, const auto&) { (text += name) += ','; });
  text.back() = '\n';
  return text + text_in_parallel(std::ssize(rows), kRowsPerTask, [&](std::string& part, Index i) {
           columns(i, rows[i], [&](std::string_view, const auto& value) {
             append_cell(part, value);
             part += ',';
           });
           part.back() = '\n';
         });
}

/// A point of a branch.
struct SectionRow {
  Index branch = 0;
  std::size_t point = 0;
  double distance = 0;
};

std::optional<double> coordinate(const Graph& graph, const std::optional<Vec3>& point, int axis) {
  return point && axis < graph.dimension ? std::optional((*point)[axis]) : std::nullopt;
}

template <class Cell>
void position_cells(const Graph& graph, const Vec3& position, const Cell& cell) {
  cell("x", position.x);
  cell("y", position.y);
  cell("z", coordinate(graph, position, 2));
}

}  // namespace

std::string branches_csv(const Graph& graph, const Measures& measures) {
  const Branch none;
  const auto columns = [&](std::size_t id, const BranchMeasures& branch, const auto& cell) {
    const Branch& own = graph.branches.empty() ? none : graph.branches.at(id);
    cell("id", id);
    cell("start_node", own.nodes[0]);
    cell("end_node", own.nodes[1]);
    cell("units", name(graph.units));
    cell("length", branch.length);
    cell("chord", branch.chord);
    cell("mean_diameter", branch.mean_diameter);
    cell("min_diameter", branch.min_diameter);
    cell("max_diameter", branch.max_diameter);
    cell("cross_section_area", Size{branch.cross_section_area});
    cell("volume", Size{branch.volume});
    cell("tortuosity", branch.tortuosity);
    cell("sum_of_angles", branch.sum_of_angles);
    cell("inflections", branch.inflections);
    cell("curvature", branch.curvature);
    cell("torsion", branch.torsion);
    cell("narrowing", branch.narrowing);
    cell("narrowing_distance", branch.narrowing_distance);
    cell("narrowing_x", coordinate(graph, branch.narrowing_position, 0));
    cell("narrowing_y", coordinate(graph, branch.narrowing_position, 1));
    cell("narrowing_z", coordinate(graph, branch.narrowing_position, 2));
    cell("component", branch.component);
    cell("upstream_node", branch.upstream_node);
    cell("parent", branch.parent);
    cell("generation", branch.generation);
    cell("strahler_order", branch.strahler_order);
    cell("touches_edge", branch.touches_edge);
    cell("label", own.label);
    cell("name", csv_cell(own.name));
    cell("lobe", csv_cell(own.lobe));
    cell("wall_thickness", branch.wall_thickness);
    cell("wall_area_percent", branch.wall_area_percent);
    cell("tapering", branch.tapering);
    cell("supplied_volume", branch.supplied_volume);
  };
  return table_of(measures.branches, columns);
}

std::string junctions_csv(const Graph& graph, const Measures& measures) {
  const auto columns = [&](std::size_t, const JunctionMeasures& junction, const auto& cell) {
    const Vec3 position = graph.nodes.empty() ? Vec3{} : graph.nodes.at(junction.node).position;
    cell("id", junction.node);
    cell("units", name(graph.units));
    position_cells(graph, position, cell);
    cell("kind", std::string_view(junction.is_crossing           ? "crossing"
                                  : junction.branches.size() > 3 ? "multifurcation"
                                                                 : "bifurcation"));
    cell("degree", junction.branches.size());
    cell("branches", junction.branches);
    cell("angles", junction.angles);
    cell("parent", junction.parent);
    cell("major", junction.major);
    cell("minor", junction.minor);
    cell("angle", junction.angle);
    cell("major_angle", junction.major_angle);
    cell("minor_angle", junction.minor_angle);
    cell("symmetry_ratio", junction.symmetry_ratio);
    cell("murray_exponent", junction.murray_exponent);
  };
  return table_of(measures.junctions, columns);
}

std::string sections_csv(const Graph& graph, const Measures& /*measures*/) {
  check_consistent(graph);
  std::vector<SectionRow> rows;
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    const std::vector<Vec3>& points = graph.branches[id].points;
    for (std::size_t i = 0; i < points.size(); ++i)
      rows.push_back({id, i, i == 0 ? 0 : rows.back().distance + distance(points[i - 1], points[i])});
  }
  const Branch none{.points = {Vec3{}}, .radii = {0}};
  const auto columns = [&](std::size_t, const SectionRow& row, const auto& cell) {
    const Branch& branch = graph.branches.empty() ? none : graph.branches[row.branch];
    const auto known = [&](const std::vector<double>& values) {
      return values.empty() ? std::nullopt : std::optional(values[row.point]);
    };
    const double radius = branch.radii[row.point];
    cell("branch", row.branch);
    cell("distance", row.distance);
    position_cells(graph, branch.points[row.point], cell);
    cell("area", Size{std::numbers::pi * radius * radius});
    cell("diameter", 2 * radius);
    cell("min_diameter", known(branch.min_diameters));
    cell("max_diameter", known(branch.max_diameters));
    cell("confidence", known(branch.confidences));
    cell("units", name(graph.units));
  };
  return table_of(rows, columns);
}

std::string findings_csv(const Graph& graph, const Measures& measures) {
  const auto columns = [&](std::size_t, const Finding& finding, const auto& cell) {
    cell("kind", name(finding.kind));
    cell("branch", finding.branch);
    cell("distance", finding.distance);
    position_cells(graph, finding.position, cell);
    cell("diameter", finding.diameter);
    cell("reference_diameter", finding.reference_diameter);
    cell("length", finding.length);
    cell("volume", Size{finding.volume});
    cell("confidence", finding.confidence);
    cell("neck", finding.neck);
    cell("height", finding.height);
    cell("units", name(graph.units));
  };
  return table_of(measures.findings, columns);
}

std::string labels_csv(const Graph& graph, const Measures& measures) {
  const auto columns = [&](std::size_t, const LabelMeasures& group, const auto& cell) {
    cell("label", group.label);
    cell("name", csv_cell(group.name));
    cell("units", name(graph.units));
    cell("branches", group.branches);
    cell("length", group.length);
    cell("volume", Size{group.volume});
    cell("mean_diameter", group.mean_diameter);
    cell("min_diameter", group.min_diameter);
    cell("max_diameter", group.max_diameter);
  };
  return table_of(measure_labels(graph, measures), columns);
}

std::string generations_csv(const Graph& graph, const Measures& measures) {
  const auto columns = [&](std::size_t, const Generation& row, const auto& cell) {
    cell("generation", row.number);
    cell("units", name(graph.units));
    cell("branches", row.branches);
    cell("length", row.length);
    cell("mean_diameter", row.mean_diameter);
    cell("wall_thickness", row.wall_thickness);
    cell("wall_area_percent", row.wall_area_percent);
    cell("tapering", row.tapering);
  };
  return table_of(measure_generations(measures), columns);
}

std::string territories_csv(const Graph& graph, const Measures& measures) {
  const auto columns = [&](std::size_t place, const Territory& territory, const auto& cell) {
    cell("territory", place + 1);
    cell("branch", territory.branch);
    cell("units", name(graph.units));
    cell("volume", Size{territory.volume});
    cell("percent", 100 * territory.volume / measures.liver_volume.value_or(1));
  };
  return table_of(measures.territories, columns);
}

}  // namespace tubula
