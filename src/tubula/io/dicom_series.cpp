#include "tubula/io/dicom_series.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>

#include "tubula/compute/parallel.hpp"
#include "tubula/io/dicom_stack.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/itk_file.hpp"
#include "tubula/io/pixel_cast.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

bool is_dicom_file(const fs::directory_entry& entry) {
  if (!entry.is_regular_file()) return false;
  // A file that is named as DICOM and is not one is a damaged slice: asking for its format refuses it.
  const auto extension = extension_of(entry.path());
  if (extension && extension->format == ImageFormat::dicom) {
    return input_format_of(entry.path()) == ImageFormat::dicom;
  }
  return entry.file_size() > 0 && looks_like_dicom(MappedFile(entry.path()).bytes());
}

std::vector<fs::path> find_dicom_files(const fs::path& folder) {
  std::vector<fs::path> paths;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (is_dicom_file(*entry)) {
        paths.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail_to_read(error.path1().empty() ? folder : error.path1(), error.code().message());
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<DicomHeader> read_image_headers(const fs::path& path) {
  if (!fs::is_directory(path)) {
    DicomHeader file = read_dicom_header(path);
    if (!file.has_pixels) {
      fail_to_read(path,
                   "it is DICOM without pixels, so it is truncated or no image; give the series' folder");
    }
    return {std::move(file)};
  }
  std::vector<DicomHeader> files;
  std::set<std::string> image_classes;
  for (const fs::path& file : find_dicom_files(path)) {
    files.push_back(read_dicom_header(file));
    if (files.back().has_pixels) image_classes.insert(files.back().storage_class);
  }
  for (const DicomHeader& file : files) {
    if (!file.has_pixels && (file.storage_class.empty() || image_classes.contains(file.storage_class))) {
      fail_as_damaged(file.path, "it ends before its pixels");
    }
  }
  std::erase_if(files, [](const DicomHeader& file) { return !file.has_pixels; });
  if (files.empty())
    fail_to_read(path, "the folder holds no DICOM images; give a series' folder, or an image file");
  return files;
}

Image decode(const DicomHeader& file) {
  Image frames = ItkReader(file.path, ImageFormat::dicom).read();
  if (frames.geometry().size != file.size) fail_as_damaged(file.path, "its pixels do not match its header");
  return frames;
}

/// Decodes every file into `volume`. Returns false if that is not float32 and a file has another pixel type.
bool fill(const Context& context, const std::vector<DicomHeader>& files, const DicomStack& stack,
          const Image& first, Image& volume) {
  const std::size_t slice_bytes = volume.byte_count() / volume.geometry().size.z;
  std::atomic<bool> fits = true;
  parallel_for(context, std::ssize(files), 1, [&](Index file, Index /*end*/) {
    if (!fits) return;
    Image frames = file == 0 ? first : decode(files[file]);
    if (frames.channels() != volume.channels()) {
      fail_to_read(files[file].path, "its series mixes colour and grey; keep only the slices of one volume");
    }
    if (frames.type() != volume.type()) {
      if (volume.type() != PixelType::float32) {
        fits = false;
        return;
      }
      frames = rescaled(frames, 1, 0);
    }
    const char* source = static_cast<const char*>(frames.bytes());
    for (const Index z : stack.slices[file]) {
      std::memcpy(static_cast<char*>(volume.bytes()) + z * slice_bytes, source, slice_bytes);
      source += slice_bytes;
    }
  });
  return fits;
}

}  // namespace

Image read_dicom(const fs::path& path, int threads) {
  const std::vector<DicomHeader> files = read_image_headers(path);
  const DicomStack stack = stack_frames(path, files);
  const Context context({.threads = threads});
  const Image first = decode(files.front());
  // GDCM picks each file's type from its own slope and intercept, and float64 where they are fractions.
  Image volume(stack.geometry, first.type() == PixelType::float64 ? PixelType::float32 : first.type(),
               first.channels());
  if (!fill(context, files, stack, first, volume)) {
    volume = Image(stack.geometry, PixelType::float32, first.channels());
    fill(context, files, stack, first, volume);
  }
  return volume;
}

}  // namespace tubula
