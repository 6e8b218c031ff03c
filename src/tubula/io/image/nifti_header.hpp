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
  double end = 0;                          ///< Of the voxels of all frames.
  std::optional<PixelType> type;           ///< Only for one real number a voxel.
  WideIntegers wide = WideIntegers::none;  ///< Whether 64-bit integers are stored, and `type` is float64.
  double slope = 1;
  double intercept = 0;
  /// Not from ITK, whose releases differ in when they heed the sform. 5.2 refuses some that are plain flips.
  Geometry geometry;
};

/// The most bytes that `parse_nifti_header` looks at.
inline constexpr std::size_t kNiftiHeaderBytes = 540;

/// What the file with the voxels has room for.
struct VoxelFile {
  std::size_t bytes = 0;
  bool compressed = false;
  bool apart = false;  ///< Whether it is the .img of a pair.
};

/// `content` is the start of the file, decompressed. Throws an input error if it promises more than `voxels`
/// can hold.
NiftiHeader parse_nifti_header(const std::filesystem::path& path, std::string_view content,
                               const VoxelFile& voxels, const ReadOptions& options);

// These take a little-endian header.
void set_size_and_units(std::string& header, const Geometry& geometry);
bool describes_vectors(std::string_view header);

}  // namespace tubula
