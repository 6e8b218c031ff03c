#include "tubula/io/image/nifti_header.hpp"

#include <cmath>
#include <cstring>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_file.hpp"

namespace tubula {
namespace {

constexpr std::int32_t kHeaderSize = 348;
constexpr std::int32_t kVersion2HeaderSize = 540;

/// Where a version of the header keeps its fields.
struct Layout {
  std::size_t dimensions, intent, data_type, spacing, voxel_offset, slope, units, description, qform_code,
      quaternion, sform;
};
constexpr Layout kVersion1{40, 68, 70, 76, 108, 112, 123, 148, 252, 256, 280};
constexpr Layout kVersion2{16, 504, 12, 104, 168, 176, 500, 240, 344, 352, 400};

// In the order of PixelType.
constexpr std::array<std::int16_t, 8> kDataTypes{2, 256, 512, 4, 768, 8, 16, 64};
constexpr int kInt64 = 1024;
constexpr int kUint64 = 1280;
constexpr int kScannerFrame = 1;
constexpr std::size_t kMagicAt = 344;

/// Version 2 has wider numbers. `index` counts fields of the same type from `place` on.
struct Fields {
  std::string_view bytes;
  bool big_endian = false;
  bool wide = false;
  Layout at = wide ? kVersion2 : kVersion1;

