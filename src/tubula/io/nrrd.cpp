#include "tubula/io/nrrd.hpp"

#include <algorithm>
#include <map>

#include "tubula/io/companions.hpp"
#include "tubula/io/deflate.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/header_checks.hpp"
#include "tubula/io/itk_file.hpp"
#include "tubula/io/pixel_cast.hpp"
#include "tubula/io/text.hpp"

namespace tubula {
namespace {

/// The value of a header field, or nothing. An empty line ends the header.
std::string_view field(std::string_view bytes, std::string_view key) {
  while (!bytes.empty() && bytes.front() != '\n' && bytes.front() != '\r') {
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    if (line.starts_with(key) && line.substr(key.size()).starts_with(": "))
      return line.substr(key.size() + 2);
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
  }
  return {};
}

double millimetres_per_unit(std::string_view bytes) {
  const std::map<std::string_view, double> known{
      {"m", 1000}, {"cm", 10}, {"um", 1e-3}, {"µm", 1e-3}, {"micron", 1e-3}, {"microns", 1e-3}, {"nm", 1e-6}};
  std::string_view units = field(bytes, "space units");
  if (units.empty()) units = field(bytes, "units");
  units.remove_prefix(std::min(units.find_first_not_of("\" "), units.size()));
  const auto found = known.find(units.substr(0, units.find('"')));
  return found == known.end() ? 1 : found->second;
}

/// ITK does not verify a gzip checksum, and decompresses slowly. This takes over for the usual layout.
Image read_voxels(const std::filesystem::path& path, std::string_view bytes, const ReadOptions& options) {
  const ItkReader reader(path, ImageFormat::nrrd, options);
  const double promised = reader.decoded_bytes();
  const std::string encoding = lower_case(trimmed(field(bytes, "encoding")));
  const bool is_gzip = encoding.starts_with("gz");
  // A digit may stand for eight bytes.
  const double growth = encoding == "raw"            ? 1
                        : is_gzip                    ? kMostInflation
                        : encoding.starts_with("bz") ? kMostCompression
                                                     : 8;
  const std::size_t header_end = bytes.find("\n\n");
  std::string_view stream = header_end == std::string_view::npos ? "" : bytes.substr(header_end + 2);
  std::optional<MappedFile> data_file;
  const std::optional<std::string> source = data_file_of(path);
  if (source && std::filesystem::is_regular_file(path.parent_path() / *source))
    stream = data_file.emplace(path.parent_path() / *source).bytes();
  // Otherwise the voxels are in a list of files.
  if (!source || data_file) check_holds(path, promised, (data_file ? stream : bytes).size(), growth);
  check_size(path, reader.geometry().size, promised, options);
  if (!is_gzip || !stream.starts_with(kGzipSignature)) return reader.read();

  const auto voxels = inflate(stream, Wrapper::gzip, static_cast<std::size_t>(promised), 0, options.threads);
  if (!voxels || static_cast<double>(voxels->bytes.size()) < promised)
    fail_as_damaged(path, "its gzip data are incomplete or corrupt");
  if (field(bytes, "endian").starts_with("big") || static_cast<double>(voxels->bytes.size()) > promised)
    return reader.read();
  // Channels need not be the fastest axis of the file.
  const Image image = reader.adopt(voxels->share_from(0));
  return image.channels() == 1 ? image : reader.read();
}

}  // namespace

Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options) {
  const MappedFile file(path);
  // ITK takes a list of volumes for channels.
  const bool is_list = field(file.bytes(), "kinds").find("list") != std::string_view::npos;
  const ReadOptions whole{.threads = options.threads, .expect = options.expect};
  Image image = read_voxels(path, file.bytes(), is_list ? whole : options);
  if (is_list) image = channel_of(image, choose_frame(path, image.channels(), options));
  const double scale = millimetres_per_unit(file.bytes());
  Geometry geometry = image.geometry();
  geometry.origin = geometry.origin * scale;
  for (int axis = 0; axis < geometry.dimension(); ++axis) geometry.spacing[axis] *= scale;
  return image.with_geometry(geometry);
}

}  // namespace tubula
