#include "tubula/io/metaimage.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <string>

#include "tubula/io/deflate.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/itk_file.hpp"

namespace tubula {
namespace {

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t\r") + 1 - first));
}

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

}  // namespace

Image read_metaimage(const std::filesystem::path& path, const ReadOptions& options) {
  const MappedFile file(path);
  std::string_view bytes = file.bytes();
  auto fields = take_header(path, bytes);
  const auto is_set = [&](const char* key) { return fields[key].find_first_of("Tt1") == 0; };
  const ItkReader reader(path, ImageFormat::metaimage, options);
  const std::string& source = fields["ElementDataFile"];
  const bool file_per_slice = source.starts_with("LIST") || source.find('%') != std::string::npos;
  if (file_per_slice || (fields.contains("BinaryData") && !is_set("BinaryData"))) return reader.read();

  const bool attached = source == "LOCAL" || source == "Local" || source == "local";
  const std::filesystem::path data_path = attached ? path : path.parent_path() / source;
  if (!attached && !std::filesystem::is_regular_file(data_path)) {
    fail_to_read(path, fmt::format("its data file {} is missing; keep the two together", data_path.string()));
  }
  const MappedFile data_file(data_path);
  if (!attached) bytes = data_file.bytes();
  if (const auto skip = std::strtoll(fields["HeaderSize"].c_str(), nullptr, 10); skip > 0) {
    bytes = data_file.bytes().substr(std::min<std::size_t>(skip, data_file.bytes().size()));
  }
  const double promised = reader.decoded_bytes();
  std::optional<Inflated> voxels;
  if (is_set("CompressedData")) {
    const Wrapper wrapper = bytes.starts_with(kGzipSignature) ? Wrapper::gzip : Wrapper::zlib;
    voxels = inflate(bytes, wrapper, static_cast<std::size_t>(promised));
    if (!voxels) fail_as_damaged(data_path, "its compressed data are incomplete or corrupt");
    bytes = voxels->bytes;
  }
  if (static_cast<double>(bytes.size()) < promised) {
    fail_as_damaged(data_path, fmt::format("it holds {} of {:.0f} bytes of voxels", bytes.size(), promised));
  }
  const bool big_endian = is_set("BinaryDataByteOrderMSB") || is_set("ElementByteOrderMSB");
  return voxels && !big_endian ? reader.adopt(voxels->share_from(0)) : reader.read();
}

}  // namespace tubula
