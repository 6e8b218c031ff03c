#include "tubula/io/video.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "io/files.hpp"
#include "support/data.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula::test::video_test {

namespace fs = std::filesystem;

using testing::ElementsAre;
using testing::HasSubstr;

/// Red rises to the right and green downward. Blue tells the frame.
Image ramps(int number, Index width = 64, Index height = 48) {
  Image picture({.size = {width, height, 1}, .units = Units::pixels}, PixelType::uint8, 3);
  auto* out = picture.data<std::uint8_t>();
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      for (const Index level : {3 * x, 4 * y, Index{20} * number}) *out++ = level;
    }
  }
  return picture;
}

int level_at(const Image& picture, Index x, Index y, int channel) {
  return picture.data<std::uint8_t>()[(y * picture.geometry().size.x + x) * picture.channels() + channel];
}

struct Played {
  std::vector<int> frames;
  std::vector<double> times;
  Image last;
};

Played play(const fs::path& path, const VideoReadOptions& options = {}) {
  VideoReader reader(path, options);
  Played played;
  VideoFrame frame;
  while (reader.read(frame)) {
    played.frames.push_back((level_at(frame.picture, 9, 9, 2) + 10) / 20);
    played.times.push_back(frame.time_s);
  }
  EXPECT_FALSE(reader.read(frame));
  played.last = frame.picture;
  return played;
}

void record(const fs::path& path, int frames, Index width = 64, Index height = 48) {
  VideoWriter writer(path, 10, true);
  for (int number = 0; number < frames; ++number) writer.write(ramps(number, width, height));
  writer.commit();
}

class FrameFolder : public testing::Test {
 protected:
  fs::path at(const std::string& name) const { return folder.path() / name; }

  ScratchFolder folder;
};

TEST_F(FrameFolder, IsReadInNaturalOrderWithoutStrays) {
  for (const int number : {10, 9, 1}) write_image(ramps(number), at(fmt::format("take 2 ({}).png", number)));
  write_image(ramps(0, 20, 20), at("plot.png"));
  put(at("notes.txt"), "x");
  std::string notice;
  const Played played =
      play(at(""), {.frame_rate = 4, .notice = [&](const std::string& text) { notice = text; }});
  EXPECT_THAT(played.frames, ElementsAre(1, 9, 10));
  EXPECT_THAT(played.times, ElementsAre(0, 0.25, 0.5));
  EXPECT_THAT(notice, HasSubstr("plot.png"));
}

TEST_F(FrameFolder, IsCroppedIntoTheCallersBuffer) {
  record(at("v"), 3);
  VideoReader reader(at("v"), {.crop = PictureCrop{5, 7, 20, 11}, .max_frames = 1});
  const Image buffer = ramps(9, 20, 11);
  VideoFrame frame{buffer};
  ASSERT_TRUE(reader.read(frame));
  EXPECT_EQ(level_at(buffer, 19, 10, 0), 3 * 24);
  EXPECT_EQ(level_at(buffer, 19, 10, 1), 4 * 17);
  EXPECT_FALSE(reader.read(frame));
  EXPECT_THAT(error_of(ErrorKind::usage,
                       [&] {
                         play(at("v"), {.crop = PictureCrop{5, 0, 60, 48}});
                       }),
              HasSubstr("64x48"));
}

TEST_F(FrameFolder, DeepGreyAndTransparentFramesBecomeBytes) {
  write_image(ramps(0), at("0.png"));
  Image deep(ramps(0).geometry(), PixelType::uint16);
  std::fill_n(deep.data<std::uint16_t>(), 64 * 48, 20 << 8);
  write_image(deep, at("1.png"));
  Image transparent(deep.geometry(), PixelType::uint8, 4);
  std::fill_n(transparent.data<std::uint8_t>(), transparent.byte_count(), 40);
  write_image(transparent, at("2.png"));
  EXPECT_THAT(play(at("")).frames, ElementsAre(0, 1, 2));
}

TEST_F(FrameFolder, WhatIsNotOneVideoIsRefused) {
  const auto complaint = [&] { return error_of(ErrorKind::input, [&] { play(at("")); }); };
  EXPECT_THAT(complaint(), HasSubstr("holds no"));
  write_image(ramps(0), at("a1.png"));
  write_image(ramps(0, 32, 32), at("a2.png"));
  EXPECT_THAT(complaint(), HasSubstr("a2.png: it has 32x32"));
  put(at("a2.png"), content_of(at("a1.png")).substr(0, 90));
  EXPECT_THAT(complaint(), HasSubstr("a2.png: it is truncated"));
  put(at("a02.jpg"), "x");
  EXPECT_THAT(complaint(), HasSubstr("one number"));
  for (const char* name : {"depth1.png", "depth2.png"}) put(at(name), "x");
  EXPECT_THAT(complaint(), HasSubstr("several sets"));
  EXPECT_THAT(error_of(ErrorKind::input, [&] { play(at("a1.png")); }), HasSubstr("one image"));
}

TEST_F(FrameFolder, ReplacesALongerVideoWhollyAndOnlyIfAllowed) {
  record(at("v"), 4);
  EXPECT_THAT(error_of(ErrorKind::usage, [&] { VideoWriter(at("v"), 10, false); }), HasSubstr("exists"));
  record(at("v"), 2);
  EXPECT_THAT(listing(at("")), ElementsAre("v", "v/000000.png", "v/000001.png"));
}

class VideoFile : public FrameFolder {
 protected:
  void SetUp() override {
    if (!has_ffmpeg()) GTEST_SKIP() << "no ffmpeg";
  }
  void TearDown() override { EXPECT_FALSE(has_ffmpeg_child()); }

