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

/// The files below `folder` that are not hidden.
std::vector<fs::directory_entry> list_files(const fs::path& folder) {
  std::vector<fs::directory_entry> files;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        files.push_back(*entry);
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail_to_read(error.path1().empty() ? folder : error.path1(), error.code().message());
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string without_digits(const fs::path& path) {
  std::string text = path;
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

/// Passing over a damaged first or last slice would shorten the volume without leaving a gap. So a file
/// without pixels is refused if it is named like the slices or, being DICOM, is of their class.
std::vector<DicomHeader> read_folder_headers(const fs::path& folder) {
  std::vector<DicomHeader> images;
  std::vector<DicomHeader> other_dicom;
  std::vector<fs::path> strays;
  for (const fs::directory_entry& file : list_files(folder)) {
    if (file.file_size() > 0 && looks_like_dicom(MappedFile(file).bytes())) {
      DicomHeader header = read_dicom_header(file);
      (header.has_pixels ? images : other_dicom).push_back(std::move(header));
    } else {
      strays.push_back(file);
    }
  }
  if (images.empty()) {
    fail_to_read(folder, "the folder holds no DICOM images; give a series' folder, or an image file");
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

std::vector<DicomHeader> read_image_headers(const fs::path& path) {
  if (fs::is_directory(path)) return read_folder_headers(path);
  DicomHeader file = read_dicom_header(path);
  if (!file.has_pixels) {
    fail_to_read(path, "it is DICOM without pixels, so it is truncated or no image; give the series' folder");
  }
  return {std::move(file)};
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
