#include "tubula/io/files/deflate.hpp"

#include <zlib.h>

#include <random>
#include <set>

#include "io/files.hpp"
#include "support/data.hpp"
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

TEST(Gzip, OurFilesReadInZlibAndInPiecesOfAnySize) {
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

  const std::string packed = content_of(folder / "a.gz");
  Inflater stream("a.gz", packed);
  std::string middle(2'000'000, 0);
  EXPECT_EQ(stream.skip(7), 7U);
  EXPECT_EQ(stream.finish(middle.data(), middle.size()), plain.size() - 7 - middle.size());
  EXPECT_TRUE(middle == plain.substr(7, middle.size()));
  for (const std::size_t lost : {1, 8, 9, 5000}) {
    const std::string_view cut = std::string_view(packed).substr(0, packed.size() - lost);
    EXPECT_THAT(error_of(ErrorKind::input, [&] { Inflater("a.gz", cut).skip(); }),
                testing::HasSubstr("incomplete"));
  }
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

}  // namespace tubula::test::gzip_test
