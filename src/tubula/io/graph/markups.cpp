#include "tubula/io/graph/markups.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/parsing.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

using Json = nlohmann::json;
using Path = std::filesystem::path;

/// The factors that take a point to LPS. Older files give the system as a number.
Vec3 signs_of(const Path& path, const std::string& system) {
  const std::string word = lower_case(trimmed(system));
  if (word == "lps" || word == "1") return {1, 1, 1};
  if (word == "ras" || word == "0") return {-1, -1, 1};
  fail_to_read(path, fmt::format("its coordinate system is \"{:.40}\"; save it in LPS or RAS", system));
}

std::vector<Vec3> points_of_json(const Path& path, const Json& root) try {
  if (!root.contains("markups") || !root["markups"].is_array())
    fail_to_read(path, "it has no list of \"markups\"; save a point list from 3D Slicer");
  std::vector<Vec3> points;
  for (const Json& markup : root["markups"]) {
    // Their control points are handles, not places in a vessel.
    if (const std::string type = markup.value("type", ""); type == "ROI" || type == "Plane") continue;
    // The other form is a coded term: code, scheme and meaning.
    const Json term = markup.value("coordinateUnits", Json("mm"));
    const std::string unit = term.is_array() ? term.at(0) : term;
    const double scale = millimetres_per(unit).value_or(0);
    if (scale == 0)
      fail_to_read(path, fmt::format("its coordinateUnits are \"{:.40}\"; save it in mm", unit));
    const Vec3 factors = signs_of(path, markup.value("coordinateSystem", "LPS")) * scale;
    int number = 0;
    for (const Json& point : markup.value("controlPoints", Json::array())) {
      ++number;
      const std::string status = lower_case(trimmed(point.value("positionStatus", "defined")));
      if (status == "undefined" || status == "preview" || status == "missing") continue;
      if (status != "defined") {
        fail_to_read(path,
                     fmt::format(R"(control point {} has the positionStatus "{:.40}"; make it "defined" )"
                                 R"(or "undefined")",
                                 number, status));
      }
      const Json position = point.value("position", Json());
      if (!position.is_array() || position.size() != 3 || !std::ranges::all_of(position, &Json::is_number))
        fail_to_read(path, fmt::format("control point {} needs a \"position\" of three numbers", number));
      points.push_back(Vec3{position[0], position[1], position[2]} * factors);
    }
  }
  return points;
} catch (const Json::exception& error) {
  const std::string_view cause = error.what();
  fail_to_read(path, fmt::format("a field is not as 3D Slicer writes it ({}); save it again",
                                 cause.substr(cause.find("] ") + 2)));
}

/// What the comments of an .fcsv, or the titles of a table, say about its rows.
struct PointColumns {
  // Since Slicer 5, a column that the header does not name follows those that it does.
  static constexpr std::size_t kStatusColumn = 14;

  std::optional<Vec3> signs;
  std::array<std::size_t, 3> axes{1, 2, 3};
  std::size_t status = kStatusColumn;
  bool has_titles = false;

  bool find_axes(const std::vector<std::string>& titles, std::string_view letters) {
    std::array<std::size_t, 3> found{};
    for (int axis = 0; axis < 3; ++axis)
      found[axis] = std::ranges::find(titles, letters.substr(axis, 1)) - titles.begin();
    if (std::ranges::max(found) == titles.size()) return false;
    axes = found;
    return true;
  }

  void read_comment(const Path& path, Index line, std::vector<std::string> cells) {
    const std::size_t equals = cells[0].find('=');
    if (equals == std::string::npos) return;
    const std::string key = lower_case(trimmed(cells[0].substr(1, equals - 1)));
    cells[0] = trimmed(cells[0].substr(equals + 1));
    if (key == "coordinatesystem") signs = signs_of(path, cells[0].substr(0, cells[0].find_first_of(",;\t")));
    if (key != "columns" || cells.size() == 1) return;
    std::ranges::transform(cells, cells.begin(), lower_case);
    if (!find_axes(cells, "xyz")) fail_at_line(path, line, "lacks one of the columns x, y and z");
    if (std::ranges::count(cells, "") + kStatusColumn != cells.size()) status = SIZE_MAX;
  }

  /// Returns whether the row names three axes. Slicer's tables name them for their system.
  bool read_titles(const Path& path, std::vector<std::string> cells) {
    for (std::string& cell : cells) {
      cell = lower_case(cell);
      if (cell.size() > 1 && trimmed(cell.substr(1), " _()[]") == "mm") cell.resize(1);
    }
    for (const std::string system : {"lps", "ras", "xyz"}) {
      if (!find_axes(cells, system)) continue;
      if (system != "xyz" || !signs) signs = signs_of(path, system == "ras" ? "ras" : "lps");
      status = std::ranges::count(cells, "defined") > 0 ? std::ranges::find(cells, "defined") - cells.begin()
                                                        : SIZE_MAX;
      return has_titles = true;
    }
    return false;
  }
};

std::vector<Vec3> points_of_table(const Path& path, const ParsedTable& table) {
  PointColumns columns;
  std::vector<Vec3> points;
  for (const TableRow& row : table.rows) {
    if (row.cells[0].starts_with('#')) columns.read_comment(path, row.line, row.cells);
    const bool is_caption = !columns.signs && std::ranges::count(row.cells, "") + 1 == std::ssize(row.cells);
    if (row.cells[0].starts_with('#') || is_caption ||
        (points.empty() && columns.read_titles(path, row.cells)))
      continue;
    if (!columns.signs) {
      fail_at_line(
          path, row.line,
          R"(comes before any "# CoordinateSystem = LPS" or title row; start with "x,y,z" for LPS or )"
          R"("r,a,s" for RAS)");
    }
    if (row.cells.size() <= std::ranges::max(columns.axes))
      fail_at_line(path, row.line, "has too few columns to hold x, y and z");
    // Under a title it is a flag, and in .fcsv a code of which 2 means placed.
    const std::string status = row.cell(columns.status);
    if (status == "0" || (!columns.has_titles && (status == "1" || status == "3")) ||
        std::ranges::all_of(columns.axes, [&](std::size_t column) { return row.cells[column].empty(); }))
      continue;
    if (const std::string label = lower_case(row.cells[0]); label == "total" || label == "sum")
      fail_at_line(path, row.line, "looks like a spreadsheet's total; remove it, or rename the point");
    Vec3& point = points.emplace_back(*columns.signs);
    for (int axis = 0; axis < 3; ++axis) {
      const std::string& cell = row.cells[columns.axes[axis]];
      point[axis] *= as_number(cell).value_or(NAN);
      if (std::isnan(point[axis]))
        fail_at_line(path, row.line,
                     fmt::format("has \"{:.40}\" for {}; give a number such as -12.5", cell, "xyz"[axis]));
    }
  }
  return points;
}

}  // namespace

std::vector<Vec3> read_markups(const Path& path) {
  const std::string text = read_text(path);
  std::vector<Vec3> points = holds_json(path, text) ? points_of_json(path, parse_json(path, text))
                                                    : points_of_table(path, parse_table(path, text));
  if (points.empty())
    fail_to_read(path, "it holds no placed points; place one in 3D Slicer, and save it again");
  return points;
}

}  // namespace tubula
