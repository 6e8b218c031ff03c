// nifti_clib, as ITK ships it, knows the header. Voxels go around it: it compresses slowly, and notices
// neither a file that is cut short nor a full disk.

#include <nifti1_io.h>

#include <climits>
#include <cstring>
#include <numeric>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/companions.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

constexpr int kVersion2Bytes = 540;
// In the order of PixelType.
constexpr std::array kDataTypes{DT_UINT8,  DT_INT8,  DT_UINT16,  DT_INT16,
                                DT_UINT32, DT_INT32, DT_FLOAT32, DT_FLOAT64};
constexpr Vec3 kToOtherFrame{-1, -1, 1};  // Between RAS and LPS.

struct NiftiHeader : nifti_1_header {
  std::array<Index, 8> lengths{};  ///< As `dim`, which is too narrow for version 2.
  double offset = 0;
  bool is_swapped = false;
  bool is_analyze = false;
  Vec3 spm_origin;
};

/// Bare voxels may begin with the signature.
bool is_compressed(const std::filesystem::path& path, std::string_view bytes) {
  return bytes.starts_with(kGzipSignature) && !has_ending(path, ".img");
}

std::string header_bytes(const std::filesystem::path& path, std::string_view bytes) {
  std::string start(bytes.substr(0, kVersion2Bytes));
  if (!is_compressed(path, bytes)) return start;
  start.resize(kVersion2Bytes);
  return start.substr(0, Inflater(path, bytes).read(start.data(), start.size()));
}

/// The library lacks version 2, which has the same fields in wider numbers.
void narrow_version_2(std::string_view bytes, NiftiHeader& header) {
  const auto take = [&]<class Wide>(Wide, std::size_t at, auto* fields, int count = 1) {
    for (int i = 0; i < count; ++i)
      fields[i] = value_at<Wide>(bytes, at + i * sizeof(Wide), header.is_swapped);
  };
  take(short{}, 12, &header.datatype);
  take(Index{}, 16, header.lengths.data(), 8);
  take(0.0, 104, header.pixdim, 8);
  take(Index{}, 168, &header.offset);
  take(0.0, 176, &header.scl_slope), take(0.0, 184, &header.scl_inter);
  take(0, 344, &header.qform_code), take(0, 348, &header.sform_code);
  std::size_t at = 344;
  for (float* field : {&header.quatern_b, &header.quatern_c, &header.quatern_d, &header.qoffset_x,
                       &header.qoffset_y, &header.qoffset_z})
    take(0.0, at += 8, field);
  take(0.0, 400, header.srow_x, 4), take(0.0, 432, header.srow_y, 4), take(0.0, 464, header.srow_z, 4);
  take(0, 500, &header.xyzt_units), take(0, 504, &header.intent_code);
}

NiftiHeader parse_header(const std::filesystem::path& path, const std::string& bytes, bool is_pair) {
  NiftiHeader header{};
  header.is_swapped = bytes.starts_with('\0');
  const int size = value_at<int>(bytes, 0, header.is_swapped);
  if ((size != sizeof(nifti_1_header) && size != kVersion2Bytes) || std::ssize(bytes) < size)
    fail_as_damaged(path, "it has no complete NIfTI header");
  if (size == kVersion2Bytes) {
    narrow_version_2(bytes, header);
  } else {
    static_cast<nifti_1_header&>(header) = value_at<nifti_1_header>(bytes, 0);
    if (header.is_swapped) swap_nifti_header(&header, 1);
    std::ranges::copy(header.dim, header.lengths.begin());
    header.offset = header.vox_offset;
    header.is_analyze = is_pair && NIFTI_VERSION(header) == 0;
    for (int axis = 0; axis < 3; ++axis)
      header.spm_origin[axis] = value_at<short>(bytes, 253 + 2 * axis, header.is_swapped);
  }
  header.offset = std::max<double>(is_pair ? 0 : size + 4, header.offset);
  for (int axis = 1; axis < 8; ++axis) {
    Index& length = header.lengths.at(axis);
    if (axis > header.lengths[0] || (axis > 3 && length < 1)) length = 1;
    header.pixdim[axis] = std::abs(header.pixdim[axis]) > 0 ? std::abs(header.pixdim[axis]) : 1;
  }
  if (std::ranges::min(header.lengths) < 1) fail_as_damaged(path, "its header gives no usable size");
  return header;
}

mat44 qform_of(const NiftiHeader& header) {
  // The rounding of a half turn must not pass for a small real part.
  Vec3f q{header.quatern_b, header.quatern_c, header.quatern_d};
  if (dot(q, q) > 1 - 4e-7) q = q * 2.0F;
  return nifti_quatern_to_mat44(q.x, q.y, q.z, header.qoffset_x, header.qoffset_y, header.qoffset_z,
                                header.pixdim[1], header.pixdim[2], header.pixdim[3], header.pixdim[0]);
}

