#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// Where the voxels of a NIfTI-1 file without extensions begin.
inline constexpr std::size_t kNiftiVoxelOffset = 352;

enum class WideIntegers { none, with_sign, without_sign };

struct NiftiHeader {
  bool big_endian = false;
  std::size_t offset = 0;                  ///< Of the voxels of the chosen frame.
  std::optional<PixelType> type;           ///< Only for one real number a voxel.
  WideIntegers wide = WideIntegers::none;  ///< Whether 64-bit integers are stored, and `type` is float64.
  double slope = 1;
  double intercept = 0;
  /// Not from ITK, whose releases differ in when they heed the sform. 5.2 refuses some that are plain flips.
  Geometry geometry;
};

/// `content` is the whole file, decompressed. Throws an input error if it holds less than its header
/// promises.
NiftiHeader parse_nifti_header(const std::filesystem::path& path, std::string_view content,
                               const ReadOptions& options);

// These take a little-endian header.
void set_size_and_units(std::string& header, const Geometry& geometry);
bool describes_vectors(std::string_view header);

}  // namespace tubula
