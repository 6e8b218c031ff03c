#include <fmt/format.h>

#include <span>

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

std::string curve_text(const Graph& graph, const Branch& branch) {
  // A closed curve returns to its first point by itself.
  const bool is_closed = branch.points.size() > 3 && branch.points.front() == branch.points.back();
  const std::size_t count = branch.points.size() - (is_closed ? 1 : 0);
  const auto control_point = [&](const Vec3& point) {
    return fmt::format(R"(
    {{"id": "{}", "positionStatus": "defined", "position": {}}})",
                       &point - branch.points.data() + 1, json_point(point, 3));
  };
  // The schema knows no pixels. Slicer shows a picture at one unit a pixel, so leaving them out fits.
  return fmt::format(R"(
  {{"type": "{}", "name": {}, "coordinateSystem": "LPS",{} "locked": true,{}
   "controlPoints": {},
   "measurements": [{{"name": "Radius", "enabled": true, "units": "{}", "controlPointValues": {}}}],
   "display": {}}})",
                     is_closed ? "ClosedCurve" : "Curve",
                     json_string(fmt::format("branch {}{}{}", &branch - graph.branches.data(),
                                             branch.name.empty() ? "" : ": ", branch.name)),
                     graph.units == Units::mm ? R"( "coordinateUnits": "mm",)" : "",
                     branch.label ? fmt::format(R"( "description": "label {}",)", *branch.label) : "",
                     json_list(std::span(branch.points).first(count), control_point), name(graph.units),
                     json_list(std::span(branch.radii).first(count), decimal), kDisplay);
}

}  // namespace

void write_markups(const Graph& graph, const std::filesystem::path& path) {
  check_consistent(graph);
  const std::string curves =
      json_list(graph.branches, [&](const Branch& branch) { return curve_text(graph, branch); });
  write_text(fmt::format("{{\"@schema\": \"{}\",\n \"markups\": {}}}\n", kSchema, curves), path);
}

}  // namespace tubula
