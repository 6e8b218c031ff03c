#include <fmt/format.h>

#include <cstring>
#include <future>

#include "tubula/io/files/file.hpp"
#include "tubula/io/image/numbered_slices.hpp"
#include "tubula/io/video/source.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

Image read_frame(const fs::path& path) {
  Image picture = read_image(path);
  if (picture.geometry().size.z > 1 || picture.channels() > 4 ||
      (picture.type() != PixelType::uint8 && picture.type() != PixelType::uint16)) {
    fail_to_read(path, "a frame must be one grey or colour picture of 8 or 16 bits; save it as PNG");
  }
  return picture;
}

/// Keeps the upper 8 bits, drops transparency, and turns grey into RGB or back.
template <class T>
void copy_pixels(const Image& picture, int channels, std::uint8_t* out) {
  const int stride = picture.channels();
  const int step = stride < 3 ? 0 : 1;
  const T* pixel = picture.data<T>();
  const auto level = [&](int channel) { return pixel[channel * step] >> (8 * (sizeof(T) - 1)); };
  for (Index left = picture.geometry().voxel_count(); left > 0; --left, pixel += stride) {
    if (channels == 1) {
      *out++ = (77 * level(0) + 150 * level(1) + 29 * level(2) + 128) / 256;
    } else {
      for (int channel = 0; channel < 3; ++channel) *out++ = level(channel);
    }
  }
}

class FrameFolder : public VideoSource {
 public:
  explicit FrameFolder(std::vector<fs::path> files)
      : files_(std::move(files)), first_(read_frame(files_.front())) {
    format.full_width = first_.geometry().size.x;
    format.full_height = first_.geometry().size.y;
    format.channels = first_.channels() < 3 ? 1 : 3;
    format.frame_rate = kUsualFrameRate;
    format.expected_frames = std::ssize(files_);
  }

  bool read(std::uint8_t* pixels, double& time_s) override {
    if (next_ == files_.size()) return false;
    const Image picture = next_ == 0 ? first_ : coming_.get();
    if (const Index3& size = picture.geometry().size; size != first_.geometry().size) {
      fail_to_read(
          files_[next_],
          fmt::format("it has {}x{} pixels, but the first frame has {}x{}; keep only the frames of one video",
                      size.x, size.y, format.full_width, format.full_height));
    }
    time_s = static_cast<double>(next_++) / format.frame_rate;
    // Decoding takes longer than most work on a frame, so the two overlap.
    if (next_ < files_.size()) coming_ = std::async(std::launch::async, read_frame, files_[next_]);
    if (picture.type() == PixelType::uint16) {
      copy_pixels<std::uint16_t>(picture, format.channels, pixels);
    } else if (picture.channels() != format.channels) {
      copy_pixels<std::uint8_t>(picture, format.channels, pixels);
    } else {
      std::memcpy(pixels, picture.bytes(), picture.byte_count());
    }
    return true;
  }

 private:
  std::vector<fs::path> files_;
  Image first_;
  std::size_t next_ = 0;
  std::future<Image> coming_;
};

}  // namespace

std::unique_ptr<VideoSource> open_frame_folder(const fs::path& folder, const VideoReadOptions& options) {
  // The pictures that are named alike, or all if no two are.
  const PictureFolder pictures(folder);
  const std::vector<fs::path> numbered = pictures.only_set();
  if (!numbered.empty() && !pictures.strays.empty() && options.notice) {
    options.notice(fmt::format("{}: left out what is not named like the frames, such as {}", folder.string(),
                               pictures.strays.front().filename().string()));
  }
  if (!numbered.empty() || !pictures.strays.empty())
    return std::make_unique<FrameFolder>(numbered.empty() ? pictures.strays : numbered);
  if (std::error_code ignored; fs::is_directory(folder / "frames", ignored))
    return open_frame_folder(folder / "frames", options);
  fail_to_read(folder,
               "it holds no PNG, JPEG, TIFF, BMP or Netpbm frames; give their folder, or a video file");
}

}  // namespace tubula
