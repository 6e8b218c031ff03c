// The readers and writers of each image format. Writers go straight to `path`, which should be a staged one.
#pragma once

#include <map>

#include "tubula/io/files/file.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

Image read_nifti(const std::filesystem::path& path, const ReadOptions& options);
void write_nifti(const Image& image, const std::filesystem::path& path, bool compress);
bool looks_like_nifti(const std::filesystem::path& path, std::string_view bytes);

/// The header of a NRRD or MetaImage file. ITK decodes both, but misreads some of their fields, verifies no
/// checksum, and makes up voxels that are missing.
struct TextHeader {
  explicit TextHeader(const std::filesystem::path& header_path);

  /// Empty if there is no such field.
  std::string operator[](const std::string& key) const { return fields.contains(key) ? fields.at(key) : ""; }
  /// Those that hold the voxels, whether they exist or not. None if the voxels follow the header.
  std::vector<std::filesystem::path> data_files() const;

  std::filesystem::path path;
  MappedFile file;
  std::map<std::string, std::string> fields;
  std::string source;     ///< What the header gives as the place of the voxels.
  std::string_view rest;  ///< What follows the header.
};

/// The fields of a header, without those that say where the voxels are, and how they are coded. Two axes
/// serve a flat image, unless it is to be a volume.
std::string nrrd_header(const Image& image, bool as_volume = false);
std::string metaimage_header(const Image& image);

// These three are part of the decoder's program, with the libraries that they use.
Image read_bmp_or_gif(const std::filesystem::path& path, const ReadOptions& options);
Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options);
Image read_metaimage(const std::filesystem::path& path, const ReadOptions& options);

/// One label map from a segmentation of 3D Slicer with a channel for each layer. Segments keep their values
/// if these differ, and are otherwise numbered from 1. Empty if the header names no segment.
Image merge_slicer_layers(const TextHeader& header, const Image& layers, const ReadOptions& options);

/// Reads TIFF, PNG, JPEG or Netpbm, and turns it upright.
Image read_picture(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options);

/// The pages of one volume, in the order of their file.
Image read_tiff(const std::filesystem::path& path, const ReadOptions& options, int& orientation);
void write_tiff(const Image& image, const std::filesystem::path& path);
/// The other files of the OME-TIFF set that `path` belongs to.
std::vector<std::filesystem::path> ome_files_of(const std::filesystem::path& path);

// The others have one frame. `exif` gets their EXIF data, if any.
Image read_png(const std::filesystem::path& path, std::string_view bytes, std::string_view& exif,
               const ReadOptions& options);
Image read_jpeg(const std::filesystem::path& path, std::string_view bytes, std::string_view& exif,
                const ReadOptions& options);
Image read_netpbm(const std::filesystem::path& path, std::string_view bytes);

/// The bytes of a PNG file of any uint8 or uint16 picture, with a chunk that keeps its place.
std::string placed_png(const Image& picture);

/// Whether libjpeg fills in grey after this warning.
bool tells_of_lost_pixels(std::string_view warning);

}  // namespace tubula
