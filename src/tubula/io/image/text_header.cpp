#include <fmt/printf.h>

#include <regex>
#include <sstream>

#include "tubula/io/files/text.hpp"
#include "tubula/io/image/formats.hpp"

namespace tubula {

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

}  // namespace tubula
