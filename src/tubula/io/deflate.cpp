#include "tubula/io/deflate.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tubula/core/error.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/io/file.hpp"

namespace tubula {
namespace {

constexpr std::size_t kAlignment = 64;
// ISA-L counts bytes in 32 bits.
constexpr std::size_t kLongestPiece = std::size_t{1} << 30;

/// Offers the front of `bytes` to a stream of ISA-L, which does not write to it.
template <class Stream>
void offer(Stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
  stream.avail_in = std::min(bytes.size(), kLongestPiece);
}

template <class Stream>
std::size_t bytes_taken(const Stream& stream, std::string_view offered) {
  return std::min(offered.size(), kLongestPiece) - stream.avail_in;
}

/// Host memory that grows at its end.
class GrowingBuffer {
 public:
  GrowingBuffer(std::size_t capacity, std::size_t aligned_offset)
      : lead_(kAlignment - aligned_offset % kAlignment) {
    reserve(capacity);
  }

  /// Lets the stream write at the end, and returns its status.
  int append_from(inflate_state& stream) {
    const std::size_t size = content_.bytes.size();
    if (size == capacity_) reserve(2 * capacity_);
    const std::size_t room = std::min(capacity_ - size, kLongestPiece);
    stream.next_out = static_cast<std::uint8_t*>(content_.storage.get()) + lead_ + size;
    stream.avail_out = room;
    const int status = isal_inflate(&stream);
    content_.bytes = {content_.bytes.data(), size + room - stream.avail_out};
    return status;
  }

  const Inflated& content() const { return content_; }

 private:
  void reserve(std::size_t capacity) {
    const std::shared_ptr<void> storage = allocate_host_zeros(lead_ + capacity);
    char* start = static_cast<char*>(storage.get()) + lead_;
    content_ = {storage, {start, content_.bytes.copy(start, capacity)}};
    capacity_ = capacity;
  }

  std::size_t lead_;
  std::size_t capacity_ = 0;
  Inflated content_;
};

}  // namespace

std::optional<Inflated> inflate(std::string_view bytes, Wrapper wrapper, std::size_t expected_size,
                                std::size_t aligned_offset) {
  // A header may promise anything, but no stream grows by more than this factor.
  constexpr std::size_t kMostInflation = 1032;
  GrowingBuffer buffer(std::min(expected_size, kMostInflation * bytes.size()) + 1024, aligned_offset);
  const auto stream = std::make_unique<inflate_state>();
  do {
    isal_inflate_init(stream.get());
    stream->crc_flag = wrapper == Wrapper::gzip   ? ISAL_GZIP
                       : wrapper == Wrapper::zlib ? ISAL_ZLIB
                                                  : ISAL_DEFLATE;
    while (stream->block_state != ISAL_BLOCK_FINISH) {
      offer(*stream, bytes);
      if (buffer.append_from(*stream) != ISAL_DECOMP_OK) return std::nullopt;
      const std::size_t taken = bytes_taken(*stream, bytes);
      bytes.remove_prefix(taken);
      const bool stuck = taken == 0 && stream->avail_out > 0;
      if (stuck && stream->block_state != ISAL_BLOCK_FINISH) return std::nullopt;
    }
  } while (wrapper == Wrapper::gzip && bytes.starts_with(kGzipSignature));
  return buffer.content();
}

void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> pieces) {
  std::vector<std::uint8_t> workspace(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->gzip_flag = IGZIP_GZIP;
  stream->level = 2;
  stream->level_buf = workspace.data();
  stream->level_buf_size = workspace.size();

  OutputFile file(path);
  std::vector<char> packed(std::size_t{1} << 20);
  const auto compress_front = [&](std::string_view bytes) {
    offer(*stream, bytes);
    stream->next_out = reinterpret_cast<std::uint8_t*>(packed.data());
    stream->avail_out = packed.size();
    if (isal_deflate(stream.get()) != COMP_OK) throw Error(ErrorKind::internal, "gzip compression failed");
    file.append({packed.data(), packed.size() - stream->avail_out});
    return bytes_taken(*stream, bytes);
  };
  for (std::string_view rest : pieces) {
    while (!rest.empty()) rest.remove_prefix(compress_front(rest));
  }
  stream->end_of_stream = 1;
  while (stream->internal_state.state != ZSTATE_END) compress_front("");
  file.close();
}

}  // namespace tubula
