#include "tubula/io/image/companions.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include "tubula/core/error.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/format.hpp"

namespace tubula {

namespace fs = std::filesystem;

namespace {

/// `source` is one name, "LIST" for the names on the header's last lines, or a pattern such as "s%02d.raw 1 9
/// 1".
void add_data_files(const fs::path& header, const std::string& source, std::vector<fs::path>& files) {
  const fs::path folder = fs::absolute(header).parent_path();
  files.push_back(folder / source);
  if (source.starts_with("LIST")) {
    std::ifstream lines(header);
    for (std::string line; std::getline(lines, line);) files.push_back(folder / trimmed(line));
  }
  const std::size_t percent = source.find('%');
  const std::size_t letter = source.find_first_of("di", percent);
  if (letter == std::string::npos) return;
  const fs::path pattern = folder / (source.substr(0, percent) + '0' +
                                     source.substr(letter + 1, source.find(' ', letter) - letter - 1));
  for (const fs::path& file : list_files(pattern.parent_path(), Depth::top)) {
    if (without_digits(file) == without_digits(pattern)) files.push_back(file);
  }
}

void add_dicom_files(const fs::path& folder, std::vector<fs::path>& files) {
  for (const fs::directory_entry& file : list_files(folder, Depth::all)) {
    if (file.file_size() > 0 && looks_like_dicom(MappedFile(file).bytes())) files.push_back(file);
  }
}

/// The pictures that are named alike. A video may also consist of pictures that are not.
void add_pictures(const fs::path& folder, bool may_be_video, std::vector<fs::path>& files) {
  std::map<std::string, std::vector<fs::path>> sets;
  for (const fs::path& file : list_files(folder, Depth::top)) {
    if (const auto extension = extension_of(file); extension && is_picture(extension->format))
      sets[without_digits(file.stem())].push_back(file);
  }
  const auto is_lone = [](const auto& set) { return set.second.size() == 1; };
  if (!may_be_video || !std::ranges::all_of(sets, is_lone)) std::erase_if(sets, is_lone);
  for (const auto& [pattern, pictures] : sets) files.insert(files.end(), pictures.begin(), pictures.end());
}

}  // namespace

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

std::vector<fs::path> files_of(const fs::path& path) {
  std::vector<fs::path> files;
  try {
    if (fs::is_directory(path)) {
      add_dicom_files(path, files);
      add_pictures(path, files.empty(), files);
      if (fs::is_directory(path / "frames")) add_pictures(path / "frames", true, files);
    } else if (fs::is_regular_file(path)) {
      files = other_files_of(path);
      if (const auto source = data_file_of(path)) add_data_files(path, *source, files);
    }
  } catch (const std::runtime_error&) {
    // Reading the input reports it, before anything is written.
  }
  files.push_back(path);
  return files;
}

}  // namespace tubula
