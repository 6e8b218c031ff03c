#include <fmt/format.h>

#include <algorithm>

#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/io/graph/text.hpp"

namespace tubula {
namespace {

/// VTK spells a string as its character codes and a zero.
std::string string_array(std::string_view array_name, const std::vector<std::string>& values) {
  std::string text = fmt::format(R"(<Array type="String" Name="{}" NumberOfTuples="{}" format="ascii">)",
                                 array_name, values.size());
  for (const std::string& value : values) {
    if (&value != values.data()) text += '\n';
    for (const unsigned char letter : on_one_line(value))
      text += fmt::format("{} ", static_cast<int>(letter));
    text += '0';
  }
  return text + "</Array>\n";
}

/// Appends an array with one line per branch, which `append_values(branch)` fills.
template <class Function>
void append_array(std::string& text, const Graph& graph, std::string_view attributes,
                  const Function& append_values) {
  text += fmt::format("<DataArray {} format=\"ascii\">\n", attributes);
  for (const Branch& branch : graph.branches) {
    append_values(branch);
    text += '\n';
  }
  text += "</DataArray>\n";
}

/// A branch whose shape is unknown gets its diameter by area.
void append_widths(std::string& text, const Graph& graph) {
  if (std::ranges::all_of(graph.branches, [](const Branch& branch) { return branch.min_diameters.empty(); }))
    return;
  for (const auto& entry : {std::pair("min_diameter", &Branch::min_diameters),
                            std::pair("max_diameter", &Branch::max_diameters)}) {
    append_array(text, graph, fmt::format(R"(type="Float64" Name="{}")", entry.first),
                 [&](const Branch& branch) {
                   const std::vector<double>& widths = branch.*entry.second;
                   for (std::size_t i = 0; i < branch.radii.size(); ++i)
                     append_decimal(text += ' ', widths.empty() ? 2 * branch.radii[i] : widths[i]);
                 });
  }
}

void append_labels(std::string& text, const Graph& graph) {
  if (std::ranges::any_of(graph.branches, [](const Branch& branch) { return branch.label.has_value(); })) {
    append_array(text, graph, R"(type="Int64" Name="label")",
                 [&](const Branch& branch) { text += std::to_string(branch.label.value_or(0)); });
  }
  std::vector<std::string> names(graph.branches.size());
  std::ranges::transform(graph.branches, names.begin(), &Branch::name);
  if (std::ranges::count(names, "") < std::ssize(names)) text += string_array("name", names);
}

}  // namespace

void write_centerlines_vtp(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  std::size_t point_count = 0;
  for (const Branch& branch : graph.branches) point_count += branch.points.size();

  std::string text = "<?xml version=\"1.0\"?>\n<VTKFile type=\"PolyData\" version=\"1.0\">\n<PolyData>\n";
  // 3D Slicer looks for the frame in a field named SPACE.
  text += "<FieldData>\n" + string_array("SPACE", {"LPS"}) +
          string_array("units", {std::string(name(graph.units))});
  text += fmt::format("</FieldData>\n<Piece NumberOfPoints=\"{}\" NumberOfLines=\"{}\">\n", point_count,
                      graph.branches.size());

  text += "<PointData Scalars=\"radius\">\n";
  append_array(text, graph, R"(type="Float64" Name="radius")", [&](const Branch& branch) {
    for (const double radius : branch.radii) append_decimal(text += ' ', radius);
  });
  append_widths(text, graph);
  text += "</PointData>\n<CellData>\n";
  append_array(text, graph, R"(type="Int64" Name="branch_id")",
               [&](const Branch& branch) { text += std::to_string(&branch - graph.branches.data()); });
  append_labels(text, graph);
  text += "</CellData>\n<Points>\n";
  append_array(text, graph, R"(type="Float64" NumberOfComponents="3")", [&](const Branch& branch) {
    for (const Vec3& point : branch.points) append_position(text += ' ', point, 3, ' ');
  });
  text += "</Points>\n<Lines>\n";
  std::size_t next_point = 0;
  append_array(text, graph, R"(type="Int64" Name="connectivity")", [&](const Branch& branch) {
    for (std::size_t i = 0; i < branch.points.size(); ++i) (text += ' ') += std::to_string(next_point++);
  });
  std::size_t offset = 0;
  append_array(text, graph, R"(type="Int64" Name="offsets")",
               [&](const Branch& branch) { text += std::to_string(offset += branch.points.size()); });
  text += "</Lines>\n</Piece>\n</PolyData>\n</VTKFile>\n";
  write_text(text, path);
}

}  // namespace tubula
