#include "tubula/io/image/companions.hpp"

#include <algorithm>

#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/numbered_slices.hpp"

namespace tubula {

namespace fs = std::filesystem;

namespace {

/// The pictures that are named alike. A video may also consist of pictures that are not.
void add_pictures(const fs::path& folder, bool may_be_video, std::vector<fs::path>& files) {
  const PictureFolder pictures(folder);
  for (const std::vector<fs::path>& set : pictures.sets) files.insert(files.end(), set.begin(), set.end());
  if (may_be_video && pictures.sets.empty())
    files.insert(files.end(), pictures.strays.begin(), pictures.strays.end());
}

}  // namespace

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
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return {};
    const ImageFormat format = input_format_of(path);
    if (format == ImageFormat::tiff) return ome_files_of(path);
    if (format == ImageFormat::nrrd || format == ImageFormat::metaimage) return TextHeader(path).data_files();
    if (format != ImageFormat::dicom) {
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

std::vector<fs::path> files_of(const fs::path& path) {
  std::vector<fs::path> files;
  try {
    if (fs::is_directory(path)) {
      std::ranges::copy_if(list_files(path, Depth::all), std::back_inserter(files), is_dicom);
      add_pictures(path, files.empty(), files);
      if (fs::is_directory(path / "frames")) add_pictures(path / "frames", true, files);
    } else {
      files = other_files_of(path);
    }
  } catch (const std::runtime_error&) {
    // Reading the input reports it, before anything is written.
  }
  files.push_back(path);
  return files;
}

}  // namespace tubula
