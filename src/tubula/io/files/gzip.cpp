#include "tubula/io/files/gzip.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <tbb/parallel_pipeline.h>
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/files/deflate_start.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

using namespace std::string_view_literals;

// Deflate, and neither a name nor a date.
constexpr std::string_view kHeader = "\x1f\x8b\x08\0\0\0\0\0\0\x03"sv;
constexpr std::size_t kCompressedPieceBytes = std::size_t{1} << 20;

std::string little_endian(std::uint32_t value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

/// ISA-L does not write to its input.
std::uint8_t* unsigned_bytes(const char* bytes) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes));
}

struct Packed {
  std::shared_ptr<void> storage;
  std::string_view bytes;
  std::size_t plain_size = 0;
  std::uint32_t checksum = 0;
};

Packed pack(std::string_view piece, bool is_last) {
  // What does not compress is stored, with 5 bytes for each block.
  const std::size_t room = piece.size() + piece.size() / 64 + 1024;
  const std::shared_ptr<void> storage(operator new(ISAL_DEF_LVL2_DEFAULT + room),
                                      [](void* memory) { operator delete(memory); });
  char* const target = static_cast<char*>(storage.get()) + ISAL_DEF_LVL2_DEFAULT;
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 2;
  stream->level_buf = static_cast<std::uint8_t*>(storage.get());
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = is_last ? 1 : 0;
  stream->next_in = unsigned_bytes(piece.data());
  stream->avail_in = piece.size();
  const std::string stored = stored_start(*stream);
  stream->next_out = unsigned_bytes(std::ranges::copy(stored, target).out);
  stream->avail_out = room - stored.size();
  if (isal_deflate(stream.get()) != COMP_OK || stream->avail_in > 0 || stream->avail_out == 0)
    throw Error(ErrorKind::internal, "gzip compression failed");
  return {storage,
          {target, room - stream->avail_out},
          piece.size(),
          crc32_gzip_refl(0, unsigned_bytes(piece.data()), piece.size())};
}

}  // namespace

void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  std::vector<std::string_view> pieces;
  for (const std::string_view part : parts) {
    size += part.size();
    for (std::size_t at = 0; at == 0 || at < part.size(); at += kCompressedPieceBytes)
      pieces.push_back(part.substr(at, kCompressedPieceBytes));
  }

  OutputFile file(path);
  file.append(kHeader);
  std::uint32_t checksum = 0;
  std::size_t next = 0;
  const auto take = [&](tbb::flow_control& flow) {
    if (next == pieces.size()) flow.stop();
    return next++;
  };
  const auto compress = [&](std::size_t number) { return pack(pieces[number], number + 1 == pieces.size()); };
  const auto write = [&](const Packed& packed) {
    file.append(packed.bytes);
    checksum = crc32_combine(checksum, packed.checksum, static_cast<z_off_t>(packed.plain_size));
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(2 * static_cast<std::size_t>(available_cores()),
                         tbb::make_filter<void, std::size_t>(serial_in_order, take) &
                             tbb::make_filter<std::size_t, Packed>(parallel, compress) &
                             tbb::make_filter<Packed, void>(serial_in_order, write));
  file.append(little_endian(checksum) + little_endian(static_cast<std::uint32_t>(size)));
  file.close();
}

}  // namespace tubula
