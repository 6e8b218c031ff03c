#include "tubula/io/deflate.hpp"

#include <libdeflate.h>

#include <cstdint>
#include <new>
#include <string>

#include "tubula/core/host_memory.hpp"
#include "tubula/io/file.hpp"

namespace tubula {
namespace {

constexpr std::size_t kAlignment = 64;

/// Fills `target` from its start, and sets `size` to the bytes made.
libdeflate_result inflate_into(std::string_view stream, Wrapper wrapper, char* target, std::size_t capacity,
                               std::size_t& size) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  const auto decompress = wrapper == Wrapper::gzip   ? libdeflate_gzip_decompress_ex
                          : wrapper == Wrapper::zlib ? libdeflate_zlib_decompress_ex
                                                     : libdeflate_deflate_decompress_ex;
  size = 0;
  for (;;) {
    std::size_t used = 0;
    std::size_t made = 0;
    const libdeflate_result result = decompress(decompressor.get(), stream.data(), stream.size(),
                                                target + size, capacity - size, &used, &made);
    size += made;
    stream.remove_prefix(used);
    if (result != LIBDEFLATE_SUCCESS || wrapper != Wrapper::gzip || !stream.starts_with("\x1f\x8b"))
      return result;
  }
}

std::string little_endian(std::uint64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

}  // namespace

std::optional<Inflated> inflate(std::string_view stream, Wrapper wrapper, std::size_t expected_size,
                                std::size_t aligned_offset) {
  const std::size_t lead = kAlignment - aligned_offset % kAlignment;
  for (std::size_t capacity = expected_size + 1024;; capacity *= 2) {
    const std::shared_ptr<void> storage = allocate_host_zeros(lead + capacity);
    char* target = static_cast<char*>(storage.get()) + lead;
    std::size_t size = 0;
    const libdeflate_result result = inflate_into(stream, wrapper, target, capacity, size);
    if (result == LIBDEFLATE_SUCCESS) return Inflated{storage, {target, size}};
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE ||
        static_cast<double>(capacity) > kMostInflation * static_cast<double>(stream.size())) {
      return std::nullopt;
    }
  }
}

void write_gzip(const std::filesystem::path& path, std::string_view header, std::string_view body) {
  constexpr int kFastestLevel = 1;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kFastestLevel), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const std::size_t capacity = libdeflate_deflate_compress_bound(compressor.get(), body.size());
  const std::shared_ptr<void> packed = allocate_host_zeros(capacity);
  const std::size_t size =
      libdeflate_deflate_compress(compressor.get(), body.data(), body.size(), packed.get(), capacity);
  const std::uint32_t checksum =
      libdeflate_crc32(libdeflate_crc32(0, header.data(), header.size()), body.data(), body.size());

  // The header goes first as a stored block, which saves copying the body behind it. Some viewers read only
  // one gzip member, so the file has no more.
  using namespace std::string_view_literals;
  constexpr std::string_view kGzipStart = "\x1f\x8b\x08\0\0\0\0\0\0\xff"sv;
  const std::string block_start = '\0' + little_endian(header.size(), 2) + little_endian(~header.size(), 2);
  const std::string gzip_end = little_endian(checksum, 4) + little_endian(header.size() + body.size(), 4);
  write_file(path,
             {kGzipStart, block_start, header, {static_cast<const char*>(packed.get()), size}, gzip_end});
}

}  // namespace tubula
