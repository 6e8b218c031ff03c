#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct inflate_state;

namespace tubula {

enum class Wrapper { none, zlib, gzip };

inline constexpr std::string_view kGzipSignature = "\x1f\x8b";

/// A header may promise anything, but no stream grows by more than this factor.
inline constexpr std::size_t kMostInflation = 1032;

/// Decompresses a stream, or several gzip members. If it is cut short or corrupt, an input error names
/// `path`.
class Inflater {
 public:
  Inflater(std::filesystem::path path, std::string_view bytes, Wrapper wrapper = Wrapper::gzip);

  /// Returns fewer than `count` only at the stream's end, where its checksum is verified.
  std::size_t read(void* target, std::size_t count);
  /// The same without keeping the bytes.
  std::size_t skip(std::size_t count = SIZE_MAX);
  /// Reads all of `count` bytes, and returns how many were left after them.
  std::size_t finish(void* target, std::size_t count);

 private:
  void start_member();

  std::filesystem::path path_;
  std::string_view unread_;
  Wrapper wrapper_;
  std::shared_ptr<inflate_state> stream_;
};

/// Compresses in pieces on all threads, and hands the stream to `take` in order. Its bytes do not depend on
/// the threads. gzip gets a single member, because some viewers read only the first.
void deflate(std::initializer_list<std::string_view> parts, Wrapper wrapper,
             const std::function<void(std::string_view)>& take);

/// Gives the piece of a stream with some number, on any thread. It may lie in `room`.
using PieceMaker = std::function<std::string_view(std::size_t number, std::string& room)>;

/// The same for one or more pieces that are made as they are needed.
void deflate(std::size_t pieces, const PieceMaker& make, Wrapper wrapper,
             const std::function<void(std::string_view)>& take);

/// Writes `plain_start` and then `parts` as gzip, straight to `path`, which should be a staged one.
void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> parts,
                std::string_view plain_start = {});

}  // namespace tubula
