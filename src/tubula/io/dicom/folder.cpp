#include "tubula/io/dicom/folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/shield/shield.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

/// What the names of numbered files have in common.
std::string without_digits(const fs::path& path) {
  std::string text = path;
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

DicomHeader read_dicom_header(const fs::path& path) {
  DicomHeader file{{}, path};
  ask_decoder(DecoderTask::dicom_header, path, {}, [&](const DecoderChannel& decoder) { decoder.get(file); });
  return file;
}

/// The images in a folder. Passing over a damaged first or last slice would shorten the volume without
/// leaving a gap, so a file without pixels is refused if it is named like the slices or is of their class.
/// Beside a given `slice`, only files that are named like it matter, and subfolders do not.
std::vector<DicomHeader> read_images_in(const fs::path& folder, const DicomHeader* slice, int threads) {
  const auto entries = list_files(folder, slice == nullptr ? Depth::all : Depth::top);
  const auto matters = [&](const fs::path& file) {
    return slice == nullptr || without_digits(file.filename()) == without_digits(slice->path.filename());
  };
  std::vector<std::optional<DicomHeader>> files(entries.size());
  for_each_file(entries.size(), threads, [&](Index i) {
    try {
      if (is_dicom(entries[i])) files[i] = read_dicom_header(entries[i]);
    } catch (const Error& error) {
      if (matters(entries[i]) || error.kind() != ErrorKind::input) throw;
    }
  });
  std::vector<DicomHeader> images;
  std::set<std::string> classes{""};
  std::set<std::string> name_patterns;
  for (const std::optional<DicomHeader>& file : files) {
    if (!file || file->frames.empty()) continue;
    images.push_back(*file);
    classes.insert(file->storage_class);
    name_patterns.insert(without_digits(file->path));
  }
  for (std::size_t i = 0; i < files.size() && !images.empty(); ++i) {
    if (!matters(entries[i])) continue;
    if (!files[i] && name_patterns.contains(without_digits(entries[i])))
      fail_as_damaged(entries[i], "it is named like a slice but is not DICOM");
    if (files[i] && files[i]->frames.empty() && classes.contains(files[i]->storage_class))
      fail_as_damaged(entries[i], "it ends before its pixels");
  }
  if (images.empty())
    fail_to_read(
        folder,
        "the folder holds no DICOM images or numbered pictures; give a series' folder, or an image file");
  return images;
}

std::vector<DicomHeader> read_image_headers(const fs::path& path, int threads) {
  if (fs::is_directory(path)) return read_images_in(path, nullptr, threads);
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const DicomHeader file = read_dicom_header(path);
  if (file.storage_class == "1.2.840.10008.1.3.10")
    return read_images_in(folder, nullptr, threads);  // A DICOMDIR.
  if (file.frames.empty())
    fail_to_read(path, "it is DICOM without pixels, so it is truncated or no image; give the series' folder");
  const DicomFrame& frame = file.frames.front();
  if (file.size.z > 1 || !frame.is_placed || frame.is("LOCALIZER") || file.series.empty()) return {file};
  // A slice stands for its series.
  std::vector<DicomHeader> files{file};
  bool lies_elsewhere = false;
  for (DicomHeader& other : read_images_in(folder, &file, threads)) {
    if (other.series != file.series || other.path.filename() == path.filename()) continue;
    if (frame.is_projection() && !other.frames.front().is_projection()) continue;
    lies_elsewhere = lies_elsewhere || other.frames.front().plane.origin != frame.plane.origin;
    files.push_back(std::move(other));
  }
  return lies_elsewhere && DicomSeries{"", files}.is_volume() ? files : std::vector{file};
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
  std::set<std::string> seen;
  const auto dropped = std::erase_if(files, [&](const DicomHeader& file) {
    // Some anonymisers give all slices one UID.
    const DicomFrame& frame = file.frames.front();
    const auto [x, y, z] = frame.plane.origin;
    const std::string identity =
        fmt::format("{} {} {} {} {} {} {}", file.instance, file.instance_number.value_or(0), x, y, z,
                    fmt::join(frame.keys, " "), frame.type());
    return !seen.insert(identity).second && !file.instance.empty();
  });
  if (dropped > 0) notify(options, path, fmt::format("copies of slices left out: {}", dropped));
}

}  // namespace

