#include "tubula/io/files/deflate.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <tbb/parallel_pipeline.h>

#include "tubula/compute/parallel.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

constexpr std::size_t kDeflatePiece = std::size_t{1} << 20;

std::string deflated_piece(std::string_view piece, bool is_last) {
  const auto stream = std::make_unique_for_overwrite<isal_zstream>();
  const auto workspace = std::make_unique_for_overwrite<std::array<std::uint8_t, ISAL_DEF_LVL2_DEFAULT>>();
  isal_deflate_init(stream.get());
  stream->level = 2;
  stream->level_buf = workspace->data();
  stream->level_buf_size = workspace->size();
  stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = is_last ? 1 : 0;
  // Without a history, what ISA-L writes depends on the address of its state. So a stored block comes first.
  const std::string_view history = piece.substr(0, 16);
  std::string packed{0, static_cast<char>(history.size()), 0, static_cast<char>(~history.size()), '\xff'};
  packed += history;
  if (!history.empty()) isal_deflate_set_dict(stream.get(), unsigned_bytes(history), history.size());
  stream->next_in = unsigned_bytes(piece) + history.size();
  stream->avail_in = piece.size() - history.size();
  // What does not compress is stored, with 5 bytes for each block.
  const std::size_t room = piece.size() + piece.size() / 64 + 1024;
  const auto blocks = std::make_unique_for_overwrite<char[]>(room);
  stream->next_out = unsigned_bytes({blocks.get(), room});
  stream->avail_out = room;
  if (isal_deflate(stream.get()) != COMP_OK || stream->avail_in > 0 || stream->avail_out == 0)
    throw Error(ErrorKind::internal, "compression failed");
  return packed.append(blocks.get(), room - stream->avail_out);
}

}  // namespace

Inflater::Inflater(std::filesystem::path path, std::string_view bytes, Wrapper wrapper)
    : path_(std::move(path)), unread_(bytes), wrapper_(wrapper), stream_(std::make_shared<inflate_state>()) {
  start_member();
}

void Inflater::start_member() {
  isal_inflate_init(stream_.get());
  stream_->crc_flag = std::array{ISAL_DEFLATE, ISAL_ZLIB, ISAL_GZIP}.at(static_cast<std::size_t>(wrapper_));
}

std::size_t Inflater::read(void* target, std::size_t count) {
  constexpr std::size_t kLongest = std::size_t{1} << 30;  // ISA-L counts bytes in 32 bits.
  std::size_t done = 0;
  while (done < count) {
    if (stream_->block_state == ISAL_BLOCK_FINISH) {
      if (wrapper_ != Wrapper::gzip || !unread_.starts_with(kGzipSignature)) break;
      start_member();
    }
    stream_->next_in = unsigned_bytes(unread_);
    stream_->next_out = static_cast<std::uint8_t*>(target) + done;
    const std::size_t offered = stream_->avail_in = std::min(unread_.size(), kLongest);
    const std::size_t room = stream_->avail_out = std::min(count - done, kLongest);
    if (isal_inflate(stream_.get()) != ISAL_DECOMP_OK ||
        (offered == 0 && stream_->avail_out == room && stream_->block_state != ISAL_BLOCK_FINISH))
      fail_as_damaged(path_, "its compressed data are incomplete or corrupt");
    unread_.remove_prefix(offered - stream_->avail_in);
    done += room - stream_->avail_out;
  }
  return done;
}

std::size_t Inflater::skip(std::size_t count) {
  std::string piece(std::min(count, kDeflatePiece), 0);
  std::size_t done = 0;
  while (const std::size_t more = read(piece.data(), std::min(count - done, piece.size()))) done += more;
  return done;
}

std::size_t Inflater::finish(void* target, std::size_t count) {
  if (read(target, count) < count) fail_as_damaged(path_, "its compressed data hold too few voxels");
  return skip();
}

void deflate(std::initializer_list<std::string_view> parts, Wrapper wrapper,
             const std::function<void(std::string_view)>& take) {
  std::vector<std::string_view> pieces;
  for (const std::string_view part : parts) {
    for (std::size_t at = 0; at == 0 || at < part.size(); at += kDeflatePiece)
      pieces.push_back(part.substr(at, kDeflatePiece));
  }
  deflate(
      pieces.size(), [&](std::size_t number, std::string&) { return pieces[number]; }, wrapper, take);
}

void deflate(std::size_t pieces, const PieceMaker& make, Wrapper wrapper,
             const std::function<void(std::string_view)>& take) {
  struct Piece {
    std::string room;
    std::string_view plain;
    std::string packed;
  };
  // No more are under way at once, so a piece finds its slot free.
  std::vector<Piece> slots(2 * static_cast<std::size_t>(available_cores()));
  const bool is_gzip = wrapper == Wrapper::gzip;
  take(is_gzip ? std::string_view("\x1f\x8b\x08\0\0\0\0\0\0\x03", 10) : "\x78\x01");  // No name and no date.
  std::uint32_t checksum = is_gzip ? 0 : 1;
  std::uint32_t size = 0;
  std::size_t next = 0;
  const auto begin = [&](tbb::flow_control& flow) {
    if (next == pieces) flow.stop();
    return next++;
  };
  const auto compress = [&](std::size_t number) {
    Piece& piece = slots[number % slots.size()];
    piece.plain = make(number, piece.room);
    piece.packed = deflated_piece(piece.plain, number + 1 == pieces);
    return &piece;
  };
  const auto finish = [&](const Piece* piece) {
    checksum = (is_gzip ? crc32_gzip_refl : isal_adler32)(checksum, unsigned_bytes(piece->plain),
                                                          piece->plain.size());
    size += piece->plain.size();
    take(piece->packed);
  };
  using enum tbb::filter_mode;
  tbb::parallel_pipeline(slots.size(), tbb::make_filter<void, std::size_t>(serial_in_order, begin) &
                                           tbb::make_filter<std::size_t, Piece*>(parallel, compress) &
                                           tbb::make_filter<Piece*, void>(serial_in_order, finish));
  if (!is_gzip) checksum = value_at<std::uint32_t>(bytes_of(&checksum), 0, true);
  take(bytes_of(&checksum));
  if (is_gzip) take(bytes_of(&size));
}

void write_gzip(const std::filesystem::path& path, std::initializer_list<std::string_view> parts,
                std::string_view plain_start) {
  OutputFile file(path);
  file.append(plain_start);
  deflate(parts, Wrapper::gzip, [&](std::string_view bytes) { file.append(bytes); });
  file.close();
}

}  // namespace tubula
