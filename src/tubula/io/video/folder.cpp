#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <map>

#include "tubula/io/files/file.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/video/source.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

/// A name's stem with each number led by its count of digits, so that 9 sorts before 10.
std::string natural_key(const fs::path& name) {
  const std::string stem = name.stem();
  std::string key;
  for (std::size_t at = 0; at < stem.size();) {
    const std::size_t end = std::min(stem.find_first_not_of("0123456789", at), stem.size());
    if (end == at) {
      key += stem[at++];
      continue;
    }
    at = std::min(stem.find_first_not_of('0', at), end);
    key += fmt::format("{:03}{}", end - at, stem.substr(at, end - at));
    at = end;
  }
  return key;
}

/// The pictures that are named alike, or all if no two are.
std::vector<std::string> frame_names(const fs::path& folder, const VideoReadOptions& options) {
  std::map<std::string, std::vector<std::string>> sets;
  for (const fs::path& file : list_files(folder, Depth::top)) {
    if (const auto extension = extension_of(file); extension && is_picture(extension->format))
      sets[without_digits(file.stem())].push_back(file.filename());
  }
  std::vector<std::string> numbered;
  std::vector<std::string> strays;
  for (auto& [pattern, names] : sets) {
    if (names.size() > 1 && !numbered.empty()) {
      fail_to_read(folder,
                   fmt::format("it holds several sets of numbered pictures, such as {} and {}; give the "
                               "frames a folder of their own",
                               numbered.front(), names.front()));
    }
    if (names.size() == 1) strays.push_back(names.front());
    if (names.size() > 1) numbered = std::move(names);
  }
  if (!numbered.empty() && !strays.empty() && options.notice) {
    options.notice(fmt::format("{}: left out what is not named like the frames, such as {}", folder.string(),
                               strays.front()));
  }
  std::map<std::string, std::string> ordered;
  for (const std::string& name : numbered.empty() ? strays : numbered) {
    if (const auto [place, is_new] = ordered.emplace(natural_key(name), name); !is_new)
      fail_to_read(folder, fmt::format("{} and {} have one number; remove one", place->second, name));
  }
  std::vector<std::string> names;
  names.reserve(ordered.size());
  for (auto& [key, name] : ordered) names.push_back(std::move(name));
  return names;
}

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
  FrameFolder(fs::path folder, std::vector<std::string> names)
      : folder_(std::move(folder)), names_(std::move(names)), first_(read_frame(folder_ / names_.front())) {
    format.full_width = first_.geometry().size.x;
    format.full_height = first_.geometry().size.y;
    format.channels = first_.channels() < 3 ? 1 : 3;
    format.frame_rate = kUsualFrameRate;
    format.expected_frames = std::ssize(names_);
  }

  bool read(std::uint8_t* pixels, double& time_s) override {
    if (next_ == names_.size()) return false;
    const Image picture = next_ == 0 ? first_ : coming_.get();
    if (const Index3& size = picture.geometry().size; size != first_.geometry().size) {
      fail_to_read(
          folder_,
          fmt::format("{} has {}x{} pixels, but {} has {}x{}; keep only the frames of one video",
                      names_[next_], size.x, size.y, names_.front(), format.full_width, format.full_height));
    }
    time_s = static_cast<double>(next_++) / format.frame_rate;
    // Decoding takes longer than most work on a frame, so the two overlap.
    if (next_ < names_.size()) coming_ = std::async(std::launch::async, read_frame, folder_ / names_[next_]);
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
  fs::path folder_;
  std::vector<std::string> names_;
  Image first_;
  std::size_t next_ = 0;
  std::future<Image> coming_;
};

}  // namespace

std::unique_ptr<VideoSource> open_frame_folder(const fs::path& folder, const VideoReadOptions& options) {
  std::vector<std::string> names = frame_names(folder, options);
  if (!names.empty()) return std::make_unique<FrameFolder>(folder, std::move(names));
  if (std::error_code ignored; fs::is_directory(folder / "frames", ignored))
    return open_frame_folder(folder / "frames", options);
  fail_to_read(folder,
               "it holds no PNG, JPEG, TIFF, BMP or Netpbm frames; give their folder, or a video file");
}

}  // namespace tubula
