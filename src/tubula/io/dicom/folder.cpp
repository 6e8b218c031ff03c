#include "tubula/io/dicom/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

bool is_dicom(const fs::directory_entry& file) {
  return file.file_size() > 0 && looks_like_dicom(MappedFile(file).bytes());
}

/// Passing over a damaged first or last slice would shorten the volume without leaving a gap. So a file
/// without pixels is refused if it is named like the slices or, being DICOM, is of their class.
std::vector<DicomHeader> read_folder_headers(const fs::path& folder) {
  std::vector<DicomHeader> images;
  std::vector<DicomHeader> other_dicom;
  std::vector<fs::path> strays;
  for (const fs::directory_entry& file : list_files(folder, Depth::all)) {
    if (is_dicom(file)) {
      DicomHeader header = read_dicom_header(file);
      (header.has_pixels ? images : other_dicom).push_back(std::move(header));
    } else {
      strays.push_back(file);
    }
  }
  if (images.empty()) {
    fail_to_read(
        folder,
        "the folder holds no DICOM images or numbered pictures; give a series' folder, or an image file");
  }
  std::set<std::string> classes{""};
  std::set<std::string> name_patterns;
  for (const DicomHeader& image : images) {
    classes.insert(image.storage_class);
    name_patterns.insert(without_digits(image.path));
  }
  for (const DicomHeader& file : other_dicom) {
    if (classes.contains(file.storage_class)) fail_as_damaged(file.path, "it ends before its pixels");
  }
  for (const fs::path& file : strays) {
    if (name_patterns.contains(without_digits(file)))
      fail_as_damaged(file, "it is named like a slice but is not DICOM");
  }
  return images;
}

/// A slice and the others of its series in the same folder. Damaged files matter only if named like it.
std::vector<DicomHeader> with_neighbours(const DicomHeader& slice, const fs::path& folder) {
  std::vector<DicomHeader> files{slice};
  for (const fs::directory_entry& file : list_files(folder, Depth::top)) {
    if (file.path().filename() == slice.path.filename()) continue;
    const bool named_alike = without_digits(file.path().filename()) == without_digits(slice.path.filename());
    try {
      if (!is_dicom(file)) fail_as_damaged(file, "it is named like a slice but is not DICOM");
      DicomHeader header = read_dicom_header(file);
      if (!header.has_pixels &&
          (header.storage_class.empty() || header.storage_class == slice.storage_class)) {
        fail_as_damaged(file, "it ends before its pixels");
      }
      if (header.has_pixels && header.series == slice.series) files.push_back(std::move(header));
    } catch (const Error&) {
      if (named_alike) throw;
    }
  }
  const auto lies_elsewhere = [&](const DicomHeader& file) { return file.positions != slice.positions; };
  const bool stacks = std::ranges::any_of(files, lies_elsewhere) && DicomSeries{"", files}.is_volume();
  return stacks ? files : std::vector{slice};
}

std::vector<DicomHeader> read_image_headers(const fs::path& path) {
  if (fs::is_directory(path)) return read_folder_headers(path);
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const DicomHeader file = read_dicom_header(path);
  if (file.storage_class == "1.2.840.10008.1.3.10") return read_folder_headers(folder);  // A DICOMDIR.
  if (!file.has_pixels) {
    fail_to_read(path, "it is DICOM without pixels, so it is truncated or no image; give the series' folder");
  }
  const bool is_slice = file.size.z == 1 && file.is_placed() && !file.is_scout && !file.series.empty();
  return is_slice ? with_neighbours(file, folder) : std::vector{file};
}

const DicomSeries& named_series(const fs::path& path, const std::vector<DicomSeries>& all,
                                const std::string& id) {
  std::vector<std::string> ids;
  for (const DicomSeries& series : all) {
    if (series.id == id || series.files.front().series == id) return series;
    ids.push_back(series.id);
  }
  throw Error(ErrorKind::usage, worded("<series> {} does not name one series of {}; give one of {}", id,
                                       path.string(), fmt::join(ids, ", ")));
}

