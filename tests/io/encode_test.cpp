#include "tubula/io/picture/encode.hpp"

#include <cstring>
#include <random>

#include "io/files.hpp"
#include "support/data.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula::test::encode_test {

TEST(Encode, PngIsReadBackExactly) {
  const ScratchFolder scratch;
  // Noise does not compress, so the largest fills the output buffer many times, in several pieces.
  std::minstd_rand random;
  for (const Index3& size : {Index3{2, 2, 1}, Index3{7, 32, 1}, Index3{901, 397, 1}}) {
    for (const int channels : {1, 3}) {
      Image picture({.size = size}, PixelType::uint8, channels);
      for (std::size_t i = 0; i < picture.byte_count(); ++i) picture.data<std::uint8_t>()[i] = random() >> 8;
      put(scratch / "a.png", encode_png(picture));
      const Image read = read_image(scratch / "a.png");
      ASSERT_EQ(read.geometry().size, size);
      ASSERT_EQ(read.channels(), channels);
      EXPECT_EQ(std::memcmp(read.bytes(), picture.bytes(), picture.byte_count()), 0);
    }
  }
}

TEST(Encode, JpegIsReadBackClosely) {
  const ScratchFolder scratch;
  for (const int channels : {1, 3}) {
    Image picture({.size = {61, 43, 1}}, PixelType::uint8, channels);
    auto* values = picture.data<std::uint8_t>();
    for (int i = 0; i < 61 * 43 * channels; ++i)
      values[i] = i / channels % 61 + i / channels / 61 + 60 * (i % channels);
    put(scratch / "a.jpg", encode_jpeg(picture));
    const Image read = read_image(scratch / "a.jpg");
    ASSERT_EQ(read.byte_count(), picture.byte_count());
    for (std::size_t i = 0; i < picture.byte_count(); ++i)
      ASSERT_NEAR(read.data<std::uint8_t>()[i], values[i], 4);
  }
}

TEST(Encode, RefusesWhatIsNoPicture) {
  for (const Image& image : {Image(), Image({.size = {4, 4, 4}}, PixelType::uint8),
                             Image({.size = {4, 4, 1}}, PixelType::float32)}) {
    EXPECT_THAT(error_of(ErrorKind::usage, [&] { encode_png(image); }), testing::HasSubstr("2D uint8"));
    EXPECT_THAT(error_of(ErrorKind::usage, [&] { encode_jpeg(image); }), testing::HasSubstr("2D uint8"));
  }
}

}  // namespace tubula::test::encode_test
