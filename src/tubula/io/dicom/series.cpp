#include <algorithm>
#include <atomic>
#include <cmath>
#include <span>

#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/filters/resample/slices.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/dicom/stack.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/shield/shield.hpp"

namespace tubula {
namespace {

/// The type to try first. Whether the values fit shows only once they are decoded.
PixelType likely_type(const DicomSlices& slices, PixelType stored) {
  PixelType type = stored;
  for (const DicomSlice& slice : slices) {
    const DicomFrame& frame = slice.frame();
    if (frame.slope != std::round(frame.slope) || frame.intercept != std::round(frame.intercept))
      return PixelType::float32;
    if (frame.slope != 1 || frame.intercept != 0) type = PixelType::int16;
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

/// It shares its voxels with `frames`.
Image plane_at(const Image& frames, Index number) {
  Geometry plane = frames.geometry();
  const std::size_t offset = number * (frames.byte_count() / plane.size.z);
  plane.size.z = 1;
  const auto owner = std::make_shared<Image>(frames);
  void* start = static_cast<char*>(owner->bytes()) + offset;
  return {plane, frames.type(), frames.channels(), Device::cpu, {owner, start}};
}

struct Filling {
  std::atomic<bool> fits = true;  ///< Whether the volume's type holds all values.
  std::atomic<bool> darkened = false;
};

void fill_slice(const DicomSlice& slice, const Image& frames, Image target, Filling& filling) {
  const DicomHeader& file = *slice.file;
  Image frame = one_frame(file, frames, slice.number);
  if (frame.channels() != target.channels())
    fail_to_read(file.path, "its series mixes colour and grey; keep only the slices of one volume");
  if (file.padding && frame.channels() == 1) {
    visit_pixel_type(frame.type(), [&]<class T>(T) {
      const std::span values(frame.data<T>(), frame.geometry().voxel_count());
      if (darken_padding(values, *file.padding, file.white_plus_black.has_value())) filling.darkened = true;
    });
  }
  const double slope = slice.frame().slope;
  const double white = file.bits == 1 && file.white_plus_black ? 255 : file.white_plus_black.value_or(0);
  if (!rescale_into(frame, file.white_plus_black ? -slope : slope, slice.frame().intercept + slope * white,
                    target))
    filling.fits = false;
}

Image on_regular_grid(const std::filesystem::path& path, const Image& volume, const DicomSlices& slices,
                      int threads) {
  constexpr double kMostGrowth = 32;
  std::vector<Vec3> positions(slices.size());
  std::ranges::transform(slices, positions.begin(), &DicomSlice::position);
  Image regular = resample_slices(Context({.threads = threads}), volume, positions, kMostGrowth);
  if (regular.empty())
    fail_to_read(path, "its slices lie too far apart to form a volume; keep only the slices of one volume");
  return regular;
}

}  // namespace

Image decode_frames(const DicomHeader& file) {
  Image frames;
  ask_decoder(DecoderTask::dicom_pixels, file.path, {},
              [&](const DecoderChannel& decoder) { decoder.get(frames); });
  const Index3 size = frames.geometry().size;
  if (file.bits == 1 ? 8 * size.x < file.size.x * file.size.y * file.size.z : size != file.size)
    fail_as_damaged(file.path, "its pixels do not match its header");
  return frames;
}

Image one_frame(const DicomHeader& file, const Image& frames, Index number) {
  if (file.bits != 1) return plane_at(frames, number);
  Image frame(file.frames[number].plane, PixelType::uint8);
  const auto* bits = frames.data<std::uint8_t>();
  for (Index at = number * file.size.x * file.size.y;
       std::uint8_t & pixel : std::span(frame.data<std::uint8_t>(), frame.byte_count()))
    pixel = 255 * (bits[at / 8] >> (at % 8) & 1), ++at;
  return frame;
}

Image read_dicom(const std::filesystem::path& path, const ReadOptions& options) {
  const std::vector<DicomHeader> files = choose_files(path, options);
  if (files.size() == 1 && !files.front().segment_names.empty() && files.front().frames.back().is_placed)
    return read_dicom_segmentation(path, files.front(), options);
  const DicomStack stack = stack_frames(path, files, options);
  // The type shows only once a file is decoded, and is at least 16 bits in all but old or colour images.
  const Vec3 size = stack.geometry.size.as<double>();
  check_size(path, stack.geometry.size, 2 * size.x * size.y * size.z, options);
  std::vector<std::vector<Index>> slices_of_file(files.size());
  for (Index z = 0; z < stack.geometry.size.z; ++z)
    slices_of_file[stack.slices[z].file - files.data()].push_back(z);
  const DicomHeader& lowest = *stack.slices.front().file;
  const Image first = decode_frames(lowest);
  Image volume;
  Filling filling;
  for (const PixelType type : {likely_type(stack.slices, first.type()), PixelType::float32}) {
    volume = Image(stack.geometry, type, first.channels());
    filling.fits = true;
    for_each_file(files.size(), options.threads, [&](Index file) {
      if (!filling.fits || slices_of_file[file].empty()) return;
      const Image frames = &files[file] == &lowest ? first : decode_frames(files[file]);
      for (const Index z : slices_of_file[file])
        fill_slice(stack.slices[z], frames, plane_at(volume, z), filling);
    });
    if (filling.fits) break;
  }
  if (!lowest.notice.empty()) notify(options, path, lowest.notice);
  if (lowest.white_plus_black)
    notify(options, path, "it is MONOCHROME1, so its values are inverted: bright is high");
  if (filling.darkened)
    notify(options, path, "its bright padding is replaced by the darkest value of each slice");
  return stack.is_regular ? volume : on_regular_grid(path, volume, stack.slices, options.threads);
}

}  // namespace tubula
