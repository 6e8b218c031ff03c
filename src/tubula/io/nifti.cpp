#include "tubula/io/nifti.hpp"

#include <algorithm>
#include <cstring>

#include "tubula/io/bytes.hpp"
#include "tubula/io/deflate.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/itk_file.hpp"
#include "tubula/io/nifti_header.hpp"
#include "tubula/io/pixel_cast.hpp"

namespace tubula {
namespace {

Inflated inflate_file(const std::filesystem::path& path, std::string_view stream) {
  // A gzip file ends with its content's size, modulo 2^32. One that is cut short ends with anything.
  const std::size_t stated = value_at<std::uint32_t>(stream, stream.size() - 4);
  auto content = inflate(stream, Wrapper::gzip, std::max(stated, stream.size()), kNiftiVoxelOffset);
  if (!content) fail_as_damaged(path, "its gzip data are incomplete or corrupt");
  return *std::move(content);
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
  const MappedFile file(path);
  const Inflated content = file.bytes().starts_with(kGzipSignature) ? inflate_file(path, file.bytes())
                                                                    : Inflated{nullptr, file.bytes()};
  const NiftiHeader header = parse_nifti_header(path, content.bytes, options);
  const Geometry& geometry = header.geometry;
  if (!header.type) return ItkReader(path, ImageFormat::nifti).read().with_geometry(geometry);

  Image image;
  // The other frames of a long series should not stay in memory.
  const bool is_most = geometry.voxel_count() * size_in_bytes(*header.type) > content.bytes.size() / 2;
  if (content.storage && header.offset == kNiftiVoxelOffset && is_most) {
    image = {geometry, *header.type, 1, Device::cpu, content.share_from(header.offset)};
  } else {
    image = {geometry, *header.type};
    std::memcpy(image.bytes(), content.bytes.data() + header.offset, image.byte_count());
  }
  if (header.big_endian) swap_bytes(image);
  if (header.wide != WideIntegers::none) integers_to_doubles(image, header.wide == WideIntegers::with_sign);
  return header.slope == 1 && header.intercept == 0 ? image : rescaled(image, header.slope, header.intercept);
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
