#include "tubula/io/nifti_header.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "tubula/io/bytes.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/header_checks.hpp"
#include "tubula/io/itk_file.hpp"

namespace tubula {
namespace {

constexpr std::int32_t kHeaderSize = 348;
constexpr std::int32_t kVersion2HeaderSize = 540;

// Places in the header.
constexpr std::size_t kDimensionsAt = 40;
constexpr std::size_t kIntentAt = 68;
constexpr std::size_t kDataTypeAt = 70;
constexpr std::size_t kBitsPerVoxelAt = 72;
constexpr std::size_t kSpacingAt = 80;
constexpr std::size_t kVoxelOffsetAt = 108;
constexpr std::size_t kSlopeAt = 112;
constexpr std::size_t kInterceptAt = 116;
constexpr std::size_t kUnitsAt = 123;
constexpr std::size_t kDescriptionAt = 148;
constexpr std::size_t kQformCodeAt = 252;
constexpr std::size_t kSformCodeAt = 254;
constexpr std::size_t kSformAt = 280;

// In the order of PixelType.
constexpr std::array<std::int16_t, 8> kDataTypes{2, 256, 512, 4, 768, 8, 16, 64};
constexpr int kInt64 = 1024;
constexpr int kUint64 = 1280;
constexpr int kScannerFrame = 1;

struct Fields {
  std::string_view bytes;
  bool big_endian;

  int whole(std::size_t at) const { return value_at<std::int16_t>(bytes, at, big_endian); }
  double real(std::size_t at) const { return value_at<float>(bytes, at, big_endian); }
  int axes() const { return std::min(7, whole(kDimensionsAt)); }
  Index length(int axis) const { return axis < axes() ? whole(kDimensionsAt + 2 + 2 * axis) : 1; }
};

double millimetres_per_unit(const Fields& fields) {
  constexpr int kMetre = 1;
  constexpr int kMicron = 3;
  const int unit = fields.bytes[kUnitsAt] & 7;
  return unit == kMetre ? 1000 : unit == kMicron ? 0.001 : 1;
}

std::optional<Geometry> sform_geometry(const std::filesystem::path& path, const Fields& fields, Index3 size) {
  const int frame = fields.whole(kSformCodeAt);
  if (frame <= 0) return std::nullopt;
  const double scale = millimetres_per_unit(fields);
  // NIfTI's frame is RAS. Subtracting from 0 leaves no negative zeros.
  const auto column = [&](int index) {
    const std::size_t at = kSformAt + 4 * index;
    return Vec3{0 - fields.real(at), 0 - fields.real(at + 16), fields.real(at + 32)} * scale;
  };
  Geometry geometry{.size = size, .origin = column(3)};
  for (int axis = 0; axis < 3; ++axis) geometry.spacing[axis] = fields.real(kSpacingAt + 4 * axis) * scale;
  if (fields.bytes.substr(kDescriptionAt).starts_with(kPixelUnitsNote)) geometry.units = Units::pixels;
  std::array steps{column(0), column(1), column(2)};
  if (size.z == 1 && steps[2] == Vec3{}) steps[2] = {0, 0, 1};
  set_axes(path, steps, geometry);
  // A shear into another frame than the scanner's is a registration, and the qform has the patient's own
  // shape.
  const bool registered =
      frame != kScannerFrame && fields.whole(kQformCodeAt) > 0 && !has_right_angles(geometry);
  return registered ? std::nullopt : std::optional(geometry);
}

/// The values of a vector lie along the fifth axis.
Index channels_of(const std::filesystem::path& path, const Fields& fields) {
  const bool vectors = fields.whole(kIntentAt) != 0;
  for (int axis = 3; axis < fields.axes(); ++axis) {
    if (axis != 4 || !vectors) check_no_further_axis(path, fields.length(axis));
  }
  return std::max<Index>(fields.length(4), 1);
}

}  // namespace

NiftiHeader parse_nifti_header(const std::filesystem::path& path, std::string_view content) {
  NiftiHeader header{.big_endian = content.starts_with('\0')};
  const Fields fields{content, header.big_endian};
  const auto header_size = value_at<std::int32_t>(content, 0, header.big_endian);
  if (header_size == kVersion2HeaderSize) {
    fail_to_read(path, "it is NIfTI-2, which is not supported; save it as NIfTI-1 or NRRD");
  }
  if (header_size != kHeaderSize || std::ssize(content) < kHeaderSize) {
    fail_as_damaged(path, "it has no complete NIfTI header");
  }
  const Index3 size{fields.length(0), fields.length(1), fields.length(2)};
  if (fields.axes() < 1 || std::min({size.x, size.y, size.z}) < 1) {
    fail_as_damaged(path, "its header gives no usable size");
  }
  const Index channels = channels_of(path, fields);

  const int code = fields.whole(kDataTypeAt);
  const auto known = std::ranges::find(kDataTypes, code) - kDataTypes.begin();
  if (channels == 1 && known < std::ssize(kDataTypes)) header.type = static_cast<PixelType>(known);
  if (channels == 1 && (code == kInt64 || code == kUint64)) {
    header.type = PixelType::float64;
    header.wide = code == kInt64 ? WideIntegers::with_sign : WideIntegers::without_sign;
  }
  const double value_size = header.type ? static_cast<double>(size_in_bytes(*header.type))
                                        : std::max(fields.whole(kBitsPerVoxelAt) / 8.0, 1.0);
  const double offset = std::max<double>(fields.real(kVoxelOffsetAt), kNiftiVoxelOffset);
  const double promised = offset + static_cast<double>(size.x * size.y * size.z * channels) * value_size;
  if (!(promised <= static_cast<double>(content.size()))) {
    fail_as_damaged(path, fmt::format("it holds {} of {:.0f} bytes", content.size(), promised));
  }
  header.offset = static_cast<std::size_t>(offset);

  if (const double slope = fields.real(kSlopeAt); std::isfinite(slope) && slope != 0) {
    header.slope = slope;
    header.intercept = std::isfinite(fields.real(kInterceptAt)) ? fields.real(kInterceptAt) : 0;
  }
  header.geometry = sform_geometry(path, fields, size);
  return header;
}

void set_size_and_units(std::string& header, const Geometry& geometry) {
  const Vector3<std::int16_t> lengths = geometry.size.as<std::int16_t>();
  std::memcpy(&header.at(kDimensionsAt + 2), &lengths, sizeof(lengths));
  // Not every release of ITK writes the note.
  if (geometry.units == Units::pixels)
    header.replace(kDescriptionAt, kPixelUnitsNote.size(), kPixelUnitsNote);
}

bool describes_vectors(std::string_view header) {
  return Fields{header, false}.axes() > 3;
}

}  // namespace tubula
