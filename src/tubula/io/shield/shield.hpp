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

  int socket = -1;

  void put(auto... values) const {
    std::string pending;
    (carry(&pending, values), ...);
    transfer(true, pending.data(), pending.size());
  }
  void get(auto&... values) const { (carry(nullptr, values), ...); }

 private:
  /// What is to be sent, or null while receiving.
  using Outbox = std::string*;

  void transfer(bool sends, void* bytes, std::size_t count) const;
  void carry(Outbox out, void* bytes, std::size_t count) const;
  /// Sending gives the voxels up, so that they are never held twice.
  void carry(Outbox out, Image& image) const;

  template <class T>
  void carry(Outbox out, T& value) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      carry(out, &value, sizeof(T));
    } else if constexpr (requires { value.fields(); }) {
      std::apply([&](auto&... fields) { (carry(out, fields), ...); }, value.fields());
    } else {
      std::size_t count = value.size();
      carry(out, count);
      value.resize(count);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        carry(out, value.data(), count * sizeof(typename T::value_type));
      } else {
        for (auto& item : value) carry(out, item);
      }
    }
  }
};

enum class DecoderTask { image, dicom_header, dicom_pixels };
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

/// Runs `read` for each number below `count`, on as many threads as repay a decoder each.
void for_each_file(std::size_t count, int threads, const std::function<void(Index)>& read);

}  // namespace tubula