void drop_copies(const fs::path& path, std::vector<DicomHeader>& files, const ReadOptions& options) {
  std::map<std::string, DicomHeader> seen;
  std::string example;
  const auto dropped = std::erase_if(files, [&](const DicomHeader& file) {
    const auto [first, is_new] = seen.try_emplace(file.instance, file);
    // Some anonymisers give all slices one UID.
    if (is_new || file.instance.empty() || file.positions != first->second.positions ||
        file.instance_number != first->second.instance_number)
      return false;
    example = fmt::format("{} is a duplicate of {}", file.path.string(), first->second.path.string());
    return true;
  });
  if (dropped > 0) notify(options, path, fmt::format("copies of slices left out: {} ({})", dropped, example));
}

}  // namespace

Index DicomSeries::frames() const {
  Index count = 0;
  for (const DicomHeader& file : files) count += file.size.z;
  return count;
}

bool DicomSeries::is_volume() const {
  const DicomHeader& middle = files[files.size() / 2];
  Index parallel = 0;
  for (const DicomHeader& file : files) {
    if (file.is_scout || !file.is_placed()) continue;
    const auto& [x, y] = file.orientations.front();
    // The middle file may be the odd one out, so the first has a say too.
    const auto is_like = [&, normal = cross(x, y)](const DicomHeader& other) {
      return other.is_placed() &&
             distance(normal, cross(other.orientations[0][0], other.orientations[0][1])) < 1e-2;
    };
    if (is_like(middle) || is_like(files.front())) parallel += file.size.z;
  }
  return parallel >= 3 && 4 * parallel >= 3 * frames();
}

bool holds_dicom(const fs::path& folder) {
  return std::ranges::any_of(list_files(folder, Depth::all), is_dicom);
}

std::vector<DicomSeries> find_series(const fs::path& path) {
  std::map<std::string, DicomSeries> by_uid;
  for (DicomHeader& file : read_image_headers(path)) by_uid[file.series].files.push_back(std::move(file));
  std::map<std::optional<Index>, int> uses;
  for (const auto& entry : by_uid) ++uses[entry.second.files.front().series_number];
  std::vector<DicomSeries> all;
  for (auto& [uid, series] : by_uid) {
    const std::optional<Index> number = series.files.front().series_number;
    series.id = number && uses[number] == 1 ? std::to_string(*number) : uid;
    all.push_back(std::move(series));
  }
  std::ranges::stable_sort(all, {},
                           [](const DicomSeries& series) { return series.files.front().series_number; });
  return all;
}

const DicomSeries* obvious_series(const std::vector<DicomSeries>& all) {
  if (all.size() == 1) return &all.front();
  if (std::ranges::count_if(all, &DicomSeries::is_volume) != 1) return nullptr;
  const DicomSeries& volume = *std::ranges::find_if(all, &DicomSeries::is_volume);
  // A larger series is no scout, even if it cannot be stacked.
  const auto is_rival = [&](const DicomSeries& other) {
    return other.frames() > volume.frames() && !other.files.front().is_scout;
  };
  return std::ranges::any_of(all, is_rival) ? nullptr : &volume;
}

std::vector<DicomHeader> choose_files(const fs::path& path, const ReadOptions& options) {
  const std::vector<DicomSeries> all = find_series(path);
  const DicomSeries* series =
      options.series.empty() ? obvious_series(all) : &named_series(path, all, options.series);
  if (series == nullptr) {
    fail_to_read(path,
                 worded("it holds {} DICOM series; list them with `tubula info`, and pick one with <series>",
                        all.size()));
  }
  if (all.size() > 1 && options.series.empty()) {
    notify(options, path,
           fmt::format("reading series {}, the only volume among {} series", series->id, all.size()));
  }
  std::vector<DicomHeader> files = series->files;
  drop_copies(path, files, options);
  if (!std::ranges::all_of(files, &DicomHeader::is_scout)) {
    const auto scouts = std::erase_if(files, [](const DicomHeader& file) { return file.is_scout; });
    if (scouts > 0) notify(options, path, fmt::format("scout images left out of the series: {}", scouts));
  }
  if (files.size() > 1 && files.front().path == path) {
    notify(options, path, fmt::format("reading all {} files of its series", files.size()));
  }
  return files;
}

}  // namespace tubula
