#include "tubula/io/image/formats.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "tubula/io/files/ascii_text.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/companions.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_file.hpp"
#include "tubula/io/image/pixel_cast.hpp"
#include "tubula/io/labels/slicer_segments.hpp"

namespace tubula {
namespace {

/// The value of a header nrrd_field, or nothing. An empty line ends the header.
std::string_view nrrd_field(std::string_view bytes, std::string_view key) {
  while (!bytes.empty() && bytes.front() != '\n' && bytes.front() != '\r') {
    const std::string_view line = bytes.substr(0, bytes.find('\n'));
    if (line.starts_with(key) && line.substr(key.size()).starts_with(": "))
      return line.substr(key.size() + 2);
    bytes.remove_prefix(std::min(line.size() + 1, bytes.size()));
  }
  return {};
}

double nrrd_scale(std::string_view bytes) {
  const std::map<std::string_view, double> known{
      {"m", 1000}, {"cm", 10}, {"um", 1e-3}, {"µm", 1e-3}, {"micron", 1e-3}, {"microns", 1e-3}, {"nm", 1e-6}};
  std::string_view units = nrrd_field(bytes, "space units");
  if (units.empty()) units = nrrd_field(bytes, "units");
  units.remove_prefix(std::min(units.find_first_not_of("\" "), units.size()));
  const auto found = known.find(units.substr(0, units.find('"')));
  return found == known.end() ? 1 : found->second;
}

/// The first three numbers of each vector such as "(1,0,0)". ITK has checked their form.
std::vector<Vec3> vectors_in(std::string_view text) {
  std::vector<Vec3> vectors;
  for (std::size_t at = 0; (at = text.find('(', at)) != std::string_view::npos;) {
    Vec3& vector = vectors.emplace_back();
    for (int axis = 0; axis < 3 && at < text.size(); ++axis) {
      const std::size_t end = text.find_first_of(",)", ++at);
      vector[axis] = as_number(trimmed(text.substr(at, end - at))).value_or(0);
      at = end;
    }
  }
  return vectors;
}

/// ITK 5.2 mirrors the wrong axis of LAS, and takes a space with time for LPS.
void place_anterior_space(const std::filesystem::path& path, std::string_view bytes, Geometry& geometry) {
  const std::string space = lower_case(trimmed(nrrd_field(bytes, "space")));
  const bool is_anterior =
      space.starts_with("las") || space.starts_with("ras") || space.find("anterior") != std::string::npos;
  const std::vector<Vec3> steps = vectors_in(nrrd_field(bytes, "space directions"));
  if (!is_anterior || steps.size() < 3) return;
  // Adding 0 leaves no negative zeros.
  const auto in_lps = [&](const Vec3& v) { return v * Vec3{space[0] == 'r' ? -1.0 : 1.0, -1, 1} + Vec3{}; };
  const std::vector<Vec3> origin = vectors_in(nrrd_field(bytes, "space origin"));
  geometry.origin = origin.empty() ? Vec3{} : in_lps(origin.front());
  set_axes(path, {in_lps(steps[0]), in_lps(steps[1]), in_lps(steps[2])}, geometry);
}

/// ITK does not verify a gzip checksum, and decompresses slowly. This takes over for the usual layout.
Image read_voxels(const std::filesystem::path& path, std::string_view bytes, const ReadOptions& options) {
  const ItkReader reader(path, ImageFormat::nrrd, options);
  const double promised = reader.decoded_bytes();
  const std::string encoding = lower_case(trimmed(nrrd_field(bytes, "encoding")));
  const bool is_gzip = encoding.starts_with("gz");
  // A digit may stand for eight bytes.
  const double growth = encoding == "raw" ? 1 : is_gzip ? kMostInflation : 8;
  if (encoding.starts_with("bz")) fail_to_read(path, "bzip2 is not supported; save it with gzip, or raw");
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
  if (nrrd_field(bytes, "endian").starts_with("big") || static_cast<double>(voxels->bytes.size()) > promised)
    return reader.read();
  // Channels need not be the fastest axis of the file.
  const Image image = reader.adopt(voxels->share_from(0));
  return image.channels() == 1 ? image : reader.read();
}

}  // namespace

Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options) {
  const MappedFile file(path);
  // ITK takes a list of volumes for channels.
  const bool is_list = nrrd_field(file.bytes(), "kinds").find("list") != std::string_view::npos;
  const ReadOptions whole{.threads = options.threads, .expect = options.expect};
  Image image = read_voxels(path, file.bytes(), is_list ? whole : options);
  if (is_list) {
    image = !options.frame && has_slicer_segments(file.bytes())
                ? merge_slicer_layers(path, file.bytes(), image, options)
                : channel_of(image, choose_frame(path, image.channels(), options));
  }
  const double scale = nrrd_scale(file.bytes());
  Geometry geometry = image.geometry();
  place_anterior_space(path, file.bytes(), geometry);
  geometry.origin = geometry.origin * scale;
  for (int axis = 0; axis < geometry.dimension(); ++axis) geometry.spacing[axis] *= scale;
  return image.with_geometry(geometry);
}

}  // namespace tubula
