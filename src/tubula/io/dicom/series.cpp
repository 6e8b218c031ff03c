#include "tubula/io/dicom/series.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/dicom/segmentation.hpp"
#include "tubula/io/dicom/slice_resampling.hpp"
#include "tubula/io/dicom/stack.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_file.hpp"
#include "tubula/io/image/pixel_cast.hpp"

namespace tubula {
namespace {

/// From a stored value to one that is rescaled, and higher where the image is brighter.
Rescale meaning_of(const DicomHeader& file, Index frame) {
  if (!file.is_grey) return {};
  const auto [slope, intercept] = file.rescales[frame];
  if (!file.white_plus_black) return {slope, intercept};
  return {-slope, intercept + slope * *file.white_plus_black};
}

/// The type to try first. Whether the values fit shows only once they are decoded.
PixelType likely_type(const std::vector<DicomHeader>& files, PixelType stored) {
  PixelType type = stored;
  for (const DicomHeader& file : files) {
    for (const auto& [slope, intercept] : file.rescales) {
      if (slope != std::round(slope) || intercept != std::round(intercept)) return PixelType::float32;
      if (slope != 1 || intercept != 0) type = PixelType::int16;
    }
  }
  return type;
}

/// Padding that is brighter than all of its frame would pass for contrast, so it gets the darkest value.
template <class T>
bool darken_padding(std::span<T> frame, const std::array<double, 2>& padding, bool inverted) {
  const auto is_padding = [&](T value) { return value >= padding[0] && value <= padding[1]; };
  // The usual, dark padding shows at the first pixel of the image proper.
  const auto is_brighter = [&](T value) { return inverted ? value < padding[0] : value > padding[1]; };
  if (std::ranges::any_of(frame, is_brighter) || std::ranges::none_of(frame, is_padding)) return false;
  const auto [lowest, highest] = std::ranges::minmax(frame);
  if (lowest == highest) return false;
  std::ranges::replace_if(frame, is_padding, inverted ? highest : lowest);
  return true;
}

/// One frame, which shares its voxels with all.
Image frame_of(const Image& frames, Index number) {
  Geometry plane = frames.geometry();
  const std::size_t offset = number * (frames.byte_count() / plane.size.z);
  plane.size.z = 1;
  const auto owner = std::make_shared<Image>(frames);
  return {plane,
          frames.type(),
          frames.channels(),
          Device::cpu,
          {owner, static_cast<char*>(owner->bytes()) + offset}};
}

struct Filling {
  std::atomic<bool> fits = true;  ///< Whether the volume's type holds all values.
  std::atomic<bool> darkened = false;
};

void place_frames(const DicomHeader& file, const Image& frames, const std::vector<Index>& slices,
                  Image& volume, Filling& filling) {
  if (frames.channels() != volume.channels()) {
    fail_to_read(file.path, "its series mixes colour and grey; keep only the slices of one volume");
  }
  for (Index number = 0; number < file.size.z; ++number) {
    if (slices[number] < 0) continue;
    Image frame = frame_of(frames, number);
    if (file.padding) {
      visit_pixel_type(frame.type(), [&]<class T>(T) {
        const std::span values(frame.data<T>(), frame.geometry().voxel_count());
        if (darken_padding(values, *file.padding, file.white_plus_black.has_value())) filling.darkened = true;
      });
    }
    const auto [slope, intercept] = meaning_of(file, number);
    Image target = frame_of(volume, slices[number]);
    if (!rescale_into(frame, slope, intercept, target)) filling.fits = false;
  }
}

}  // namespace

Image read_dicom(const std::filesystem::path& path, const ReadOptions& options) {
  const std::vector<DicomHeader> files = choose_files(path, options);
  if (files.size() == 1 && !files.front().frame_segments.empty() && files.front().is_placed())
    return read_dicom_segmentation(files.front(), options);
  const DicomStack stack = stack_frames(path, files, options);
  const Context context({.threads = options.threads});
  // The type shows only once a file is decoded, and is at least 16 bits in all but old or colour images.
  const Vec3 size = stack.geometry.size.as<double>();
  check_size(path, stack.geometry.size, 2 * size.x * size.y * size.z, options);
  const Image first = decode_dicom(files.front());
  Image volume;
  Filling filling;
  for (const PixelType type : {likely_type(files, first.type()), PixelType::float32}) {
    volume = Image(stack.geometry, type, first.channels());
    filling.fits = true;
    parallel_for(context, std::ssize(files), 1, [&](Index file, Index /*end*/) {
      if (!filling.fits || std::ranges::max(stack.slices[file]) < 0) return;
      place_frames(files[file], file == 0 ? first : decode_dicom(files[file]), stack.slices[file], volume,
                   filling);
    });
    if (filling.fits) break;
  }
  if (files.front().white_plus_black)
    notify(options, path, "it is MONOCHROME1, so its values are inverted: bright is high");
  if (filling.darkened)
    notify(options, path, "its bright padding is replaced by the darkest value of each slice");
  return stack.irregular_positions.empty()
             ? volume
             : resample_slices(context, path, volume, stack.irregular_positions);
}

}  // namespace tubula
