#include <fmt/printf.h>
#include <fmt/ranges.h>

#include <regex>
#include <sstream>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

/// Adding 0 leaves no negative zeros.
std::string listed(const auto& vector, int axes, std::string_view separator = " ") {
  const std::array values{vector.x + 0, vector.y + 0, vector.z + 0};
  return fmt::format("{}", fmt::join(values.begin(), values.begin() + axes, separator));
}

}  // namespace

TextHeader::TextHeader(const std::filesystem::path& header_path)
    : path(header_path), file(path), rest(file.bytes()) {
  // An empty line ends the header of NRRD, as do the names of a list, and ElementDataFile that of MetaImage.
  const bool is_nrrd = rest.starts_with("NRRD");
  while (!rest.empty() && !fields.contains("ElementDataFile") && !source.starts_with("LIST")) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (is_nrrd && trimmed(line).empty()) break;
    const std::size_t sign = line.find_first_of(":=");
    if (sign == std::string_view::npos) continue;
    const std::string key = trimmed(line.substr(0, sign));
    fields[key] = trimmed(line.substr(sign + (line.substr(sign).starts_with(":=") ? 2 : 1)));
    if (key == "ElementDataFile" || key == "data file" || key == "datafile") source = fields[key];
  }
  if (!is_nrrd && lower_case(source) == "local") source.clear();
}

std::vector<std::filesystem::path> TextHeader::data_files() const {
  constexpr Index kMostFiles = 1 << 20;
  std::vector<std::filesystem::path> files;
  if (source.starts_with("LIST")) {
    std::istringstream lines{std::string(rest)};
    for (std::string line; std::getline(lines, line) && !trimmed(line).empty();)
      files.push_back(path.parent_path() / trimmed(line));
  } else if (source.find('%') != std::string::npos) {
    // ITK hands the name to sprintf, and guesses a step that is not given.
    static const std::regex pattern(
        R"(([^%]*%\.?\d{0,2}[di][^% ]*)(?: +(\d{1,9})(?: +(\d{1,9}) +(-?\d{1,9})(?: +\d)?)?)?)");
    std::smatch parts;
    if (source.size() > 1000 || !std::regex_match(source, parts, pattern) ||
        (parts[4].matched && std::stol(parts[4]) == 0))
      fail_to_read(path, "its data file is no pattern such as \"slice%03d.raw 1 40 1\"; repair it");
    const std::string lengths = (*this)["DimSize"];
    const Index first = parts[2].matched ? std::stol(parts[2]) : 1;
    const Index step = parts[4].matched ? std::stol(parts[4]) : 1;
    const Index count = parts[3].matched
                            ? (std::stol(parts[3]) - first) / step + 1
                            : std::strtol(&lengths[lengths.find_last_of(" \t") + 1], nullptr, 10);
    for (Index i = 0; i < std::min(count, kMostFiles); ++i)
      files.push_back(path.parent_path() / fmt::sprintf(parts[1].str(), first + i * step));
  } else if (!source.empty()) {
    files.push_back(path.parent_path() / source);
  }
  return files;
}

std::string nrrd_header(const Image& image, bool as_volume) {
  // In the order of PixelType.
  constexpr std::array kTypes{"uint8", "int8", "uint16", "int16", "uint32", "int32", "float", "double"};
  const Geometry& grid = image.geometry();
  const int axes = is_flat(grid) && !as_volume ? 2 : 3;
  const int channels = image.channels();
  const bool is_colour = image.type() == PixelType::uint8 && (channels == 3 || channels == 4);
  std::string steps = channels == 1 ? "" : " none";
  std::string kinds = channels == 1   ? ""
                      : !is_colour    ? " vector"
                      : channels == 3 ? " RGB-color"
                                      : " RGBA-color";
  for (int axis = 0; axis < axes; ++axis) {
    steps += " (" + listed(grid.direction.at(axis) * grid.spacing[axis], axes, ",") + ')';
    kinds += " domain";
  }
  return fmt::format(
      "NRRD0004\ntype: {}\ndimension: {}\n{}\nsizes: {}{}\nspace directions:{}\nkinds:{}\nendian: "
      "little\nspace origin: ({})\n{}",
      kTypes.at(static_cast<int>(image.type())), axes + (channels == 1 ? 0 : 1),
      axes == 2 ? "space dimension: 2" : "space: left-posterior-superior",
      channels == 1 ? "" : fmt::format("{} ", channels), listed(grid.size, axes), steps, kinds,
      listed(grid.origin, axes, ","),
      grid.units == Units::pixels ? fmt::format("{}:={}\n", kUnitsKey, kPixelUnitsNote) : "");
}

std::string metaimage_header(const Image& image) {
  constexpr std::array kTypes{"UCHAR", "CHAR", "USHORT", "SHORT", "UINT", "INT", "FLOAT", "DOUBLE"};
  const Geometry& grid = image.geometry();
  const int axes = is_flat(grid) ? 2 : 3;
  std::string directions;
  for (int axis = 0; axis < axes; ++axis) directions += ' ' + listed(grid.direction.at(axis), axes);
  return fmt::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\nTransformMatrix "
      "={}\nOffset = {}\nElementSpacing = {}\n{}DimSize = {}\nElementNumberOfChannels = {}\nElementType = "
      "MET_{}\n",
      axes, directions, listed(grid.origin, axes), listed(grid.spacing, axes),
      grid.units == Units::pixels ? fmt::format("{} = {}\n", kUnitsKey, kPixelUnitsNote) : "",
      listed(grid.size, axes), image.channels(), kTypes.at(static_cast<int>(image.type())));
}

}  // namespace tubula
