#include "tubula/io/image/formats.hpp"

#include <algorithm>

#include "tubula/compute/parallel.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/gzip.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/companions.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_file.hpp"
#include "tubula/io/image/nifti_header.hpp"
#include "tubula/io/image/pixel_cast.hpp"

namespace tubula {
namespace {

/// Bare voxels may begin with the signature.
bool is_compressed(const std::filesystem::path& path, std::string_view bytes) {
  return bytes.starts_with(kGzipSignature) && lower_case(path.extension()) != ".img";
}

Image copy_of(std::string_view voxels, const Geometry& geometry, PixelType type, int threads) {
  Image image(geometry, type);
  parallel_for(Context({.threads = threads}), static_cast<Index>(image.byte_count()), Index{1} << 22,
               [&](Index begin, Index end) {
                 voxels.copy(static_cast<char*>(image.bytes()) + begin, end - begin, begin);
               });
  return image;
}

void swap_bytes(Image& image) {
  const std::size_t step = size_in_bytes(image.type());
  char* bytes = static_cast<char*>(image.bytes());
  for (std::size_t at = 0; at < image.byte_count(); at += step) std::reverse(bytes + at, bytes + at + step);
}

/// ITK composes the header for a tiny image in the same place, and the true size is filled in.
std::string compose_header(const Image& image, const std::filesystem::path& scratch) {
  Geometry tiny = image.geometry();
  tiny.size = {2, 2, std::min<Index>(tiny.size.z, 2)};
  write_with_itk(Image(tiny, image.type(), image.channels()), scratch, ImageFormat::nifti, false);
  check_room_left(scratch);
  std::string header(MappedFile(scratch).bytes().substr(0, kNiftiVoxelOffset));
  std::filesystem::remove(scratch);
  set_size_and_units(header, image.geometry());
  return header;
}

/// NIfTI stores a vector image one channel after the other.
Image with_channels_apart(const Image& image) {
  Image result(image.geometry(), image.type(), image.channels());
  const std::size_t step = size_in_bytes(image.type());
  char* target = static_cast<char*>(result.bytes());
  for (int channel = 0; channel < image.channels(); ++channel) {
    for (std::size_t at = channel * step; at < image.byte_count(); at += image.channels() * step) {
      target = std::copy_n(static_cast<const char*>(image.bytes()) + at, step, target);
    }
  }
  return result;
}

}  // namespace

Image read_nifti(const std::filesystem::path& path, const ReadOptions& options) {
  const FilePair files = pair_of(path).value_or(FilePair{path, path});
  const MappedFile header_file(files.header);
  check_data_file_exists(files.header, files.voxels);
  const MappedFile file(files.voxels);
  const bool compressed = is_compressed(files.voxels, file.bytes());
  const std::string start = is_compressed(files.header, header_file.bytes())
                                ? inflate_start(header_file.bytes(), kNiftiHeaderBytes)
                                : std::string(header_file.bytes().substr(0, kNiftiHeaderBytes));
  const NiftiHeader header = parse_nifti_header(
      path, start, {file.bytes().size(), compressed, files.header != files.voxels}, options);
  const auto inflated = compressed
                            ? inflate(file.bytes(), Wrapper::gzip, static_cast<std::size_t>(header.end),
                                      header.offset, options.threads)
                            : Inflated{nullptr, file.bytes()};
  if (!inflated) fail_as_damaged(files.voxels, "its gzip data are incomplete or corrupt");
  const Inflated& content = *inflated;
  check_holds(files.voxels, header.end, content.bytes.size());
  const Geometry& geometry = header.geometry;
  if (!header.type) return ItkReader(path, ImageFormat::nifti).read().with_geometry(geometry);

  Image image;
  // The other frames of a long series should not stay in memory.
  const bool is_most = geometry.voxel_count() * size_in_bytes(*header.type) > content.bytes.size() / 2;
  if (content.storage && is_most) {
    image = {geometry, *header.type, 1, Device::cpu, content.share_from(header.offset)};
  } else {
    image = copy_of(content.bytes.substr(header.offset), geometry, *header.type, options.threads);
  }
  if (header.big_endian) swap_bytes(image);
  if (header.wide != WideIntegers::none) integers_to_doubles(image, header.wide == WideIntegers::with_sign);
  return header.slope == 1 && header.intercept == 0
             ? image
             : rescaled(Context({.threads = options.threads}), image, header.slope, header.intercept);
}

void write_nifti(const Image& image, const std::filesystem::path& path, bool compress) {
  const std::string header =
      compose_header(image, std::filesystem::path(path).replace_extension(".head.nii"));
  const Image stored = describes_vectors(header) ? with_channels_apart(image) : image;
  const std::string_view voxels(static_cast<const char*>(stored.bytes()), stored.byte_count());
  if (compress) {
    write_gzip(path, {header, voxels});
  } else {
    write_file(path, {header, voxels});
  }
}

}  // namespace tubula
