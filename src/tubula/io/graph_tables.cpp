#include <type_traits>

#include "tubula/io/graph_export.hpp"
#include "tubula/io/graph_text.hpp"
#include "tubula/io/output_folder.hpp"

namespace tubula {
namespace {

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
  for (std::size_t i = 0; i < rows.size(); ++i) {
    columns(i, rows[i], [&](std::string_view, const auto& value) {
      append_cell(text, value);
      text += ',';
    });
    text.back() = '\n';
  }
  return text;
}

std::optional<double> coordinate(const Graph& graph, const std::optional<Vec3>& point, int axis) {
  return point && axis < graph.dimension ? std::optional((*point)[axis]) : std::nullopt;
}

}  // namespace

std::string branches_csv(const Graph& graph, const Measures& measures) {
  const auto columns = [&](std::size_t id, const BranchMeasures& branch, const auto& cell) {
    const auto nodes = graph.branches.empty() ? std::array<Index, 2>{} : graph.branches.at(id).nodes;
    cell("id", id);
    cell("start_node", nodes[0]);
    cell("end_node", nodes[1]);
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
  };
  return table_of(measures.branches, columns);
}

std::string junctions_csv(const Graph& graph, const Measures& measures) {
  const auto columns = [&](std::size_t, const JunctionMeasures& junction, const auto& cell) {
    const Vec3 position = graph.nodes.empty() ? Vec3{} : graph.nodes.at(junction.node).position;
    cell("id", junction.node);
    cell("units", name(graph.units));
    cell("x", position.x);
    cell("y", position.y);
    cell("z", coordinate(graph, position, 2));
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

void write_branches_csv(const Graph& graph, const Measures& measures, const std::filesystem::path& path) {
  write_text(branches_csv(graph, measures), path);
}

void write_junctions_csv(const Graph& graph, const Measures& measures, const std::filesystem::path& path) {
  write_text(junctions_csv(graph, measures), path);
}

}  // namespace tubula
