#include "tubula/io/files/parallel_inflate.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate_blocks.hpp"

namespace tubula {
namespace {

constexpr std::size_t kPieceBits = std::size_t{8} << 20;
// Only what is used of it takes memory.
constexpr std::size_t kMostSymbols = std::size_t{1} << 26;
// What is mostly empty is decoded by one thread as fast as memory takes it.
constexpr std::size_t kMostRatio = 12;
constexpr int kMostThreads = 16;

/// The place of the first block.
std::optional<std::size_t> header_bits(std::string_view bytes, Wrapper wrapper) {
  if (wrapper == Wrapper::zlib) return 16;
  const auto stream = std::make_unique<inflate_state>();
  isal_inflate_init(stream.get());
  stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
  const std::size_t offered = stream->avail_in = std::min(bytes.size(), kPieceBits / 8);
  isal_gzip_header header{};
  if (isal_read_gzip_header(stream.get(), &header) != ISAL_DECOMP_OK) return std::nullopt;
  return 8 * (offered - stream->avail_in);
}

struct Piece {
  std::shared_ptr<void> workspace;
  std::size_t stop = 0;
  std::optional<std::size_t> start;
  std::optional<DecodedBlocks> decoded;
  std::size_t offset = 0;  ///< In the content.
  std::array<std::uint8_t, kFirstReference + kDeflateWindow> byte_of_symbol;
  std::uint32_t checksum = 0;

  void to_bytes(std::span<const std::uint16_t> symbols, std::uint8_t* __restrict bytes) const {
    // Most runs of this length hold no reference, and are narrowed in vectors.
    constexpr std::size_t kRun = 64;
    for (; symbols.size() >= kRun; symbols = symbols.subspan(kRun), bytes += kRun) {
      std::uint16_t all = 0;
      for (std::size_t i = 0; i < kRun; ++i) {
        all |= symbols[i];
        bytes[i] = symbols[i];
      }
      for (std::size_t i = 0; all >= kFirstReference && i < kRun; ++i) bytes[i] = byte_of_symbol[symbols[i]];
    }
    for (const std::uint16_t symbol : symbols) *bytes++ = byte_of_symbol[symbol];
  }
};

/// Pieces are decoded at once, chained in order, turned into bytes at once, and summed in order.
class Inflation {
 public:
  Inflation(std::string_view bytes, Wrapper wrapper, std::size_t first_block, const Inflated& content)
      : bytes_(bytes),
        is_gzip_(wrapper == Wrapper::gzip),
        first_block_(first_block),
        content_(reinterpret_cast<std::uint8_t*>(const_cast<char*>(content.bytes.data())),
                 content.bytes.size()),
        place_(first_block) {}

  bool run(int threads) {
    // They leave the pipeline in order, so the oldest is free when a new one enters.
    std::vector<Piece> pieces(threads + 2);
    std::size_t count = 0;
    const auto next = [&](tbb::flow_control& flow) {
      if (is_over_ || count * kPieceBits >= 8 * bytes_.size()) flow.stop();
      return count++;
    };
    using enum tbb::filter_mode;
    const auto stage = [&](tbb::filter_mode mode, void (Inflation::*step)(Piece&)) {
      return tbb::make_filter<Piece*, Piece*>(mode, [this, step](Piece* piece) {
        (this->*step)(*piece);
        return piece;
      });
    };
    const auto start = [&](std::size_t number) { return &seek(pieces[number % pieces.size()], number); };
    tbb::task_arena(threads).execute([&] {
      tbb::parallel_pipeline(
          pieces.size(),
          tbb::make_filter<void, std::size_t>(serial_in_order, next) &
              tbb::make_filter<std::size_t, Piece*>(parallel, start) &
              stage(serial_in_order, &Inflation::chain) & stage(parallel, &Inflation::resolve) &
              tbb::make_filter<Piece*, void>(serial_in_order, [this](Piece* piece) { sum(*piece); }));
    });
    const std::size_t trailer = (place_ + 7) / 8;
    return is_complete_ && filled_ == content_.size() && trailer + (is_gzip_ ? 8 : 4) == bytes_.size() &&
           checksum_ == value_at<std::uint32_t>(bytes_, trailer, !is_gzip_);
  }