  template <class T>
  T get(std::size_t place, int index = 0) const {
    return value_at<T>(bytes, place + index * sizeof(T), big_endian);
  }
  int code(std::size_t place, int index = 0) const {
    return wide ? get<std::int32_t>(place, index) : get<std::int16_t>(place, index);
  }
  double real(std::size_t place, int index = 0) const {
    return wide ? get<double>(place, index) : get<float>(place, index);
  }
  Index dimension(int index) const {
    return wide ? get<std::int64_t>(at.dimensions, index) : get<std::int16_t>(at.dimensions, index);
  }
  Index axes() const { return std::min<Index>(7, dimension(0)); }
  Index length(int axis) const { return axis < axes() ? dimension(axis + 1) : 1; }
  double voxel_offset() const {
    return wide ? static_cast<double>(get<std::int64_t>(at.voxel_offset)) : real(at.voxel_offset);
  }
};

double millimetres_per_unit(const Fields& fields) {
  constexpr int kMetre = 1;
  constexpr int kMicron = 3;
  const int unit = (fields.wide ? fields.code(fields.at.units) : fields.bytes[fields.at.units]) & 7;
  return unit == kMetre ? 1000 : unit == kMicron ? 0.001 : 1;
}

/// The steps along the three axes, and the origin, in RAS and the file's units.
using Affine = std::array<Vec3, 4>;

Affine sform_of(const Fields& fields) {
  Affine columns;
  for (int index = 0; index < 12; ++index)
    columns.at(index % 4)[index / 4] = fields.real(fields.at.sform, index);
  return columns;
}

Vec3 spacing_of(const Fields& fields) {
  Vec3 spacing;
  for (int axis = 0; axis < 3; ++axis) {
    const double stated = std::abs(fields.real(fields.at.spacing, axis + 1));
    spacing[axis] = stated > 0 ? stated : 1;
  }
  return spacing;
}

Affine qform_of(const Fields& fields) {
  const auto vector = [&](int first) {
    const std::size_t at = fields.at.quaternion;
    return Vec3{fields.real(at, first), fields.real(at, first + 1), fields.real(at, first + 2)};
  };
  // The rounding of a half turn must not pass for a small real part.
  const double rest = 1 - dot(vector(0), vector(0));
  const bool half_turn = rest < 4e-7;
  const double real = half_turn ? 0 : std::sqrt(rest);
  const Vec3 imaginary = half_turn ? normalized(vector(0)) : vector(0);
  const auto turned = [&](const Vec3& v) {
    return v + cross(imaginary, cross(imaginary, v) + v * real) * 2.0;
  };
  const Vec3 spacing = spacing_of(fields);
  const double handedness = fields.real(fields.at.spacing) < 0 ? -1 : 1;
  return {turned({spacing.x, 0, 0}), turned({0, spacing.y, 0}), turned({0, 0, handedness * spacing.z}),
          vector(3)};
}

Geometry geometry_of(const std::filesystem::path& path, const Fields& fields, Index3 size) {
  const double scale = millimetres_per_unit(fields);
  const Vec3 spacing = spacing_of(fields);
  const auto placed = [&](Affine columns) {
    // Subtracting from 0, or adding it, leaves no negative zeros.
    for (Vec3& column : columns) column = Vec3{0 - column.x, 0 - column.y, column.z + 0} * scale;
    if (size.z == 1 && columns[2] == Vec3{}) columns[2] = {0, 0, 1};
    Geometry geometry{.size = size, .spacing = spacing * scale, .origin = columns[3]};
    if (fields.bytes.substr(fields.at.description).starts_with(kPixelUnitsNote))
      geometry.units = Units::pixels;
    set_axes(path, {columns[0], columns[1], columns[2]}, geometry);
    return geometry;
  };
  const bool has_qform = fields.code(fields.at.qform_code) > 0;
  if (const int frame = fields.code(fields.at.qform_code, 1); frame > 0) {
    const Geometry geometry = placed(sform_of(fields));
    // A shear into another frame than the scanner's is a registration, and the qform has the patient's own
    // shape.
    if (frame == kScannerFrame || !has_qform || has_right_angles(geometry)) return geometry;
  }
  if (has_qform) return placed(qform_of(fields));
  return placed({Vec3{-spacing.x, 0, 0}, Vec3{0, -spacing.y, 0}, Vec3{0, 0, spacing.z}, Vec3{}});
}

/// As SPM has it: x runs to the left, and the world's origin is at a stated voxel or else in the middle.
Geometry analyze_geometry(const std::filesystem::path& path, const Fields& fields, Index3 size) {
  constexpr std::size_t kOriginAt = 253;
  const Vec3 lengths = size.as<double>();
  const Vec3 stated =
      Vector3<int>{fields.code(kOriginAt), fields.code(kOriginAt, 1), fields.code(kOriginAt, 2)}.as<double>();
  bool usable = stated != Vec3{};
  for (int axis = 0; axis < 3; ++axis)
    usable = usable && stated[axis] > -lengths[axis] && stated[axis] < 2 * lengths[axis];
  const Vec3 zero = usable ? stated - Vec3{1, 1, 1} : (lengths - Vec3{1, 1, 1}) / 2.0;
  const Vec3 spacing = spacing_of(fields);
  Geometry geometry{.size = size, .spacing = spacing, .origin = zero * spacing * Vec3{-1, 1, -1}};
  set_axes(path, {Vec3{spacing.x, 0, 0}, Vec3{0, -spacing.y, 0}, Vec3{0, 0, spacing.z}}, geometry);
  return geometry;
}

}  // namespace

NiftiHeader parse_nifti_header(const std::filesystem::path& path, std::string_view content,
                               const VoxelFile& voxels, const ReadOptions& options) {
  NiftiHeader header{.big_endian = content.starts_with('\0')};
  const auto header_size = value_at<std::int32_t>(content, 0, header.big_endian);
  const Fields fields{content, header.big_endian, header_size == kVersion2HeaderSize};
  if ((header_size != kHeaderSize && !fields.wide) || std::ssize(content) < header_size) {
    fail_as_damaged(path, "it has no complete NIfTI header");
  }
  const Index3 size{fields.length(0), fields.length(1), fields.length(2)};
  if (fields.axes() < 1 || std::min({size.x, size.y, size.z}) < 1) {
    fail_as_damaged(path, "its header gives no usable size");
  }
  const bool is_analyze = voxels.apart && !fields.wide && content.substr(kMagicAt, 2) != "ni" &&
                          content.substr(kMagicAt, 2) != "n+";
  const bool vectors = !is_analyze && fields.code(fields.at.intent) != 0 && fields.length(4) > 1;
  double volumes = 1;  // The values of a vector lie along the fifth axis.
  for (int axis = 3; axis < fields.axes(); ++axis)
    volumes *= static_cast<double>(std::max<Index>(fields.length(axis), 1));

  const int code = fields.get<std::int16_t>(fields.at.data_type);
  const auto known = std::ranges::find(kDataTypes, code) - kDataTypes.begin();
  if (!vectors && known < std::ssize(kDataTypes)) header.type = static_cast<PixelType>(known);
  if (!vectors && (code == kInt64 || code == kUint64)) {
    header.type = PixelType::float64;
    header.wide = code == kInt64 ? WideIntegers::with_sign : WideIntegers::without_sign;
  }
  if (fields.wide && !header.type) {
    fail_to_read(path, "NIfTI-2 is supported only with one real number a voxel; save it as NIfTI-1 or NRRD");
  }
  const double value_size = header.type
                                ? static_cast<double>(size_in_bytes(*header.type))
                                : std::max(fields.get<std::int16_t>(fields.at.data_type, 1) / 8.0, 1.0);
  const Vec3 lengths = size.as<double>();
  const double volume_size = lengths.x * lengths.y * lengths.z * value_size;
  const double offset = std::max<double>(fields.voxel_offset(), voxels.apart ? 0 : header_size + 4);
  header.end = offset + volumes * volume_size;
  check_holds(path, header.end, voxels.bytes, voxels.compressed ? kMostInflation : 1);
  if (!header.type)
    check_no_further_axis(path, static_cast<Index>(volumes) / (vectors ? fields.length(4) : 1));
  const Index frame = choose_frame(path, header.type ? static_cast<Index>(volumes) : 1, options);
  check_size(path, size, voxels.compressed ? header.end : volume_size, options);
  header.offset = static_cast<std::size_t>(offset) + frame * static_cast<std::size_t>(volume_size);

  if (const double slope = fields.real(fields.at.slope); std::isfinite(slope) && slope != 0) {
    const double intercept = fields.real(fields.at.slope, 1);
    header.slope = slope;
    header.intercept = std::isfinite(intercept) ? intercept : 0;
  }
  if (is_analyze)
    notify(options, path,
           "it is Analyze 7.5, which does not tell left from right; x is taken to run to the left");
  header.geometry = is_analyze ? analyze_geometry(path, fields, size) : geometry_of(path, fields, size);
  return header;
}

void set_size_and_units(std::string& header, const Geometry& geometry) {
  const Vector3<std::int16_t> lengths = geometry.size.as<std::int16_t>();
  std::memcpy(&header.at(kVersion1.dimensions + 2), &lengths, sizeof(lengths));
  // Not every release of ITK writes the note.
  if (geometry.units == Units::pixels)
    header.replace(kVersion1.description, kPixelUnitsNote.size(), kPixelUnitsNote);
}

bool describes_vectors(std::string_view header) {
  return Fields{header}.axes() > 3;
}

}  // namespace tubula