Geometry geometry_of(const std::filesystem::path& path, const NiftiHeader& header) {
  const Index3 size{header.lengths[1], header.lengths[2], header.lengths[3]};
  const double scale =
      header.is_analyze ? 1
                        : millimetres_per(nifti_units_string(XYZT_TO_SPACE(header.xyzt_units))).value_or(1);
  const Vec3 spacing{header.pixdim[1], header.pixdim[2], header.pixdim[3]};
  const auto placed = [&](const float* x, const float* y, const float* z) {
    // Adding 0 leaves no negative zeros.
    const auto column = [&](int i) { return Vec3{x[i], y[i], z[i]} * kToOtherFrame * scale + Vec3{}; };
    Geometry geometry{.size = size, .spacing = spacing * scale, .origin = column(3)};
    if (std::string_view(header.descrip, sizeof(header.descrip)).starts_with(kPixelUnitsNote))
      geometry.units = Units::pixels;
    set_axes(path, {column(0), column(1), size.z == 1 && column(2) == Vec3{} ? Vec3{0, 0, 1} : column(2)},
             geometry);
    return geometry;
  };
  if (header.is_analyze) {
    // As SPM has it: x runs to the left, and the world's origin is at a stated voxel or else in the middle.
    const Vec3 lengths = size.as<double>();
    bool is_stated = header.spm_origin != Vec3{};
    for (int axis = 0; axis < 3; ++axis)
      is_stated &= std::abs(header.spm_origin[axis] / lengths[axis] - 0.5) < 1.5;
    const Vec3 zero = is_stated ? header.spm_origin - Vec3{1, 1, 1} : (lengths - Vec3{1, 1, 1}) / 2.0;
    Geometry geometry{size, spacing, zero * spacing * Vec3{-1, 1, -1}};
    set_axes(path, {Vec3{spacing.x, 0, 0}, Vec3{0, -spacing.y, 0}, Vec3{0, 0, spacing.z}}, geometry);
    return geometry;
  }
  if (header.sform_code > 0) {
    const Geometry geometry = placed(header.srow_x, header.srow_y, header.srow_z);
    // A shear into another frame than the scanner's is a registration; the qform has the patient's own shape.
    if (header.sform_code == NIFTI_XFORM_SCANNER_ANAT || header.qform_code <= 0 || has_right_angles(geometry))
      return geometry;
  }
  if (header.qform_code <= 0) {
    return placed(std::array{-header.pixdim[1], 0.F, 0.F, 0.F}.data(),
                  std::array{0.F, -header.pixdim[2], 0.F, 0.F}.data(),
                  std::array{0.F, 0.F, header.pixdim[3], 0.F}.data());
  }
  const mat44 qform = qform_of(header);
  return placed(qform.m[0], qform.m[1], qform.m[2]);
}

/// Vectors are stored one channel after the other. This turns `rows` rows of values into columns.
Image transposed(const Image& image, std::size_t rows) {
  Image result(image.geometry(), image.type(), image.channels());
  const std::size_t step = size_in_bytes(image.type());
  const std::size_t columns = image.byte_count() / step / rows;
  for (std::size_t i = 0; i < rows * columns; ++i) {
    std::memcpy(static_cast<char*>(result.bytes()) + (i % columns * rows + i / columns) * step,
                static_cast<const char*>(image.bytes()) + i * step, step);
  }
  return result;
}

}  // namespace

bool looks_like_nifti(const std::filesystem::path& path, std::string_view bytes) {
  const std::string start = header_bytes(path, bytes);
  return start.find("n+1", 344, 4) == 344 || start.find("n+2", 4, 4) == 4;
}

