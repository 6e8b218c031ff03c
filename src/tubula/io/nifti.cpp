#include "tubula/io/nifti.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <optional>

#include "tubula/io/bytes.hpp"
#include "tubula/io/deflate.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/itk_file.hpp"
#include "tubula/io/pixel_cast.hpp"

namespace tubula {
namespace {

constexpr std::size_t kHeaderSize = 348;
constexpr std::size_t kUsualVoxelOffset = 352;

// Places in the header.
constexpr std::size_t kDimensionsAt = 40;
constexpr std::size_t kDataTypeAt = 70;
constexpr std::size_t kBitsPerVoxelAt = 72;
constexpr std::size_t kVoxelOffsetAt = 108;
constexpr std::size_t kSlopeAt = 112;
constexpr std::size_t kInterceptAt = 116;
constexpr std::size_t kDescriptionAt = 148;

// In the order of PixelType.
constexpr std::array<std::int16_t, 8> kDataTypes{2, 256, 512, 4, 768, 8, 16, 64};

/// How a file stores its voxels.
struct Storage {
  bool big_endian = false;
  std::size_t offset = 0;
  std::optional<PixelType> type;  ///< Only for one channel of one of our types.
  double slope = 1;
  double intercept = 0;
};

Storage parse_storage(const std::filesystem::path& path, std::string_view content) {
  Storage storage;
  storage.big_endian = content.starts_with('\0');
  const auto field = [&]<class T>(T /*type*/, std::size_t at) {
    return value_at<T>(content, at, storage.big_endian);
  };
  constexpr std::int32_t kVersion2HeaderSize = 540;
  if (field(std::int32_t{}, 0) == kVersion2HeaderSize) {
    fail_to_read(path, "it is NIfTI-2, which is not supported; save it as NIfTI-1 or NRRD");
  }
  if (content.size() < kHeaderSize || field(std::int32_t{}, 0) != static_cast<std::int32_t>(kHeaderSize)) {
    fail_as_damaged(path, "it has no complete NIfTI header");
  }

  double values = 1;
  double voxels = 1;
  const int axes = std::min<int>(7, field(std::int16_t{}, kDimensionsAt));
  for (std::size_t axis = 1; static_cast<int>(axis) <= axes; ++axis) {
    const int length = field(std::int16_t{}, kDimensionsAt + 2 * axis);
    if (axis <= 3 && length < 1) fail_as_damaged(path, "its header gives no usable size");
    values *= std::max(length, 1);
    if (axis <= 3) voxels = values;
  }
  const auto known = std::ranges::find(kDataTypes, field(std::int16_t{}, kDataTypeAt)) - kDataTypes.begin();
  if (known < std::ssize(kDataTypes) && values == voxels) storage.type = static_cast<PixelType>(known);
  const double value_size = storage.type ? static_cast<double>(size_in_bytes(*storage.type))
                                         : field(std::int16_t{}, kBitsPerVoxelAt) / 8.0;
  const double offset = std::max<double>(field(float{}, kVoxelOffsetAt), kUsualVoxelOffset);
  const double promised = offset + values * std::max(value_size, 1.0);
  if (!(promised <= static_cast<double>(content.size()))) {
    fail_as_damaged(path, fmt::format("it holds {} of {:.0f} bytes", content.size(), promised));
  }
  storage.offset = static_cast<std::size_t>(offset);

  if (const float slope = field(float{}, kSlopeAt); std::isfinite(slope) && slope != 0) {
    const float intercept = field(float{}, kInterceptAt);
    storage.slope = slope;
    storage.intercept = std::isfinite(intercept) ? intercept : 0;
  }
  return storage;
}

Inflated inflate_file(const std::filesystem::path& path, std::string_view stream) {
  // A gzip file ends with its content's size, modulo 2^32. One that is cut short ends with anything.
  const double stated = value_at<std::uint32_t>(stream, stream.size() - 4);
  const auto size = static_cast<double>(stream.size());
  const double expected = std::clamp(stated, size, kMostInflation * size);
  auto content = inflate(stream, Wrapper::gzip, static_cast<std::size_t>(expected), kUsualVoxelOffset);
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
  const Index3 size = image.geometry().size;
  Geometry tiny = image.geometry();
  tiny.size = {2, 2, std::min<Index>(size.z, 2)};
  write_with_itk(Image(tiny, image.type(), image.channels()), scratch, ImageFormat::nifti, false);
  check_room_left(scratch);
  std::string header(MappedFile(scratch).bytes().substr(0, kUsualVoxelOffset));
  std::filesystem::remove(scratch);
  const Vector3<std::int16_t> lengths = size.as<std::int16_t>();
  std::memcpy(&header.at(kDimensionsAt + 2), &lengths, sizeof(lengths));
  // Not every release of ITK writes the note.
  if (tiny.units == Units::pixels) header.replace(kDescriptionAt, kPixelUnitsNote.size(), kPixelUnitsNote);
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

Image read_nifti(const std::filesystem::path& path) {
  const MappedFile file(path);
  const Inflated content = file.bytes().starts_with("\x1f\x8b") ? inflate_file(path, file.bytes())
                                                                : Inflated{nullptr, file.bytes()};
  const Storage storage = parse_storage(path, content.bytes);
  const ItkReader reader(path, ImageFormat::nifti);
  if (!storage.type) return reader.read();

  Image image;
  const char* voxels = content.bytes.data() + storage.offset;
  if (content.storage && storage.offset == kUsualVoxelOffset) {
    image = {reader.geometry(), *storage.type, 1, Device::cpu, {content.storage, const_cast<char*>(voxels)}};
  } else {
    image = {reader.geometry(), *storage.type};
    std::memcpy(image.bytes(), voxels, image.byte_count());
  }
  if (storage.big_endian) swap_bytes(image);
  return storage.slope == 1 && storage.intercept == 0 ? image
                                                      : rescaled(image, storage.slope, storage.intercept);
}

void write_nifti(const Image& image, const std::filesystem::path& path, bool compress) {
  const std::string header =
      compose_header(image, std::filesystem::path(path).replace_extension(".head.nii"));
  const bool is_vector = value_at<std::int16_t>(header, kDimensionsAt) > 3;
  const Image stored = is_vector ? with_channels_apart(image) : image;
  const std::string_view voxels(static_cast<const char*>(stored.bytes()), stored.byte_count());
  if (compress) {
    write_gzip(path, header, voxels);
  } else {
    write_file(path, {header, voxels});
  }
}

}  // namespace tubula
