#include "tubula/io/image_io.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <random>

#include "io/files.hpp"
#include "support/data.hpp"
#include "support/images.hpp"
#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/image/writer.hpp"

namespace tubula::test::image_io_test {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::array kVolumeNames{"a.nii", "a.nii.gz", "a.nrrd", "a.nhdr", "a.mha", "a.mhd"};
constexpr std::array kPictureNames{"a.tif", "a.png", "a.jpg"};

/// Left-handed, with no axis along a world axis.
Geometry oblique(Index3 size) {
  return {
      size, {0.4, 0.7, 2.5}, {-12.5, 30, 7.25}, {Vec3{1, 2, 2} / 3, Vec3{2, 1, -2} / 3, Vec3{2, -2, 1} / 3}};
}

Geometry picture(Index3 size) {
  return {.size = size, .units = Units::pixels};
}

Image noise(const Geometry& geometry, PixelType type, int channels = 1) {
  Image image(geometry, type, channels);
  std::minstd_rand random(channels);
  visit_pixel_type(type, [&](auto pixel) {
    using T = decltype(pixel);
    std::generate_n(image.data<T>(), image.byte_count() / sizeof(T),
                    [&] { return static_cast<T>(random()); });
  });
  return image;
}

void expect_round_trip(const Image& image, const char* file) {
  SCOPED_TRACE(testing::Message() << file << ' ' << name(image.type()) << " x" << image.channels());
  const ScratchFolder folder;
  write_image(image, folder / file);
  const std::vector<std::string> names = output_names(file);
  EXPECT_EQ(listing(folder.path()), std::set(names.begin(), names.end()));
  const Image read = read_image(folder / file);
  ASSERT_EQ(read.geometry().size, image.geometry().size);
  ASSERT_EQ(read.type(), image.type());
  ASSERT_EQ(read.channels(), image.channels());
  EXPECT_EQ(read.geometry().units, image.geometry().units);
  EXPECT_EQ(std::memcmp(read.bytes(), image.bytes(), image.byte_count()), 0);
  for (const Vec3& index : {Vec3{}, Vec3{100, 0, 0}, Vec3{0, 100, 0}, Vec3{0, 0, 100}}) {
    EXPECT_LT(distance(read.geometry().index_to_world(index), image.geometry().index_to_world(index)), 1e-3);
  }
}

TEST(ImageIo, VolumeFormatsKeepValuesAndGeometry) {
  for (const char* file : kVolumeNames) {
    for (int type = 0; type <= static_cast<int>(PixelType::float64); ++type) {
      expect_round_trip(noise(oblique({7, 5, 3}), static_cast<PixelType>(type)), file);
    }
    expect_round_trip(noise(oblique({7, 5, 3}), PixelType::float32, 3), file);
    expect_round_trip(noise(oblique({7, 5, 3}), PixelType::uint8, 3), file);
    expect_round_trip(noise(oblique({7, 5, 1}), PixelType::int16), file);
    expect_round_trip(noise(oblique({1, 1, 1}), PixelType::int16), file);
    expect_round_trip(noise(picture({7, 5, 1}), PixelType::float32), file);
    expect_round_trip(noise(picture({7, 5, 1}), PixelType::float32, 2), file);
    expect_round_trip(noise(picture({7, 5, 3}), PixelType::uint8), file);
  }
}

TEST(ImageIo, LosslessPicturesKeepValues) {
  for (const char* file : {"a.png", "a.tif"}) {
    for (int channels = 1; channels <= 4; ++channels) {
      expect_round_trip(noise(picture({7, 5, 1}), PixelType::uint8, channels), file);
      expect_round_trip(noise(picture({7, 5, 1}), PixelType::uint16, channels), file);
    }
  }
  expect_round_trip(noise(oblique({7, 5, 1}), PixelType::uint8), "a.png");
  expect_round_trip(noise(picture({7, 5, 3}), PixelType::float32), "a.tif");
  expect_round_trip(noise(picture({7, 5, 3}), PixelType::int16), "a.tif");
}

TEST(ImageIo, TakesNamesInAnyCaseAndScript) {
  for (const char* file :
       {"A.NII", "à b.NII.GZ", "a.NRRD", "à b.MHA", "à b.mhd", "à b.nhdr", "a.PNG", "a.TIFF"}) {
    expect_round_trip(noise(picture({7, 5, 1}), PixelType::uint8), file);
  }
}

TEST(ImageIo, TheSizeIsToldBeforeTheVoxelsAreDecoded) {
  const ScratchFolder folder;
  for (const char* file : {"a.nii.gz", "a.png", "a.jpg"}) {
    write_image(noise(picture({90, 70, 1}), PixelType::uint8), folder / file);
    std::filesystem::resize_file(folder / file, 3000);
    Index told = 0;
    error_of(ErrorKind::input,
             [&] { read_image(folder / file, {.expect = [&](Index voxels) { told = voxels; }}); });
    EXPECT_EQ(told, 90 * 70) << file;
  }
}

TEST(ImageIo, PngStretchesFloatsAndMasks) {
  const ScratchFolder folder;
  const auto written = [&] { return values_of<std::uint8_t>(Context(), read_image(folder / "a.png")); };
  const std::array values{-1.0, 0.0, 4.0, std::nan(""), std::numeric_limits<double>::infinity()};
  write_image(make_image<float>(picture({5, 1, 1}), [&](Index x, Index, Index) { return values.at(x); }),
              folder / "a.png");
  EXPECT_THAT(written(), ElementsAre(0, 51, 255, 0, 255));
  for (const int first : {0, 1}) {
    write_mask(make_image<std::uint8_t>(picture({2, 1, 1}), [&](Index x, Index, Index) { return x | first; }),
               folder / "a.png");
    EXPECT_THAT(written(), ElementsAre(255 * first, 255));
  }
}

TEST(ImageIo, RefusesWhatAFormatCannotHold) {
  const ScratchFolder folder;
  const auto refusal = [&](Index3 size, PixelType type, const char* file) {
    return error_of(ErrorKind::usage, [&] { write_image(Image({size}, type), folder / file); });
  };
  EXPECT_THAT(refusal({2, 2, 2}, PixelType::uint8, "a.png"), HasSubstr("a 3D image"));
  EXPECT_THAT(refusal({2, 2, 2}, PixelType::int32, "a.tif"), HasSubstr("int32"));
  EXPECT_THAT(refusal({40000, 1, 1}, PixelType::uint8, "a.nii"), HasSubstr("40000"));
  EXPECT_THAT(refusal({2, 2, 1}, PixelType::uint8, "a.dcm"), HasSubstr(".nii.gz"));
  EXPECT_THAT(listing(folder.path()), testing::IsEmpty());
}

TEST(ImageIo, AFullDiskIsAResourceErrorAndKeepsTheOldFile) {
  const Image image = noise(picture({100, 100, 1}), PixelType::uint8);
  std::vector<const char*> files(kVolumeNames.begin(), kVolumeNames.end());
  files.insert(files.end(), kPictureNames.begin(), kPictureNames.end());
  for (const char* file : files) {
    for (const rlim_t room : {100, 4096, 9000}) {
      SCOPED_TRACE(testing::Message() << file << ' ' << room);
      const ScratchFolder folder;
      put(folder / file, "old");
      const std::string message = error_of(ErrorKind::resource, [&] {
        const FileSizeLimit limit(room);
        write_image(image, folder / file);
      });
      EXPECT_THAT(message, HasSubstr((folder / "a.").string()));
      EXPECT_THAT(listing(folder.path()), ElementsAre(file));
      EXPECT_EQ(content_of(folder / file), "old");
    }
  }
}

TEST(ImageIo, ReadsAScannersDicomSeries) {
  TUBULA_DATA_OR_SKIP(series, "liver-ircad-17/PATIENT_DICOM");
  const Geometry geometry = read_image(series).geometry();
  EXPECT_EQ(geometry.size, (Index3{512, 512, 119}));
  EXPECT_LT(distance(geometry.spacing, Vec3{0.74, 0.74, 1.6}), 0.01);
}

}  // namespace tubula::test::image_io_test
