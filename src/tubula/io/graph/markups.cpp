#include "tubula/io/graph/markups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "tubula/io/files/ascii_text.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"

namespace tubula {
namespace {

using Json = nlohmann::json;
using Path = std::filesystem::path;

constexpr std::string_view kSeparators = ",;\t";

/// The factors that take a point to LPS. Older files give the system as a number.
Vec3 signs_of(const Path& path, const std::string& system) {
  const std::string word = lower_case(trimmed(system));
  if (word == "lps" || word == "1") return {1, 1, 1};
  if (word == "ras" || word == "0") return {-1, -1, 1};
  fail_to_read(path, fmt::format("its coordinate system is \"{:.40}\"; save it in LPS or RAS", system));
}

double markup_scale(const Path& path, const Json& markup) {
  const Json units = markup.value("coordinateUnits", Json("mm"));
  // The other form is a coded term: code, scheme and meaning.
  const Json& code = units.is_array() && !units.empty() ? units[0] : units;
  if (code == "mm") return 1;
  if (code == "um") return 1e-3;
  fail_to_read(path, fmt::format("its coordinateUnits are {:.40}; save it in mm", code.dump(-1, ' ', true)));
}

std::vector<Vec3> points_of_json(const Path& path, const Json& root) {
  if (!root.contains("markups") || !root["markups"].is_array())
    fail_to_read(path, "it has no list of \"markups\"; save a point list from 3D Slicer");
  std::vector<Vec3> points;
  for (const Json& markup : root["markups"]) {
    // Their control points are handles, not places in a vessel.
    if (const std::string type = markup.value("type", ""); type == "ROI" || type == "Plane") continue;
    const Vec3 factors = signs_of(path, markup.value("coordinateSystem", "LPS")) * markup_scale(path, markup);
    int number = 0;
    for (const Json& point : markup.value("controlPoints", Json::array())) {
      ++number;
      const std::string status = lower_case(trimmed(point.value("positionStatus", "defined")));
      if (status == "undefined" || status == "preview" || status == "missing") continue;
      if (status != "defined")
        fail_to_read(
            path, fmt::format(
                      R"(control point {} has the positionStatus "{:.40}"; make it "defined" or "undefined")",
                      number, status));
      const Json position = point.value("position", Json());
      if (!position.is_array() || position.size() != 3 || !std::ranges::all_of(position, &Json::is_number))
        fail_to_read(path, fmt::format("control point {} needs a \"position\" of three numbers", number));
      points.push_back(Vec3{position[0], position[1], position[2]} * factors);
    }
  }
  return points;
}

std::vector<Vec3> read_json(const Path& path, std::string_view text) {
  try {
    return points_of_json(path, Json::parse(text, nullptr, true, /*ignore_comments=*/true));
  } catch (const Json::parse_error& error) {
    const auto line = 1 + std::ranges::count(text.substr(0, error.byte), '\n');
    fail_to_read(
        path, fmt::format("its JSON breaks off or is malformed at line {}; save it again, as UTF-8", line));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail_to_read(path, fmt::format("a field is not as 3D Slicer writes it ({}); save it again",
                                   cause.substr(cause.find("] ") + 2)));
  }
}

/// Reads .fcsv, or a table whose title row names the axes, also after a spreadsheet has saved it.
class FiducialTable {
 public:
  FiducialTable(const Path& path, std::string_view text) : path_(path), rest_(text) {}

  std::vector<Vec3> read() {
    while (!rest_.empty()) {
      const std::vector<std::string> fields = next_row();
      if (fields[0].starts_with('#')) {
        read_comment(fields);
        continue;
      }
      const auto filled = std::ssize(fields) - std::ranges::count(fields, "");
      const bool is_caption = filled == 1 && !signs_;
      if (filled > 0 && !is_caption && !(points_.empty() && read_titles(fields))) read_point(fields);
    }
    return points_;
  }

 private:
  // Since Slicer 5, a column that the header does not name follows those that it does.
  static constexpr std::size_t kStatusColumn = 14;

  /// A row's first separator counts for all of it, so a decimal comma may stand between semicolons. That
  /// of a title row counts for the rest, which may start with such a number.
  std::vector<std::string> next_row() {
    line_ = next_line_++;
    std::vector<std::string> fields(1);
    if (!has_titles_) separator_ = 0;
    bool quoted = false;
    bool had_quote = false;
    while (!rest_.empty()) {
      const char letter = rest_.front();
      rest_.remove_prefix(1);
      const bool ends_line = letter == '\n' || (letter == '\r' && !rest_.starts_with('\n'));
      if (ends_line && !quoted) break;
      next_line_ += ends_line ? 1 : 0;
      if (letter == '"' && (had_quote || trimmed(fields.back()).empty())) {
        quoted = !quoted;
        had_quote = true;
      } else if (!quoted &&
                 (separator_ == 0 ? kSeparators.find(letter) != std::string::npos : letter == separator_)) {
        separator_ = letter;
        had_quote = false;
        fields.emplace_back();
      } else {
        fields.back() += letter;
      }
    }
    if (quoted) fail("opens a quotation that is never closed");
    for (std::string& field : fields) field = trimmed(field);
    return fields;
  }

