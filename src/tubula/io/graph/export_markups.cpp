#include <fmt/core.h>

#include "tubula/io/export_formats.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/text.hpp"

namespace tubula {
namespace {

// Slicer refuses a file without this name. It does not fetch it.
constexpr std::string_view kSchema =
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#";

constexpr std::string_view kDisplay =
    R"({"color": [0.85, 0.2, 0.15], "selectedColor": [0.85, 0.2, 0.15], "glyphScale": 0.6, )"
    R"("lineThickness": 1.0, "pointLabelsVisibility": false, "propertiesLabelVisibility": false})";

void append_curve(std::string& text, const Graph& graph, std::size_t id) {
  const Branch& branch = graph.branches[id];
  // A closed curve returns to its first point by itself.
  const bool is_closed = branch.points.size() > 3 && branch.points.front() == branch.points.back();
  const std::size_t count = branch.points.size() - (is_closed ? 1 : 0);
  // The schema knows no pixels. Slicer shows a picture at one unit a pixel, so leaving them out fits.
  text +=
      fmt::format(R"({{"type": "{}", "name": {}, "coordinateSystem": "LPS",{} "locked": true,)",
                  is_closed ? "ClosedCurve" : "Curve",
                  json_string(fmt::format("branch {}{}{}", id, branch.name.empty() ? "" : ": ", branch.name)),
                  graph.units == Units::mm ? R"( "coordinateUnits": "mm",)" : "");
  if (branch.label) text += fmt::format(R"( "description": "label {}",)", *branch.label);
  text += "\n   \"controlPoints\": [";
  for (std::size_t i = 0; i < count; ++i) {
    text += fmt::format(R"({}{{"id": "{}", "positionStatus": "defined", "position": [)",
                        i == 0 ? "\n    " : ",\n    ", i + 1);
    append_position(text, branch.points[i], 3, ',');
    text += "]}";
  }
  text += "],\n   \"measurements\": [";
  text += fmt::format(R"({{"name": "Radius", "enabled": true, "units": "{}", "controlPointValues": [)",
                      name(graph.units));
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) text += ',';
    append_decimal(text, branch.radii[i]);
  }
  text += fmt::format("]}}],\n   \"display\": {}}}", kDisplay);
}

}  // namespace

void write_markups(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  std::string text = fmt::format("{{\"@schema\": \"{}\",\n \"markups\": [", kSchema);
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    text += id == 0 ? "\n  " : ",\n  ";
    append_curve(text, graph, id);
  }
  text += "]}\n";
  write_text(text, path);
}

}  // namespace tubula
