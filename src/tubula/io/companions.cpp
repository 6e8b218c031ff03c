#include "tubula/io/companions.hpp"

#include <fstream>

#include "tubula/core/error.hpp"
#include "tubula/io/dicom_folder.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/image_format.hpp"

namespace tubula {

namespace fs = std::filesystem;

std::optional<std::string> data_file_of(const fs::path& path) {
  const auto extension = extension_of(path);
  if (!extension || (extension->format != ImageFormat::nrrd && extension->format != ImageFormat::metaimage))
    return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::string line;
  while (std::getline(file, line)) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (line.empty() && extension->format == ImageFormat::nrrd) break;
    for (const std::string_view key : {"ElementDataFile", "data file", "datafile"}) {
      if (!line.starts_with(key)) continue;
      line.erase(0, line.find_first_not_of(" \t:=", key.size()));
      return line == "LOCAL" ? std::nullopt : std::optional(line);
    }
  }
  return std::nullopt;
}

std::optional<FilePair> pair_of(const fs::path& path) {
  const auto extension = extension_of(path);
  if (!extension || extension->text.starts_with(".nii") || extension->format != ImageFormat::nifti)
    return std::nullopt;
  const std::string stem = path.string().substr(0, path.string().size() - extension->text.size());
  const auto first_there = [&](std::initializer_list<const char*> endings) {
    std::error_code ignored;
    for (const char* ending : endings) {
      if (fs::exists(stem + ending, ignored)) return stem + ending;
    }
    return stem + *endings.begin();
  };
  if (extension->text.starts_with(".hdr"))
    return {{path, first_there({".img", ".IMG", ".img.gz", ".IMG.GZ"})}};
  return {{first_there({".hdr", ".HDR", ".hdr.gz", ".HDR.GZ"}), path}};
}

std::vector<fs::path> other_files_of(const fs::path& path) {
  std::vector<fs::path> files;
  try {
    // Some scanners end the names of slices with .img.
    if (!looks_like_dicom(MappedFile(path).bytes())) {
      if (const auto pair = pair_of(path)) files = {pair->header == path ? pair->voxels : pair->header};
      return files;
    }
    for (const DicomSeries& series : find_series(path)) {
      for (const DicomHeader& file : series.files) {
        if (file.path != path) files.push_back(file.path);
      }
    }
  } catch (const Error&) {
    return {};  // Reading the image reports it.
  }
  return files;
}

}  // namespace tubula