  void read_comment(std::vector<std::string> fields) {
    const std::size_t equals = fields[0].find('=');
    if (equals == std::string::npos) return;
    const std::string key = lower_case(trimmed(fields[0].substr(1, equals - 1)));
    fields[0] = trimmed(fields[0].substr(equals + 1));
    if (key == "coordinatesystem") signs_ = signs_of(path_, fields[0]);
    if (key != "columns" || fields.size() == 1) return;
    std::ranges::transform(fields, fields.begin(), lower_case);
    for (int axis = 0; axis < 3; ++axis) {
      columns_[axis] = std::ranges::find(fields, std::string(1, "xyz"[axis])) - fields.begin();
      if (columns_[axis] == fields.size()) fail(fmt::format("names no column {}", "xyz"[axis]));
    }
    if (std::ranges::count(fields, "") + kStatusColumn != fields.size()) status_column_ = SIZE_MAX;
  }

  /// Returns whether the row names three axes. Slicer's tables name them for their system.
  bool read_titles(std::vector<std::string> fields) {
    for (std::string& field : fields) {
      field = lower_case(field);
      if (field.size() > 1 && trimmed(field.substr(1), " _()[]") == "mm") field.resize(1);
    }
    const auto column_of = [&](const std::string& title) -> std::size_t {
      return std::ranges::find(fields, title) - fields.begin();
    };
    for (const std::string system : {"lps", "ras", "xyz"}) {
      const std::array columns{column_of({system[0]}), column_of({system[1]}), column_of({system[2]})};
      if (std::ranges::max(columns) == fields.size()) continue;
      columns_ = columns;
      if (system != "xyz" || !signs_) signs_ = signs_of(path_, system == "ras" ? "ras" : "lps");
      status_column_ = column_of("defined") < fields.size() ? column_of("defined") : SIZE_MAX;
      has_titles_ = true;
      return true;
    }
    return false;
  }

  void read_point(const std::vector<std::string>& fields) {
    if (!signs_) {
      fail(
          R"(comes before any "# CoordinateSystem = LPS" or title row; start with "x,y,z" for LPS or "r,a,s" for RAS)");
    }
    if (fields.size() <= std::ranges::max(columns_)) fail("has too few columns to hold x, y and z");
    const std::string status = fields.size() > status_column_ ? fields[status_column_] : "";
    // Under a title it is a flag, and in .fcsv a code of which 2 means placed.
    const bool is_unplaced = status == "0" || (!has_titles_ && (status == "1" || status == "3"));
    if (is_unplaced ||
        std::ranges::all_of(columns_, [&](std::size_t column) { return fields[column].empty(); }))
      return;
    points_.push_back(Vec3{coordinate(fields, 0), coordinate(fields, 1), coordinate(fields, 2)} * *signs_);
  }

  double coordinate(const std::vector<std::string>& fields, int axis) const {
    const std::string& field = fields[columns_[axis]];
    std::string digits = field.substr(field.starts_with('+') ? 1 : 0);
    // No scan is wide enough for a comma to separate thousands.
    std::ranges::replace(digits, ',', '.');
    double value = NAN;
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, value).ptr != end || !std::isfinite(value))
      fail(fmt::format("has \"{:.40}\" for {}; give a number such as -12.5", field, "xyz"[axis]));
    return value;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    fail_to_read(path_, fmt::format("line {} {}", line_, problem));
  }

  const Path& path_;
  std::string_view rest_;
  int line_ = 0;
  int next_line_ = 1;
  std::optional<Vec3> signs_;
  std::array<std::size_t, 3> columns_{1, 2, 3};
  std::size_t status_column_ = kStatusColumn;
  bool has_titles_ = false;
  char separator_ = 0;
  std::vector<Vec3> points_;
};

}  // namespace

std::vector<Vec3> read_markups(const Path& path) {
  const std::string text = as_ascii(MappedFile(path).bytes());
  if (text.find('\0') != std::string::npos)
    fail_to_read(path, "it is not text; give a .mrk.json or .fcsv from 3D Slicer, or a CSV of x, y and z");
  const bool is_json =
      lower_case(path.extension().string()) == ".json" || trimmed(text, " \t\r\n").starts_with('{');
  std::vector<Vec3> points = is_json ? read_json(path, text) : FiducialTable(path, text).read();
  if (points.empty())
    fail_to_read(path, "it holds no placed points; place one in 3D Slicer, and save it again");
  return points;
}

}  // namespace tubula
