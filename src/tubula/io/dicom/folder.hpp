// Finding, choosing and reading DICOM series.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tubula/io/dicom/header.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {

struct DicomSeries {
  std::string id;  ///< What picks it: its number if no other series has the same, else its UID.
  std::vector<DicomHeader> files;

  Index frames() const;
  /// Whether it has three slices or more, most of them parallel, and is not marked as a scout.
  bool is_volume() const;
};

/// Whether the file starts as DICOM does.
bool is_dicom(const std::filesystem::path& path);

/// The series that `path` stands for, at least one: those below a folder or a DICOMDIR, or that of a file.
std::vector<DicomSeries> find_series(const std::filesystem::path& path, int threads = 0);

/// The only series, else the only volume, else null.
const DicomSeries* obvious_series(const std::vector<DicomSeries>& all);

/// The files to stack: those of the series that `options` names, or of the obvious one, less copies.
std::vector<DicomHeader> choose_files(const std::filesystem::path& path, const ReadOptions& options);

/// The scan that a segmentation was drawn on, if it is in the same folder, or in one below or beside that.
std::vector<DicomHeader> find_source_files(const DicomHeader& segmentation, int threads);

/// Reads a series from a folder and its subfolders, or that of one file.
Image read_dicom(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
