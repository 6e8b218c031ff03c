#include "tubula/io/files/gzip.hpp"

#include <zlib.h>

#include <random>
#include <set>

#include "io/files.hpp"
#include "support/data.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/io/files/deflate_blocks.hpp"
#include "tubula/io/files/parallel_inflate.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula::test::gzip_test {

/// Like a CT: rows of noisy 16-bit values amid padding, whose pattern is copied from the first row to the
/// last.
std::string scan_like(std::size_t size) {
  std::mt19937 random(1);
  std::string bytes;
  for (std::size_t row = 0; bytes.size() < size; ++row) {
    for (std::size_t i = 0; i < 300; ++i) bytes += static_cast<char>(i % (1 + row % 11));
    for (int i = 0; i < 700; ++i)
      bytes += {static_cast<char>(random() % 200), static_cast<char>(random() % 3)};
  }
  return bytes.substr(0, size);
}

/// By zlib, which takes each strategy for an equal part. 0 stores the part.
std::string compressed(std::string plain, Wrapper wrapper, const std::vector<std::pair<int, int>>& ways) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED,
               wrapper == Wrapper::gzip   ? 31
               : wrapper == Wrapper::zlib ? 15
                                          : -15,
               8, 0);
  std::string packed(2 * plain.size() + 1000, 0);
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  for (const auto& [level, strategy] : ways) {
    deflateParams(&stream, level, strategy);
    stream.avail_in = plain.size() / ways.size();
    deflate(&stream, Z_BLOCK);
  }
  stream.avail_in = plain.size() % ways.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

const std::vector<std::pair<int, int>> kEveryWay{{1, 0},     {0, 0}, {1, Z_FIXED}, {1, Z_HUFFMAN_ONLY},
                                                 {1, Z_RLE}, {4, 0}};

TEST(Gzip, OurFilesReadInZlibAndInParallel) {
  const ScratchFolder folder;
  std::string plain = scan_like(3'500'000) + std::string(1'500'000, 0);
  std::generate_n(plain.begin(), 1'200'000, std::mt19937());
  write_gzip(folder / "a.gz", {"head", "", plain});
  plain.insert(0, "head");

  std::string by_zlib(plain.size() + 1, 0);
  gzFile file = gzopen((folder / "a.gz").c_str(), "rb");
  by_zlib.resize(gzread(file, by_zlib.data(), by_zlib.size()));
  EXPECT_EQ(gzclose(file), Z_OK);
  EXPECT_TRUE(by_zlib == plain);

  if (available_cores() < 2) return;
  EXPECT_TRUE(
      inflate_in_parallel(content_of(folder / "a.gz"), Wrapper::gzip, 2, plain.size()).value().bytes ==
      plain);
}

TEST(Gzip, TheBytesDoNotDependOnWhereMemoryLies) {
  const ScratchFolder folder;
  write_image(Image({.size = {3, 4, 5}}, PixelType::uint8), folder / "a.nii");
  const std::string plain = content_of(folder / "a.nii");
  std::set<std::string> files;
  std::vector<std::unique_ptr<char[]>> taken;
  for (int round = 0; round < 1500; ++round) {
    write_gzip(folder / "a.gz", {plain});
    files.insert(content_of(folder / "a.gz"));
    taken.push_back(std::make_unique_for_overwrite<char[]>(100'000));
  }
  EXPECT_EQ(files.size(), 1U);
}

TEST(Gzip, AnOrdinaryStreamIsDecodedInParallel) {
  if (available_cores() < 2) GTEST_SKIP() << "one core";
  const std::string plain = scan_like(6'000'001);
  for (const Wrapper wrapper : {Wrapper::gzip, Wrapper::zlib}) {
    std::string packed =
        compressed(plain, wrapper, wrapper == Wrapper::gzip ? kEveryWay : std::vector{std::pair(1, 0)});
    EXPECT_TRUE(inflate_in_parallel(packed, wrapper, 2, plain.size()).value().bytes == plain);
    EXPECT_FALSE(inflate_in_parallel(packed, wrapper, 2, plain.size() - 1));
    packed[packed.size() / 2] ^= 1;
    EXPECT_FALSE(inflate_in_parallel(packed, wrapper, 2, plain.size()));
  }
}

TEST(DeflateBlocks, ABlockIsFoundAndRefersToWhatCameBefore) {
  const std::string plain = scan_like(300'000);
  const std::string packed = compressed(plain, Wrapper::none, {{6, 0}});
  const std::size_t start = find_deflate_block(packed, 4 * packed.size(), SIZE_MAX).value();
  std::vector<std::uint16_t> workspace(plain.size());
  const DecodedBlocks rest = decode_deflate_blocks(packed, start, SIZE_MAX, workspace).value();
  const std::size_t before = plain.size() - rest.symbols.size();
  std::string bytes;
  for (const std::uint16_t symbol : rest.symbols)
    bytes += symbol < kFirstReference ? static_cast<char>(symbol)
                                      : plain.at(before - kDeflateWindow + symbol - kFirstReference);
  EXPECT_TRUE(rest.is_final);
  EXPECT_GE(std::ranges::max(rest.symbols), kFirstReference);
  EXPECT_TRUE(bytes == plain.substr(before));
}

TEST(DeflateBlocks, DamagedStreamsGiveWhatZlibGivesOrStayInBounds) {
  const std::string whole = compressed(scan_like(6000), Wrapper::none, kEveryWay);
  std::mt19937 random(2);
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    // Of its exact size, so that a sanitizer sees a read beyond it.
    std::vector<char> packed(whole.begin(), whole.end() - (round % 10 == 0 ? random() % 2000 : 0));
    packed[random() % packed.size()] ^= static_cast<char>(1 << random() % 8);
    std::vector<std::uint16_t> workspace(kDeflateWindow + (round % 7 == 0 ? 1 + random() % 6000 : 40'000));
    const auto ours = decode_deflate_blocks({packed.data(), packed.size()}, 0, SIZE_MAX, workspace);

    std::vector<Bytef> expected(39'000);
    z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                    .avail_in = static_cast<uInt>(packed.size())};
    stream.next_out = expected.data();
    stream.avail_out = expected.size();
    inflateInit2(&stream, -15);
    const bool is_valid = ::inflate(&stream, Z_FINISH) == Z_STREAM_END;
    expected.resize(stream.total_out);
    inflateEnd(&stream);
    if (!is_valid || (round % 7 == 0 && !ours)) continue;
    EXPECT_TRUE(std::ranges::equal(ours.value().symbols, expected)) << round;
    ++accepted;
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace tubula::test::gzip_test