 private:
  void decode(Piece& piece) const {
    const std::size_t room = std::min(kMostSymbols, content_.size()) + 2 * kDeflateWindow;
    if (!piece.workspace) piece.workspace = allocate_host_zeros(room * sizeof(std::uint16_t));
    piece.decoded = decode_deflate_blocks(bytes_, *piece.start, piece.stop,
                                          {static_cast<std::uint16_t*>(piece.workspace.get()), room});
  }

  Piece& seek(Piece& piece, std::size_t number) const {
    const std::size_t first = number * kPieceBits;
    piece.stop = first + kPieceBits;
    piece.start = number == 0 ? first_block_ : find_deflate_block(bytes_, first, piece.stop);
    if (piece.start) decode(piece);
    return piece;
  }

  void chain(Piece& piece) {
    if (is_over_ || place_ >= piece.stop) return piece.decoded.reset();
    // No block was found, or one that only looked like it.
    if (piece.start != place_) {
      piece.start = place_;
      decode(piece);
    }
    if (!piece.decoded || piece.decoded->symbols.size() > content_.size() - filled_) {
      is_over_ = true;
      return piece.decoded.reset();
    }
    const std::span symbols = piece.decoded->symbols;
    for (unsigned byte = 0; byte < kFirstReference; ++byte) piece.byte_of_symbol[byte] = byte;
    std::ranges::copy(window_, &piece.byte_of_symbol[kFirstReference]);
    // The workspace has the references to the old window just before the symbols.
    piece.to_bytes({symbols.data() + symbols.size() - kDeflateWindow, kDeflateWindow}, window_.data());
    piece.offset = filled_;
    filled_ += symbols.size();
    place_ = piece.decoded->end;
    is_over_ = is_complete_ = piece.decoded->is_final;
  }

  void resolve(Piece& piece) {
    if (!piece.decoded) return;
    // The checksum is taken while the bytes are in the cache.
    constexpr std::size_t kBatch = std::size_t{1} << 16;
    const std::span symbols = piece.decoded->symbols;
    piece.checksum = is_gzip_ ? 0 : 1;
    for (std::size_t at = 0; at < symbols.size(); at += kBatch) {
      const std::size_t count = std::min(kBatch, symbols.size() - at);
      std::uint8_t* target = &content_[piece.offset + at];
      piece.to_bytes(symbols.subspan(at, count), target);
      piece.checksum = is_gzip_ ? crc32_gzip_refl(piece.checksum, target, count)
                                : isal_adler32(piece.checksum, target, count);
    }
  }

  void sum(const Piece& piece) {
    if (!piece.decoded) return;
    const auto size = static_cast<z_off_t>(piece.decoded->symbols.size());
    checksum_ = is_gzip_ ? crc32_combine(checksum_, piece.checksum, size)
                         : adler32_combine(checksum_, piece.checksum, size);
  }

  std::string_view bytes_;
  bool is_gzip_;
  std::size_t first_block_;
  std::span<std::uint8_t> content_;
  // How far the chain has come.
  std::size_t place_;
  std::size_t filled_ = 0;
  std::array<std::uint8_t, kDeflateWindow> window_{};
  bool is_complete_ = false;
  std::atomic<bool> is_over_ = false;
  std::uint32_t checksum_ = is_gzip_ ? 0 : 1;
};

}  // namespace

std::optional<Inflated> inflate_in_parallel(std::string_view bytes, Wrapper wrapper, int threads,
                                            std::size_t size, std::size_t aligned_offset) {
  if (wrapper == Wrapper::none) return std::nullopt;
  threads = std::min({threads == 0 ? kMostThreads : threads, kMostThreads, available_cores()});
  if (threads < 2 || 8 * bytes.size() < 2 * kPieceBits || size > kMostRatio * bytes.size())
    return std::nullopt;
  // This rules out most files of several members, and those that are cut short.
  if (wrapper == Wrapper::gzip &&
      value_at<std::uint32_t>(bytes, bytes.size() - 4) != static_cast<std::uint32_t>(size))
    return std::nullopt;
  const std::optional<std::size_t> first_block = header_bits(bytes, wrapper);
  if (!first_block) return std::nullopt;
  try {
    Inflated content = blank_content(size, aligned_offset);
    if (Inflation(bytes, wrapper, *first_block, content).run(threads)) return content;
  } catch (const Error&) {
    // One thread needs no workspaces.
  }
  return std::nullopt;
}

}  // namespace tubula