Index DicomSeries::frames() const {
  Index count = 0;
  for (const DicomHeader& file : files) count += file.size.z;
  return count;
}

bool DicomSeries::is_volume() const {
  Index parallel = 0;
  for (const DicomHeader& file : files) {
    const DicomFrame& frame = file.frames.back();
    const auto is_like = [&](const DicomHeader& other) {
      return distance(frame.plane.direction[2], other.frames.back().plane.direction[2]) < 1e-2;
    };
    // The middle file may be the odd one out, so the first has a say too.
    if (frame.is_placed && !frame.is("LOCALIZER") &&
        (is_like(files[files.size() / 2]) || is_like(files.front())))
      parallel += file.size.z;
  }
  return parallel >= 3 && 4 * parallel >= 3 * frames();
}

bool is_dicom(const fs::path& path) {
  constexpr std::size_t kPreamble = 128;
  if (fs::file_size(path) <= kPreamble) return false;
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  // Older files have no preamble, and start with a short, early element of group 8, perhaps with its type.
  const bool has_type = std::ranges::all_of(bytes.substr(4, 2), [](char c) { return c >= 'A' && c <= 'Z'; });
  return bytes.substr(kPreamble).starts_with("DICM") ||
         (value_at<std::uint16_t>(bytes, 0) == 8 && value_at<std::uint16_t>(bytes, 2) <= 0x18 &&
          (has_type || value_at<std::uint32_t>(bytes, 4) < 256));
}

std::vector<DicomSeries> find_series(const fs::path& path, int threads) {
  std::map<std::string, DicomSeries> by_uid;
  for (DicomHeader& file : read_image_headers(path, threads))
    by_uid[file.series].files.push_back(std::move(file));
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
    return other.frames() > volume.frames() && !other.files.front().frames.front().is("LOCALIZER");
  };
  return std::ranges::any_of(all, is_rival) ? nullptr : &volume;
}

std::vector<DicomHeader> choose_files(const fs::path& path, const ReadOptions& options) {
  const std::vector<DicomSeries> all = find_series(path, options.threads);
  const DicomSeries* series =
      options.series.empty() ? obvious_series(all) : &named_series(path, all, options.series);
  if (series == nullptr) {
    fail_to_read(path,
                 worded("it holds {} DICOM series; list them with `tubula info`, and pick one with <series>",
                        all.size()));
  }
  if (all.size() > 1 && options.series.empty()) {
    // Its UID would lead from a result to the patient.
    const bool has_number = series->id != series->files.front().series;
    notify(options, path,
           fmt::format("reading {}the only volume among {} series",
                       has_number ? "series " + series->id + ", " : "", all.size()));
  }
  std::vector<DicomHeader> files = series->files;
  drop_copies(path, files, options);
  if (files.size() > 1 && files.front().path == path) {
    notify(options, path, fmt::format("reading all {} files of its series", files.size()));
  }
  return files;
}

std::vector<DicomHeader> find_source_files(const DicomHeader& segmentation, int threads) {
  if (segmentation.source_series.empty()) return {};
  const fs::path own = fs::weakly_canonical(fs::absolute(segmentation.path).parent_path());
  std::vector<fs::path> folders{own};
  std::error_code ignored;
  for (const fs::path& parent : {own, own.parent_path()}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) folders.push_back(entry);
  }
  for (const fs::path& folder : folders) {
    // One file tells what another folder holds.
    const auto is_source = [&](const fs::directory_entry& file) {
      return is_dicom(file) && read_dicom_header(file).series == segmentation.source_series;
    };
    try {
      const auto files = fs::is_directory(folder, ignored) ? list_files(folder, Depth::top)
                                                           : std::vector<fs::directory_entry>();
      if (files.empty() || (folder != own && !is_source(files[files.size() / 2]))) continue;
      std::vector<DicomHeader> scan = read_images_in(folder, nullptr, threads);
      std::erase_if(scan, [&](const DicomHeader& file) { return file.series != segmentation.source_series; });
      if (!scan.empty()) return scan;
    } catch (const Error&) {
      continue;  // It is not the input, so its faults are not the user's concern.
    }
  }
  return {};
}

}  // namespace tubula
