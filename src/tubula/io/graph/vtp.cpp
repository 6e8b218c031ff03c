#include <fmt/format.h>

#include <algorithm>

#include "tubula/compute/tasks.hpp"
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

/// Appends an array with one line per branch, which `append_values(line, branch)` fills.
template <class Function>
void append_array(std::string& text, const Graph& graph, std::string_view attributes,
                  const Function& append_values) {
  text += fmt::format("<DataArray {} format=\"ascii\">\n", attributes);
  text += text_in_parallel(std::ssize(graph.branches), kBranchesPerTask, [&](std::string& lines, Index id) {
    append_values(lines, graph.branches[id]);
    lines += '\n';
  });
  text += "</DataArray>\n";
}

/// A branch whose shape is unknown gets its diameter by area.
void append_widths(std::string& text, const Graph& graph) {
  if (std::ranges::all_of(graph.branches, [](const Branch& branch) { return branch.min_diameters.empty(); }))
    return;
  for (const auto& entry : {std::pair("min_diameter", &Branch::min_diameters),
                            std::pair("max_diameter", &Branch::max_diameters)}) {
    append_array(text, graph, fmt::format(R"(type="Float64" Name="{}")", entry.first),
                 [&](std::string& line, const Branch& branch) {
                   const std::vector<double>& widths = branch.*entry.second;
                   for (std::size_t i = 0; i < branch.radii.size(); ++i)
                     append_decimal(line += ' ', widths.empty() ? 2 * branch.radii[i] : widths[i]);
                 });
  }
}

void append_labels(std::string& text, const Graph& graph) {
  if (std::ranges::any_of(graph.branches, [](const Branch& branch) { return branch.label.has_value(); })) {
    append_array(text, graph, R"(type="Int64" Name="label")", [&](std::string& line, const Branch& branch) {
      line += std::to_string(branch.label.value_or(0));
    });
  }
  std::vector<std::string> names(graph.branches.size());
  std::ranges::transform(graph.branches, names.begin(), &Branch::name);
  if (std::ranges::count(names, "") < std::ssize(names)) text += string_array("name", names);
}

}  // namespace

void write_centerlines_vtp(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  std::vector<std::size_t> starts{0};
  for (const Branch& branch : graph.branches) starts.push_back(starts.back() + branch.points.size());
  const auto id_of = [&](const Branch& branch) { return &branch - graph.branches.data(); };

  std::string text = "<?xml version=\"1.0\"?>\n<VTKFile type=\"PolyData\" version=\"1.0\">\n<PolyData>\n";
  // 3D Slicer looks for the frame in a field named SPACE.
  text += "<FieldData>\n" + string_array("SPACE", {"LPS"}) +
          string_array("units", {std::string(name(graph.units))});
  text += fmt::format("</FieldData>\n<Piece NumberOfPoints=\"{}\" NumberOfLines=\"{}\">\n", starts.back(),
                      graph.branches.size());

  text += "<PointData Scalars=\"radius\">\n";
  append_array(text, graph, R"(type="Float64" Name="radius")", [&](std::string& line, const Branch& branch) {
    for (const double radius : branch.radii) append_decimal(line += ' ', radius);
  });
  append_widths(text, graph);
  text += "</PointData>\n<CellData>\n";
  append_array(text, graph, R"(type="Int64" Name="branch_id")",
               [&](std::string& line, const Branch& branch) { line += std::to_string(id_of(branch)); });
  append_labels(text, graph);
  text += "</CellData>\n<Points>\n";
  append_array(text, graph, R"(type="Float64" NumberOfComponents="3")",
               [&](std::string& line, const Branch& branch) {
                 for (const Vec3& point : branch.points) append_position(line += ' ', point, 3, ' ');
               });
  text += "</Points>\n<Lines>\n";

  append_array(text, graph, R"(type="Int64" Name="connectivity")",
               [&](std::string& line, const Branch& branch) {
                 for (std::size_t i = 0; i < branch.points.size(); ++i)
                   (line += ' ') += std::to_string(starts[id_of(branch)] + i);
               });

  append_array(text, graph, R"(type="Int64" Name="offsets")", [&](std::string& line, const Branch& branch) {
    line += std::to_string(starts[id_of(branch) + 1]);
  });
  text += "</Lines>\n</Piece>\n</PolyData>\n</VTKFile>\n";
  write_text(text, path);
}

}  // namespace tubula
