#include "tubula/io/metaimage.hpp"

#include <cstdlib>
#include <map>
#include <string>

#include "tubula/io/deflate.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/header_checks.hpp"
#include "tubula/io/itk_file.hpp"
#include "tubula/io/text.hpp"

namespace tubula {
namespace {

/// Takes the lines of a MetaImage header off the front of `bytes`. ElementDataFile is always the last.
std::map<std::string, std::string> take_header(const std::filesystem::path& path, std::string_view& bytes) {
  std::map<std::string, std::string> fields;
  while (!fields.contains("ElementDataFile")) {
    if (bytes.empty()) fail_as_damaged(path, "it has no complete MetaImage header");
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
      fields[trimmed(line.substr(0, equals))] = trimmed(line.substr(equals + 1));
    }
  }
  return fields;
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
  if (!is_set("CompressedData")) return reader.read();
  const Wrapper wrapper = bytes.starts_with(kGzipSignature) ? Wrapper::gzip : Wrapper::zlib;
  const auto voxels = inflate(bytes, wrapper, static_cast<std::size_t>(promised), 0, options.threads);
  if (!voxels) fail_as_damaged(data_path, "its compressed data are incomplete or corrupt");
  check_holds(data_path, promised, voxels->bytes.size());
  const bool big_endian = is_set("BinaryDataByteOrderMSB") || is_set("ElementByteOrderMSB");
  return big_endian ? reader.read() : reader.adopt(voxels->share_from(0));
}

}  // namespace tubula
