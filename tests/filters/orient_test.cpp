#include "tubula/filters/resample/orient.hpp"

#include <cmath>
#include <cstring>
#include <random>

#include "support/backends.hpp"
#include "support/masks.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test::orient_test {

Image random_bytes(const Geometry& geometry, PixelType type, int channels = 1) {
  Image image(geometry, type, channels);
  std::mt19937 random(image.byte_count());
  auto* bytes = static_cast<std::uint8_t*>(image.bytes());
  for (std::size_t k = 0; k < image.byte_count(); ++k) bytes[k] = random();
  return image;
}

void expect_same_image(const Context& context, const Image& actual, const Image& expected) {
  EXPECT_EQ(actual.device(), context.device());
  ASSERT_TRUE(same_grid(actual.geometry(), expected.geometry()));
  ASSERT_EQ(actual.byte_count(), expected.byte_count());
  EXPECT_EQ(std::memcmp(to_host(context, actual).bytes(), expected.bytes(), expected.byte_count()), 0);
}

void expect_every_order_gives(const Context& context, const Image& canonical) {
  for (const Image& stored : every_storage_order(canonical)) {
    const Image result = to_canonical(context, stored);
    expect_same_image(context, result, canonical);
    expect_same_image(context, from_canonical(context, result, stored.geometry()), stored);
  }
}

TUBULA_BACKEND_SUITE(Orient, every_backend());

TEST_P(Orient, UndoesEveryStorageOrderOfAnObliqueVolume) {
  const Geometry geometry{.size = {67, 3, 70},
                          .spacing = {0.4, 0.5, 2},
                          .origin = {10, -20, 30},
                          .direction = {Vec3{0.8, 0.6, 0}, Vec3{-0.6, 0.8, 0}, Vec3{0, 0, 1}}};
  for (const PixelType type : {PixelType::uint8, PixelType::int16, PixelType::float32, PixelType::float64}) {
    expect_every_order_gives(context(), random_bytes(geometry, type));
  }
}

TEST_P(Orient, KeepsAColourPictureAndASagittalSliceFlat) {
  expect_every_order_gives(context(), random_bytes({.size = {70, 66, 1}}, PixelType::uint8, 3));
  const Geometry sagittal{.size = {6, 5, 1}, .direction = {Vec3{0, 1, 0}, Vec3{0, 0, 1}, Vec3{-1, 0, 0}}};
  expect_every_order_gives(context(), random_bytes(sagittal, PixelType::uint16));
}

TEST_P(Orient, BreaksATieTheSameWayInEveryStorageOrder) {
  const double half = std::sqrt(0.5);
  const Geometry geometry{.size = {4, 5, 6},
                          .direction = {Vec3{half, half, 0}, Vec3{-half, half, 0}, Vec3{0, 0, 1}}};
  expect_every_order_gives(
      context(), to_host(context(), to_canonical(context(), random_bytes(geometry, PixelType::uint8))));
}

TEST_P(Orient, KeepsAVolumeWithAnAxisOfLengthOneIn3d) {
  const Geometry geometry{.size = {1, 5, 6}, .direction = {Vec3{0, 0, -1}, Vec3{-1, 0, 0}, Vec3{0, 1, 0}}};
  const Image image = random_bytes(geometry, PixelType::int16);
  const Image canonical = to_canonical(context(), image);
  EXPECT_EQ(canonical.geometry().dimension(), 3);
  expect_same_image(context(), from_canonical(context(), canonical, geometry), image);
}

TEST_P(Orient, SharesTheVoxelsOfACanonicalImage) {
  const Image image = to_device(context(), random_bytes({.size = {4, 5, 6}}, PixelType::uint8));
  EXPECT_EQ(to_canonical(context(), image).bytes(), image.bytes());
  EXPECT_EQ(from_canonical(context(), image, image.geometry()).bytes(), image.bytes());
  EXPECT_THROW(from_canonical(context(), image, {.size = {5, 4, 6}}), Error);
}

}  // namespace tubula::test::orient_test
