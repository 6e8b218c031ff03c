// Decoders abort on some corrupt files, and print what they like. So they run in processes of their own,
// which are spawned and not forked, since the caller may have threads and a GPU. `decoder.cpp` is their
// program.
#pragma once

#include <filesystem>
#include <functional>
#include <type_traits>

#include "tubula/io/image_io.hpp"

namespace tubula {

/// One end of the socket between a caller and its decoder. It carries plain values, images, containers, and
/// structures that list their members in `fields()`.
struct DecoderChannel {
  struct Closed {};  ///< Thrown once the other end is gone.
  enum class Way { out, in };

  int socket = -1;

  void put(auto... values) const { (carry(Way::out, values), ...); }
  void get(auto&... values) const { (carry(Way::in, values), ...); }

 private:
  void carry(Way way, void* bytes, std::size_t count) const;
  /// Sending gives the voxels up, so that they are never held twice.
  void carry(Way way, Image& image) const;

  template <class T>
  void carry(Way way, T& value) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      carry(way, &value, sizeof(T));
    } else if constexpr (requires { value.fields(); }) {
      std::apply([&](auto&... fields) { (carry(way, fields), ...); }, value.fields());
    } else {
      std::size_t count = value.size();
      carry(way, count);
      value.resize(count);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        carry(way, value.data(), count * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) carry(way, item);
      }
    }
  }
};

enum class DecoderTask { image };
enum class DecoderReply { notice, expect, error, result };

struct DecoderRequest {
  DecoderTask task;
  std::string working_folder;
  std::string path;
  ReadOptions options;

  auto fields() {
    return std::tie(task, working_folder, path, options.threads, options.series, options.frame);
  }
};

/// Has a decoder do `task`, and `receive` take the result. Its crash is an input error that names `path`.
void ask_decoder(DecoderTask task, const std::filesystem::path& path, const ReadOptions& options,
                 const std::function<void(const DecoderChannel&)>& receive);

/// What a decoder does for `DecoderTask::image`.
Image read_image_unshielded(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace tubula
