#include <fmt/format.h>

#include <iomanip>
#include <sstream>

#include "tubula/core/host_memory.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_reader.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

/// The first three numbers of each vector such as "(1,0,0)". ITK has checked their form.
std::vector<Vec3> vectors_in(const std::string& text) {
  std::vector<Vec3> vectors;
  std::istringstream stream(text);
  for (char comma = 0; stream.ignore(INT_MAX, '(').good();) {
    Vec3& vector = vectors.emplace_back();
    stream >> vector.x >> comma >> vector.y >> comma >> vector.z;
  }
  return vectors;
}

/// ITK 5.2 mirrors the wrong axis of LAS, and takes a space with time for LPS.
void place_anterior_space(const TextHeader& header, Geometry& geometry) {
  const std::string space = lower_case(header["space"]);
  const std::vector<Vec3> steps = vectors_in(header["space directions"]);
  if (steps.size() < 3 ||
      !(space.starts_with("las") || space.starts_with("ras") || space.find("anterior") != std::string::npos))
    return;
  // Adding 0 leaves no negative zeros.
  const auto in_lps = [&](const Vec3& v) { return v * Vec3{space[0] == 'r' ? -1.0 : 1.0, -1, 1} + Vec3{}; };
  geometry.origin = in_lps(vectors_in(header["space origin"] + "(0,0,0)").front());
  set_axes(header.path, {in_lps(steps[0]), in_lps(steps[1]), in_lps(steps[2])}, geometry);
}

/// "space units" has a unit for each axis of the world, and "units" one for each of the array, even of its
/// channels.
void apply_units(const TextHeader& header, Geometry& geometry) {
  const bool of_world = !header["space units"].empty();
  const std::string field = header[of_world ? "space units" : "units"];
  std::istringstream words(field);
  std::istringstream kinds(of_world ? "" : lower_case(header["kinds"]));
  std::array<std::string, 3> units;
  int axes = 0;
  for (std::string unit; axes < (of_world ? 3 : geometry.dimension()) && words >> std::quoted(unit);) {
    std::string kind = "domain";
    kinds >> kind;
    if (kind == "time") unit = "";
    if (kind == "domain" || kind == "space" || kind == "time" || kind == "???" || kind == "none")
      units.at(axes++) = unit == "???" ? "" : unit;
  }
  const std::optional<Vec3> scale = millimetres_along(units, axes);
  if (!scale) {
    fail_to_read(header.path,
                 fmt::format("its units {:.80} are unknown, or mix pixels with lengths; give each "
                             "axis one such as \"mm\", \"um\" or \"pixel\"",
                             on_one_line(field)));
  }
  if (scale->x == 0) geometry.units = Units::pixels;
  if (scale->x == 0 || *scale == Vec3{1, 1, 1}) return;
  std::array<Vec3, 3> steps = geometry.direction;
  for (int axis = 0; axis < 3; ++axis) {
    steps.at(axis) = steps.at(axis) * geometry.spacing[axis];
    steps.at(axis) = of_world ? steps.at(axis) * *scale : steps.at(axis) * (*scale)[axis];
  }
  geometry.origin = geometry.origin * *scale;
  set_axes(header.path, steps, geometry);
}

/// ITK does not verify a gzip checksum, and decompresses slowly. This takes over for the usual layout.
Image read_nrrd_voxels(const TextHeader& header, const ReadOptions& options) {
  const ItkReader reader(header, ImageFormat::nrrd, options);
  const double promised = reader.bytes;
  const std::string encoding = lower_case(header["encoding"]);
  const bool is_gzip = encoding.starts_with("gz");
  if (encoding.starts_with("bz"))
    fail_to_read(header.path, "bzip2 is not supported; save it with gzip, or raw");
  const std::vector<std::filesystem::path> files = header.data_files();
  std::size_t held = header.rest.size();
  for (const std::filesystem::path& file : files) {
    check_data_file_exists(header.path, file);
    held += std::filesystem::file_size(file);
  }
  // A digit may stand for eight bytes.
  check_holds(header.path, promised, held, encoding == "raw" ? 1 : is_gzip ? kMostInflation : 8);
  check_size(header.path, reader.geometry.size, promised, options);
  const MappedFile data = files.size() == 1 ? MappedFile(files.front()) : header.file;
  const std::string_view stream = files.size() == 1 ? data.bytes() : header.rest;
  if (!is_gzip || !stream.starts_with(kGzipSignature)) return reader.read();

  const std::shared_ptr<void> voxels = allocate_host_zeros(static_cast<std::size_t>(promised));
  if (Inflater(header.path, stream).finish(voxels.get(), static_cast<std::size_t>(promised)) > 0 ||
      header["endian"] == "big")
    return reader.read();
  // Channels need not be the fastest axis of the file.
  const Image image = reader.adopt(voxels);
  return image.channels() == 1 ? image : reader.read();
}

}  // namespace

Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options) {
  const TextHeader header(path);
  // ITK takes a list of volumes for channels.
  const bool is_list = header["kinds"].find("list") != std::string::npos;
  Image image = read_nrrd_voxels(header, is_list ? ReadOptions{.expect = options.expect} : options);
  if (is_list) {
    const Image merged = options.frame ? Image() : merge_slicer_layers(header, image, options);
    image = merged.empty() ? channels_of(image, choose_frame(path, image.channels(), options)) : merged;
  }
  Geometry geometry = image.geometry();
  place_anterior_space(header, geometry);
  apply_units(header, geometry);
  return image.with_geometry(geometry);
}

}  // namespace tubula
