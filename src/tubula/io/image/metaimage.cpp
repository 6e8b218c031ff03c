#include "tubula/io/image/formats.hpp"

#include <fmt/printf.h>

#include <cstdlib>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_file.hpp"

namespace tubula {
namespace {

/// Takes the lines of a MetaImage header off the front of `bytes`. ElementDataFile is always the last.
std::map<std::string, std::string> take_header(const std::filesystem::path& path, std::string_view& bytes) {
  std::map<std::string, std::string> fields;
  if (bytes.starts_with("\xEF\xBB\xBF"))
    fail_to_read(path, "it begins with a byte-order mark; save it as ASCII, or as UTF-8 without one");
  while (!fields.contains("ElementDataFile")) {
    if (bytes.empty()) fail_as_damaged(path, "it has no complete MetaImage header");
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
      fields[trimmed(line.substr(0, equals))] = trimmed(line.substr(equals + 1));
    }
  }
  for (const char* key :
       {"DimSize", "ElementSpacing", "ElementSize", "Offset", "Position", "TransformMatrix"}) {
    if (fields[key].find(',') != std::string::npos)
      fail_to_read(path, fmt::format("its {} holds a comma; give numbers such as 0.5, between spaces", key));
  }
  return fields;
}

std::vector<Index> whole_numbers(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<Index>(words), {}};
}

/// The names that a source such as "slice%03d.raw 1 40 1" stands for, up to `most`.
std::vector<std::string> numbered_names(const std::filesystem::path& path, const std::string& source,
                                        Index most) {
  const std::size_t percent = source.find('%');
  const std::size_t letter =
      source.find_first_not_of("0123456789", percent + (source[percent + 1] == '.' ? 2 : 1));
  const std::size_t end = std::min(source.find(' ', percent), source.size());
  std::vector<Index> range = whole_numbers(source.substr(end));
  if (range.empty()) range = {1};
  if (range.size() == 1) range = {range[0], range[0] + most - 1, 1};
  // ITK hands the name to sprintf, and guesses a step that is not given.
  if (letter >= end || letter > percent + 3 || (source[letter] != 'd' && source[letter] != 'i') ||
      source.rfind('%') != percent || range.size() != 3 || std::ranges::min(range) < 0 ||
      std::ranges::max(range) > 1 << 30) {
    fail_to_read(path, "its ElementDataFile is no pattern such as \"slice%03d.raw 1 40 1\"; repair it");
  }
  std::vector<std::string> names;
  for (Index number = range[0]; number <= range[1] && std::ssize(names) < most; number += range[2])
    names.push_back(fmt::sprintf(source.substr(0, end), number));
  return names;
}

/// ITK leaves zeros for slices that are missing or short. `list` is the text after the header.
void check_slice_files(const std::filesystem::path& path, const std::string& source, std::string_view list,
                       const std::vector<Index>& lengths, double least_bytes) {
  const bool is_list = source.starts_with("LIST");
  const std::vector<Index> stated = whole_numbers(is_list ? source.substr(4) : "");
  const Index axes = std::ssize(lengths);
  const Index axes_in_file = stated.empty() || stated[0] < 1 || stated[0] > axes ? axes - 1 : stated[0];
  Index count = 1;
  for (Index axis = std::max<Index>(axes_in_file, 0); axis < axes; ++axis) count *= lengths[axis];
  std::vector<std::string> names;
  if (!is_list) names = numbered_names(path, source, count);
  std::istringstream lines{std::string(is_list ? list : "")};
  for (std::string line; std::ssize(names) < count && std::getline(lines, line);)
    names.push_back(trimmed(line));
  if (std::ssize(names) < count)
    fail_as_damaged(path, fmt::format("it names {} of {} data files", names.size(), count));
  for (const std::string& name : names) {
    const std::filesystem::path file = path.parent_path() / name;
    check_data_file_exists(path, file);
    check_holds(file, least_bytes / static_cast<double>(count), MappedFile(file).bytes().size());
  }
}

Index count_words(std::string_view text) {
  Index words = 0;
  for (std::size_t at = 0; at < text.size(); ++at)
    words += text[at] > ' ' && (at == 0 || text[at - 1] <= ' ') ? 1 : 0;
  return words;
}

}  // namespace

Image read_metaimage(const std::filesystem::path& path, const ReadOptions& options) {
  const MappedFile file(path);
  std::string_view bytes = file.bytes();
  auto fields = take_header(path, bytes);
  const auto is_set = [&](const char* key) { return fields[key].find_first_of("Tt1") == 0; };
  const ItkReader reader(path, ImageFormat::metaimage, options);
  const std::string& source = fields["ElementDataFile"];
  const double promised = reader.decoded_bytes();
  const auto check_room = [&] { check_size(path, reader.geometry().size, promised, options); };
  if (source.starts_with("LIST") || source.find('%') != std::string::npos) {
    check_room();
    const bool is_raw = !is_set("CompressedData") && (!fields.contains("BinaryData") || is_set("BinaryData"));
    check_slice_files(path, source, bytes, whole_numbers(fields["DimSize"]), is_raw ? promised : 0);
    return reader.read();
  }

  const bool attached = lower_case(source) == "local";
  const std::filesystem::path data_path = attached ? path : path.parent_path() / source;
  if (!attached) check_data_file_exists(path, data_path);
  const MappedFile data_file(data_path);
  if (!attached) bytes = data_file.bytes();
  if (const auto skip = std::strtoll(fields["HeaderSize"].c_str(), nullptr, 10); skip > 0) {
    bytes = data_file.bytes().substr(std::min<std::size_t>(skip, data_file.bytes().size()));
  }
  if (fields.contains("BinaryData") && !is_set("BinaryData")) {
    if (static_cast<double>(count_words(bytes)) < reader.value_count())
      fail_as_damaged(data_path, "values are missing");
    check_room();
    return reader.read();
  }
  check_holds(data_path, promised, bytes.size(), is_set("CompressedData") ? kMostInflation : 1);
  check_room();
  if (!is_set("CompressedData")) {
    if (fields["HeaderSize"] != "-1" && static_cast<double>(bytes.size()) > promised + 2) {
      notify(options, data_path,
             fmt::format("it holds {} bytes, of which the header uses {:.0f}; check DimSize and ElementType",
                         bytes.size(), promised));
    }
    return reader.read();
  }
  const Wrapper wrapper = bytes.starts_with(kGzipSignature) ? Wrapper::gzip : Wrapper::zlib;
  const auto voxels = inflate(bytes, wrapper, static_cast<std::size_t>(promised), 0, options.threads);
  if (!voxels) fail_as_damaged(data_path, "its compressed data are incomplete or corrupt");
  check_holds(data_path, promised, voxels->bytes.size());
  const bool big_endian = is_set("BinaryDataByteOrderMSB") || is_set("ElementByteOrderMSB");
  return big_endian ? reader.read() : reader.adopt(voxels->share_from(0));
}

}  // namespace tubula
