#include "tubula/io/files/deflate.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>

#include "tubula/core/host_memory.hpp"
#include "tubula/io/files/parallel_inflate.hpp"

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
  GrowingBuffer(std::size_t capacity, std::size_t aligned_offset) : aligned_offset_(aligned_offset) {
    reserve(capacity);
  }

  /// Lets the stream write at the end, and returns its status.
  int append_from(inflate_state& stream) {
    const std::size_t size = content_.bytes.size();
    if (size == capacity_) reserve(2 * capacity_);
    const std::size_t room = std::min(capacity_ - size, kLongestPiece);
    stream.next_out = static_cast<std::uint8_t*>(content_.share_from(size).get());
    stream.avail_out = room;
    const int status = isal_inflate(&stream);
    content_.bytes = {content_.bytes.data(), size + room - stream.avail_out};
    return status;
  }

  const Inflated& content() const { return content_; }

 private:
  void reserve(std::size_t capacity) {
    const Inflated larger = blank_content(capacity, aligned_offset_);
    char* start = static_cast<char*>(larger.share_from(0).get());
    content_ = {larger.storage, {start, content_.bytes.copy(start, capacity)}};
    capacity_ = capacity;
  }

  std::size_t aligned_offset_;
  std::size_t capacity_ = 0;
  Inflated content_;
};

}  // namespace

Inflated blank_content(std::size_t size, std::size_t aligned_offset) {
  const std::size_t lead = kAlignment - aligned_offset % kAlignment;
  const std::shared_ptr<void> storage = allocate_host_zeros(lead + size);
  return {storage, {static_cast<char*>(storage.get()) + lead, size}};
}

std::optional<Inflated> inflate(std::string_view bytes, Wrapper wrapper, std::size_t expected_size,
                                std::size_t aligned_offset, int threads) {
  if (auto content = inflate_in_parallel(bytes, wrapper, threads, expected_size, aligned_offset))
    return content;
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

std::string inflate_start(std::string_view gzip, std::size_t count) {
  std::string start(count, 0);
  const auto stream = std::make_unique<inflate_state>();
  // The first member may be shorter.
  for (std::size_t done = 0; done < count;) {
    isal_inflate_init(stream.get());
    stream->crc_flag = ISAL_GZIP;
    offer(*stream, gzip);
    stream->next_out = reinterpret_cast<std::uint8_t*>(start.data() + done);
    stream->avail_out = count - done;
    const int status = isal_inflate(stream.get());
    done = count - stream->avail_out;
    // After an error, ISA-L's count of the input that is left means nothing.
    if (status == ISAL_DECOMP_OK) gzip.remove_prefix(bytes_taken(*stream, gzip));
    if (status != ISAL_DECOMP_OK || !gzip.starts_with(kGzipSignature)) return start.substr(0, done);
  }
  return start;
}

}  // namespace tubula