Image read_nifti(const std::filesystem::path& path, const ReadOptions& options) {
  const FilePair files = pair_of(path).value_or(FilePair{path, path});
  const NiftiHeader header = parse_header(path, header_bytes(files.header, MappedFile(files.header).bytes()),
                                          files.header != files.voxels);
  check_data_file_exists(files.header, files.voxels);
  const MappedFile file(files.voxels);
  const bool compressed = is_compressed(files.voxels, file.bytes());

  const int colours = header.datatype == DT_RGB24 ? 3 : header.datatype == DT_RGBA32 ? 4 : 1;
  const bool is_wide = header.datatype == DT_INT64 || header.datatype == DT_UINT64;
  const auto* known = std::ranges::find(kDataTypes, colours > 1 ? DT_UINT8
                                                    : is_wide   ? DT_FLOAT64
                                                                : header.datatype);
  if (known == kDataTypes.end())
    fail_to_read(path, "its voxels are complex, or of an unknown type; save them as real numbers");
  const auto type = static_cast<PixelType>(known - kDataTypes.begin());
  // The values of a vector lie along the fifth axis.
  const Index planes = !header.is_analyze && header.intent_code != 0 ? header.lengths[5] : 1;
  const auto product = [&](int first, int end) {
    return std::accumulate(header.lengths.begin() + first, header.lengths.begin() + end, 1.0,
                           std::multiplies());
  };
  const double volume_bytes = product(1, 4) * colours * static_cast<double>(size_in_bytes(type));
  const double end = header.offset + volume_bytes * product(4, 8);
  check_holds(files.voxels, end, file.bytes().size(), compressed ? kMostInflation : 1);
  const Index frames = static_cast<Index>(product(4, 8)) / planes;
  if (planes > 1 && (frames > 1 || colours > 1 || planes > SHRT_MAX))
    fail_to_read(path,
                 "it has a fourth axis beside its vectors; save the volume that you want as a 3D image");
  const auto start = static_cast<std::size_t>(
      header.offset + volume_bytes * static_cast<double>(choose_frame(path, frames, options)));
  const Geometry geometry = geometry_of(path, header);
  check_size(path, geometry.size, volume_bytes * static_cast<double>(planes), options);
  if (header.is_analyze)
    notify(options, path,
           "it is Analyze 7.5, which does not tell left from right; x is taken to run to the left");

  const Context context({.threads = options.threads});
  Image image(geometry, type, colours * static_cast<int>(planes));
  char* const voxels = static_cast<char*>(image.bytes());
  if (compressed) {
    Inflater stream(files.voxels, file.bytes());
    stream.skip(start);
    check_holds(files.voxels, end, start + image.byte_count() + stream.finish(voxels, image.byte_count()));
  } else {
    parallel_for(
        context, static_cast<Index>(image.byte_count()), Index{1} << 22,
        [&](Index first, Index last) { file.bytes().copy(voxels + first, last - first, start + first); });
  }
  if (header.is_swapped) swap_bytes(image);
  if (is_wide) integers_to_doubles(image, header.datatype == DT_INT64);
  if (planes > 1) image = transposed(image, planes);
  const double intercept = std::isfinite(header.scl_inter) ? header.scl_inter : 0;
  const bool is_scaled =
      colours == 1 && std::isnormal(header.scl_slope) && (header.scl_slope != 1 || intercept != 0);
  return is_scaled ? rescaled(context, image, header.scl_slope, intercept) : image;
}

void write_nifti(const Image& image, const std::filesystem::path& path, bool compress) {
  const Geometry& grid = image.geometry();
  const bool is_colour = image.type() == PixelType::uint8 && (image.channels() == 3 || image.channels() == 4);
  const int planes = is_colour ? 1 : image.channels();
  const Vector3<int> size = grid.size.as<int>();
  const std::array lengths{planes > 1 ? 5 : is_flat(grid) ? 2 : 3, size.x, size.y, size.z, 1, planes, 1, 1};
  const int type = !is_colour              ? kDataTypes.at(static_cast<int>(image.type()))
                   : image.channels() == 3 ? DT_RGB24
                                           : DT_RGBA32;
  const std::unique_ptr<nifti_1_header, decltype(&std::free)> header(
      nifti_make_new_header(lengths.data(), type), std::free);
  if (!header) throw std::bad_alloc();
  std::ranges::copy(lengths, header->dim);
  header->vox_offset = sizeof(nifti_1_header) + sizeof(nifti1_extender);
  header->scl_slope = 1;
  header->xyzt_units = NIFTI_UNITS_MM;
  header->intent_code = planes > 1 ? NIFTI_INTENT_VECTOR : 0;
  header->qform_code = header->sform_code = NIFTI_XFORM_SCANNER_ANAT;
  if (grid.units == Units::pixels) kPixelUnitsNote.copy(header->descrip, sizeof(header->descrip));
  mat44 place{};
  for (int column = 0; column < 4; ++column) {
    const Vec3 step =
        (column < 3 ? grid.direction.at(column) * grid.spacing[column] : grid.origin) * kToOtherFrame;
    for (int row = 0; row < 3; ++row)
      std::array{header->srow_x, header->srow_y, header->srow_z}.at(row)[column] = place.m[row][column] =
          static_cast<float>(step[row] + 0);
    if (column < 3) header->pixdim[column + 1] = static_cast<float>(grid.spacing[column]);
  }
  nifti_mat44_to_quatern(place, &header->quatern_b, &header->quatern_c, &header->quatern_d,
                         &header->qoffset_x, &header->qoffset_y, &header->qoffset_z, nullptr, nullptr,
                         nullptr, header->pixdim);
  const std::string start = std::string(bytes_of(header.get())) + std::string(sizeof(nifti1_extender), 0);
  const Image stored = planes > 1 ? transposed(image, grid.voxel_count()) : image;
  compress ? write_gzip(path, {start, voxel_bytes(stored)}) : write_file(path, {start, voxel_bytes(stored)});
}

}  // namespace tubula
