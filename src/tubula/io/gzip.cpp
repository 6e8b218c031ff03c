#include "tubula/io/gzip.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <tbb/parallel_pipeline.h>
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/bytes.hpp"
#include "tubula/io/file.hpp"

namespace tubula {
namespace {

using namespace std::string_view_literals;

// Deflate, an extra field and no date. The field's length follows, then its one part's name and length.
constexpr std::string_view kHeader = "\x1f\x8b\x08\x04\0\0\0\0\0\x03"sv;
constexpr std::string_view kListName = "Tb";
constexpr std::size_t kListAt = 16;
constexpr std::size_t kTrailerBytes = 8;
constexpr std::size_t kSmallestPiece = std::size_t{1} << 20;
// The field holds 64 KiB.
constexpr std::size_t kMostPieces = 8000;

/// An entry of the list.
struct Lengths {
  std::uint32_t packed;
  std::uint32_t plain;
};

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// ISA-L does not write to its input.
std::uint8_t* unsigned_bytes(const char* bytes) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes));
}

struct Packed {
  std::unique_ptr<char[]> bytes;  // NOLINT(modernize-avoid-c-arrays): a vector would be zeroed.
  Lengths lengths{};
  std::uint32_t checksum = 0;
};

Packed pack(std::string_view piece, bool is_last) {
  // What does not compress is stored, with 5 bytes for each 64 KiB.
  const std::size_t room = piece.size() + piece.size() / 1024 + 1024;
  Packed packed{std::make_unique_for_overwrite<char[]>(room + ISAL_DEF_LVL2_DEFAULT)};  // NOLINT(*-c-arrays)
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = 2;
  stream->level_buf = unsigned_bytes(packed.bytes.get());
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = is_last ? 1 : 0;
  stream->next_in = unsigned_bytes(piece.data());
  stream->avail_in = piece.size();
  stream->next_out = stream->level_buf + ISAL_DEF_LVL2_DEFAULT;
  stream->avail_out = room;
  if (isal_deflate_stateless(stream.get()) != COMP_OK)
    throw Error(ErrorKind::internal, "gzip compression failed");
  packed.lengths = {stream->total_out, static_cast<std::uint32_t>(piece.size())};
  packed.checksum = crc32_gzip_refl(0, unsigned_bytes(piece.data()), piece.size());
  return packed;
}

struct Piece {
  std::string_view packed;
  std::size_t start = 0;  ///< In the content.
  std::size_t size = 0;
  std::uint32_t checksum = 0;
};

/// Nothing unless the file has our list, and is as long as that says.
std::vector<Piece> listed_pieces(std::string_view bytes) {
  const std::size_t list_bytes = value_at<std::uint16_t>(bytes, kListAt - 2);
  if (!bytes.starts_with(kHeader) || bytes.size() < kListAt + list_bytes ||
      !bytes.substr(kListAt - 4).starts_with(kListName)) {
    return {};
  }
  std::vector<Piece> pieces;
  std::string_view rest = bytes.substr(kListAt + list_bytes);
  for (std::size_t at = 0, start = 0; at < list_bytes; at += sizeof(Lengths)) {
    const auto [packed, plain] = value_at<Lengths>(bytes, kListAt + at);
    if (packed > rest.size() || plain > kMostInflation * packed) return {};
    pieces.push_back({rest.substr(0, packed), start, plain});
    rest.remove_prefix(packed);
    start += plain;
  }
  return rest.size() == kTrailerBytes ? pieces : std::vector<Piece>();
}

bool unpack(Piece& piece, char* content) {
  const auto stream = std::make_unique_for_overwrite<inflate_state>();
  isal_inflate_init(stream.get());
  stream->next_in = unsigned_bytes(piece.packed.data());
  stream->avail_in = piece.packed.size();
  stream->next_out = unsigned_bytes(content + piece.start);
  stream->avail_out = piece.size;
  if (isal_inflate(stream.get()) != ISAL_DECOMP_OK || stream->avail_out != 0) return false;
  piece.checksum = crc32_gzip_refl(0, unsigned_bytes(content + piece.start), piece.size);
  return true;
}

std::uint32_t followed_by(std::uint32_t checksum, std::uint32_t next, std::size_t next_size) {
  return crc32_combine(checksum, next, static_cast<z_off_t>(next_size));
}

}  // namespace

void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  const std::size_t piece_size = std::max(kSmallestPiece, size / kMostPieces);
  std::vector<std::string_view> pieces;
  for (const std::string_view part : parts) {
    for (std::size_t at = 0; at == 0 || at < part.size(); at += piece_size)
      pieces.push_back(part.substr(at, piece_size));
  }

  OutputFile file(path);
  const auto list_bytes = static_cast<std::uint16_t>(pieces.size() * sizeof(Lengths));
  file.append(std::string(kHeader) + bytes_of<std::uint16_t>(list_bytes + 4) + std::string(kListName) +
              bytes_of(list_bytes) + std::string(list_bytes, 0));
  std::string list;
  std::uint32_t checksum = 0;
  std::size_t next = 0;
  const auto take = [&](tbb::flow_control& flow) {
    if (next == pieces.size()) flow.stop();
    return next++;
  };
  const auto compress = [&](std::size_t number) { return pack(pieces[number], number + 1 == pieces.size()); };
  const auto write = [&](const Packed& packed) {
    file.append({packed.bytes.get() + ISAL_DEF_LVL2_DEFAULT, packed.lengths.packed});
    list += bytes_of(packed.lengths);
    checksum = followed_by(checksum, packed.checksum, packed.lengths.plain);
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(2 * static_cast<std::size_t>(available_cores()),
                         tbb::make_filter<void, std::size_t>(serial_in_order, take) &
                             tbb::make_filter<std::size_t, Packed>(parallel, compress) &
                             tbb::make_filter<Packed, void>(serial_in_order, write));
  file.append(bytes_of(checksum) + bytes_of(static_cast<std::uint32_t>(size)));
  file.overwrite(kListAt, list);
  file.close();
}

std::optional<Inflated> read_gzip(std::string_view bytes, int threads, std::size_t expected_size,
                                  std::size_t aligned_offset) {
  if (std::vector<Piece> pieces = listed_pieces(bytes); !pieces.empty()) {
    const Inflated content = blank_content(pieces.back().start + pieces.back().size, aligned_offset);
    std::atomic<bool> whole = true;
    parallel_for(Context({.threads = threads}), std::ssize(pieces), 1, [&](Index number, Index /*end*/) {
      if (!unpack(pieces[number], const_cast<char*>(content.bytes.data()))) whole = false;
    });
    std::uint32_t checksum = 0;
    for (const Piece& piece : pieces) checksum = followed_by(checksum, piece.checksum, piece.size);
    if (whole && checksum == value_at<std::uint32_t>(bytes, bytes.size() - kTrailerBytes)) return content;
  }
  return inflate(bytes, Wrapper::gzip, expected_size, aligned_offset);
}

}  // namespace tubula