  static bool has_ffmpeg_child() {
    const auto is_own = testing::Matches(testing::ContainsRegex(fmt::format("[(]ffmpeg[)] . {} ", getpid())));
    return std::ranges::any_of(fs::directory_iterator("/proc"),
                               [&](const fs::path& process) { return is_own(content_of(process / "stat")); });
  }

  void ffmpeg(const std::string& arguments) const {
    const std::string command =
        fmt::format("cd '{}' && ffmpeg -nostdin -v error {}", at("").string(), arguments);
    ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(cert-env33-c)
  }
};

TEST_F(VideoFile, ALiveReaderDropsTheFramesThatItMissed) {
  record(at("v.mp4"), 12);
  VideoReader reader(at("v.mp4"), {.live = true});
  VideoFrame frame;
  ASSERT_TRUE(reader.read(frame));
  const int first = (level_at(frame.picture, 9, 9, 2) + 10) / 20;
  // Its ffmpeg has given every frame once it has been reaped.
  while (has_ffmpeg_child()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  reader.read(frame);
  EXPECT_NEAR(level_at(frame.picture, 9, 9, 2), 20 * 11, 8);
  EXPECT_EQ(frame.number, 11 - first);
  EXPECT_NEAR(frame.time_s, 0.1 * (11 - first), 1e-6);
  EXPECT_FALSE(reader.read(frame));
}

TEST_F(VideoFile, KeepsColoursAndTimesAtAnOddSizeAndUnderAnyName) {
  const fs::path path = at("-y http:a%03d 'b'.mp4");
  record(path, 4, 63, 47);
  const Played played = play(path);
  EXPECT_THAT(played.frames, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(played.times, ElementsAre(0, 0.1, 0.2, 0.3));
  EXPECT_EQ(played.last.geometry().size, (Index3{64, 48, 1}));
  EXPECT_NEAR(level_at(played.last, 50, 10, 0), 150, 6);
  EXPECT_NEAR(level_at(played.last, 50, 10, 1), 40, 6);
  const VideoFormat format = VideoReader(path).format();
  EXPECT_EQ(format.frame_rate, 10);
  EXPECT_EQ(format.expected_frames, 4);
  EXPECT_LT(content_of(path).find("moov"), content_of(path).find("mdat"));
}

TEST_F(VideoFile, AVariableRateRepeatsAndDropsNothing) {
  record(at("v"), 5);
  ffmpeg("-r 100 -i v/%06d.png -vf setpts=7+N*N*N -c:v ffv1 v.mkv");
  const Played played = play(at("v.mkv"));
  EXPECT_THAT(played.frames, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(played.times, ElementsAre(0, 0.01, 0.08, 0.27, 0.64));
}

TEST_F(VideoFile, AChangeOfSizeIsNamed) {
  ffmpeg("-f lavfi -i testsrc=s=64x48:r=10:d=0.3 -f mjpeg first");
  ffmpeg("-f lavfi -i testsrc=s=96x32:r=10:d=0.3 -f mjpeg second");
  put(at("v.mjpeg"), content_of(at("first")) + content_of(at("second")));
  EXPECT_THAT(error_of(ErrorKind::input, [&] { play(at("v.mjpeg")); }), HasSubstr("size changes at frame 3"));
}

TEST_F(VideoFile, IsTurnedUpright) {
  record(at("v.mp4"), 1);
  // The track's matrix, of 16.16 numbers, for a quarter turn clockwise.
  std::string bytes = content_of(at("v.mp4"));
  const std::size_t matrix = bytes.find("tkhd") + 44;
  bytes.replace(matrix, 8, {0, 0, 0, 0, 0, 1, 0, 0});
  bytes.replace(matrix + 12, 8, {'\xFF', '\xFF', 0, 0, 0, 0, 0, 0});
  put(at("v.mp4"), bytes);
  const Image picture = play(at("v.mp4")).last;
  EXPECT_EQ(picture.geometry().size, (Index3{48, 64, 1}));
  EXPECT_NEAR(level_at(picture, 37, 50, 0), 150, 6);
  EXPECT_NEAR(level_at(picture, 37, 50, 1), 40, 6);
}

TEST_F(VideoFile, ATruncatedOneIsNamed) {
  ffmpeg(
      "-f lavfi -i testsrc=s=64x48:d=2 -map 0 -c:v mpeg4 late.mp4 -map 0 -c:v mpeg4 -movflags faststart "
      "early.mp4 -map 0 -c:v ffv1 v.mkv -map 0 -c:v mjpeg v.avi");
  for (const char* name : {"late.mp4", "early.mp4", "v.mkv", "v.avi"}) {
    const std::string bytes = content_of(at(name));
    // The AVI file ends between two frames.
    put(at(name), bytes.substr(0, std::min(bytes.size() * 2 / 3, bytes.find("00dc", bytes.size() / 2))));
    EXPECT_THAT(error_of(ErrorKind::input, [&] { play(at(name)); }),
                testing::AllOf(HasSubstr(name), HasSubstr("truncated")));
  }
}

TEST_F(VideoFile, AnUnfinishedOneLeavesNothing) {
  VideoWriter(at("v.mp4"), 10, false).write(ramps(0));
  {
    const FileSizeLimit limit(200);
    error_of(ErrorKind::resource, [&] { record(at("v.mp4"), 3); });
  }
  EXPECT_THAT(listing(at("")), testing::IsEmpty());
  EXPECT_THAT(error_of(ErrorKind::usage, [&] { record(at("v.avi"), 1); }), HasSubstr(".mp4"));
}

}  // namespace tubula::test::video_test
