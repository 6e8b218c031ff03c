#include <algorithm>
#include <deque>
#include <exception>
#include <vector>

#include "tubula/core/error.hpp"
#include "tubula/io/video/picture_finder.hpp"
#include "tubula/io/video/source.hpp"

namespace tubula {
namespace {

constexpr Index kMostFramesSearched = 3000;

/// Looks for the picture in a source's first frames, and then goes on as if only the dropped ones were read.
class LookAhead : public VideoSource {
 public:
  LookAhead(std::unique_ptr<VideoSource> source, Searched searched) : source_(std::move(source)) {
    // Frames that lie apart show the scope move, even if it starts at rest.
    constexpr Index kLooks = 40;
    constexpr Index kLongestStride = 12;
    constexpr std::size_t kMostKeptBytes = 256 << 20;
    format = source_->format;
    const Index stride = std::clamp<Index>(format.expected_frames / kLooks, 1, kLongestStride);
    PictureFinder finder(format.full_width, format.full_height, format.channels);
    Kept frame{std::vector<std::uint8_t>(format.full_width * format.full_height * format.channels)};
    try {
      for (Index i = 0; i < kMostFramesSearched && !finder.has_enough() &&
                        kept_.size() * frame.pixels.size() < kMostKeptBytes;
           ++i) {
        has_ended_ = !source_->read(frame.pixels.data(), frame.time_s);
        if (has_ended_) break;
        if (i % stride == 0) finder.add(frame.pixels.data());
        if (searched == Searched::dropped) kept_.clear();
        kept_.push_back(frame);
      }
    } catch (const Error&) {
      // The damage may lie beyond the frames that are wanted.
      failure_ = std::current_exception();
    }
    found_crop = finder.picture();
  }

  bool read(std::uint8_t* pixels, double& time_s) override {
    if (kept_.empty() && failure_) std::rethrow_exception(failure_);
    if (kept_.empty()) return !has_ended_ && source_->read(pixels, time_s);
    std::ranges::copy(kept_.front().pixels, pixels);
    time_s = kept_.front().time_s;
    kept_.pop_front();
    return true;
  }

  void hang_up() override { source_->hang_up(); }

 private:
  struct Kept {
    std::vector<std::uint8_t> pixels;
    double time_s = 0;
  };

  std::unique_ptr<VideoSource> source_;
  std::deque<Kept> kept_;
  bool has_ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<VideoSource> with_picture_found(std::unique_ptr<VideoSource> source, Searched searched) {
  return std::make_unique<LookAhead>(std::move(source), searched);
}

}  // namespace tubula
