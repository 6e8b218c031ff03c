#include <condition_variable>
#include <cstring>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tubula/io/video/source.hpp"

namespace tubula {
namespace {

/// A thread takes every frame off the source as it comes, and keeps the newest.
class NewestFrames : public VideoSource {
 public:
  explicit NewestFrames(std::unique_ptr<VideoSource> source)
      : source_(std::move(source)),
        newest_(source_->format.full_width * source_->format.full_height * source_->format.channels) {
    format = source_->format;
    thread_ = std::thread([this] { drain(); });
  }
  NewestFrames(const NewestFrames&) = delete;
  NewestFrames& operator=(const NewestFrames&) = delete;

  ~NewestFrames() override {
    source_->hang_up();
    thread_.join();
  }

  bool wait(std::chrono::milliseconds patience) override {
    std::unique_lock lock(mutex_);
    return news_.wait_for(lock, patience, [&] { return unread_ > 0 || has_ended_; });
  }

  bool read(std::uint8_t* pixels, double& time_s) override {
    std::unique_lock lock(mutex_);
    news_.wait(lock, [&] { return unread_ > 0 || has_ended_; });
    if (unread_ == 0 && failure_) std::rethrow_exception(failure_);
    if (unread_ == 0) return false;
    std::memcpy(pixels, newest_.data(), newest_.size());
    time_s = newest_time_s_;
    dropped += std::exchange(unread_, 0) - 1;
    return true;
  }

 private:
  void drain() {
    std::exception_ptr failure;
    try {
      std::vector<std::uint8_t> pixels(newest_.size());
      for (double time_s = 0; source_->read(pixels.data(), time_s);) {
        const std::lock_guard lock(mutex_);
        newest_.swap(pixels);
        newest_time_s_ = time_s;
        ++unread_;
        news_.notify_one();
      }
    } catch (...) {
      failure = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    failure_ = failure;
    has_ended_ = true;
    news_.notify_one();
  }

  std::unique_ptr<VideoSource> source_;
  std::mutex mutex_;
  std::condition_variable news_;
  std::vector<std::uint8_t> newest_;
  double newest_time_s_ = 0;
  Index unread_ = 0;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<VideoSource> newest_frames_of(std::unique_ptr<VideoSource> source) {
  return std::make_unique<NewestFrames>(std::move(source));
}

}  // namespace tubula
