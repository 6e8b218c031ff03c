#include <cmath>
#include <numbers>

#include "io/files.hpp"
#include "support/data.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/camera_io.hpp"
#include "tubula/io/video.hpp"

namespace tubula::test::camera_test {

using testing::ElementsAre;
using testing::HasSubstr;

const Camera kCamera{640, 480, 300.5, 301, 322, 238.25, {-0.25, 0.06, 0.001, -0.002, -0.005}};

TEST(Camera, ProjectsAsOpenCvDoes) {
  // From cv2.projectPoints.
  const PicturePoint pixel = kCamera.project({3, -2, 4});
  EXPECT_NEAR(pixel.x, 508.5284237, 1e-6);
  EXPECT_NEAR(pixel.y, 113.6092877, 1e-6);
}

TEST(Camera, UndistortingUndoesDistorting) {
  for (int x = -200; x <= 840; x += 104) {
    for (int y = 0; y <= 480; y += 120) {
      const PicturePoint back =
          kCamera.undistort(kCamera.distort({1.0 * x, 1.0 * y})).value_or(PicturePoint{});
      EXPECT_LT(std::hypot(back.x - x, back.y - y), 1e-6) << x << "," << y;
    }
  }
}

TEST(Camera, SeesNothingBeyondTheFoldOfItsPolynomial) {
  // r - r^3 / 3 rises to 2/3 at r = 1.
  const Camera camera{400, 400, 100, 100, 200, 200, {-1.0 / 3}};
  EXPECT_NEAR(camera.widest_slope(), 1, 0.005);
  EXPECT_TRUE(camera.ray({266, 200}));
  EXPECT_FALSE(camera.ray({267, 200}));
  EXPECT_FALSE(camera.ray({0, 0}));
}

TEST(Camera, FieldOfViewSpansTheShorterSide) {
  EXPECT_NEAR(Camera::with_field_of_view(720, 576, 90).project({0, 1, 1}).y, 575.5, 1e-9);
}

TEST(Camera, IsFittedToTheWholeFrameOrToItsCrop) {
  const auto fitted = [](const Camera& camera, Index width, Index height, const PictureCrop& crop) {
    const Camera result = fit_camera(camera, {.width = crop.width,
                                              .height = crop.height,
                                              .full_width = width,
                                              .full_height = height,
                                              .crop = crop});
    return std::array{result.fx, result.cx, result.cy};
  };
  EXPECT_THAT(fitted(kCamera, 320, 240, {0, 0, 320, 240}), ElementsAre(150.25, 160.75, 118.875));
  EXPECT_THAT(fitted(kCamera, 640, 480, {100, 20, 400, 400}), ElementsAre(300.5, 222, 218.25));
  EXPECT_THAT(fitted(kCamera, 1280, 960, {600, 20, 640, 480}), ElementsAre(300.5, 322, 238.25));
  EXPECT_THAT(fitted(kCamera, 800, 240, {400, 0, 320, 240}), ElementsAre(150.25, 160.75, 118.875));
  EXPECT_THAT(error_of(ErrorKind::input,
                       [&] {
                         fitted(kCamera, 720, 576, {0, 0, 720, 576});
                       }),
              HasSubstr("640x480"));
  Camera sizeless = kCamera;
  sizeless.width = sizeless.height = 0;
  EXPECT_THAT(fitted(sizeless, 640, 480, {100, 20, 400, 400}), ElementsAre(300.5, 222, 218.25));
  EXPECT_THAT(fitted(sizeless, 1280, 480, {640, 0, 640, 480}), ElementsAre(300.5, 322, 238.25));
  EXPECT_THAT(error_of(ErrorKind::input,
                       [&] {
                         fitted(sizeless, 1280, 960, {0, 0, 1280, 960});
                       }),
              HasSubstr("no size"));
}

TEST(Pose, PositiveRollTurnsXTowardY) {
  const Pose pose = Pose{}.moved({1, 2, 3}, {0, 0, std::numbers::pi / 2}).moved({1, 0, 0}, {});
  EXPECT_LT(distance(pose.right, {0, 1, 0}), 1e-12);
  EXPECT_LT(distance(pose.position, {1, 3, 3}), 1e-12);
  EXPECT_NEAR(pose.quaternion().z, std::sqrt(0.5), 1e-12);
}

TEST(Pose, TurnsOfAnySizeAreRecovered) {
  const Pose from = Pose::from_quaternion({}, {1, -2, 3, 0.5});
  for (const Vec3& turn : {Vec3{}, {1e-9, 0, 0}, {3.14, 0, 0}, {0, -3.14, 0}, {0, 0, 3.14}, {1, -2, 0.5}})
    EXPECT_LT(distance(turn_between(from, from.moved({}, turn)), turn), 1e-12);
}

const std::string kYaml = R"(%YAML:1.0
---
calibration_time: "1 mars"
image_width: 640
image_height: 480
board: { width: 9, height: 6 }
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 3.005e+02, 0., 322., 0., 301.,
       238.25, 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 5
   cols: 1
   dt: d
   data: [ -0.25, 0.06, 1.e-03, -0.002, -0.005 ]
)";

const std::string kXml = R"(<?xml version="1.0"?>
<opencv_storage><imageSize>
  640 480</imageSize>
<cameraMatrix type_id="opencv-matrix"><rows>3</rows><cols>3</cols><dt>d</dt><data>
  300.5 0. 322. 0. 301. 238.25 0. 0. 1.</data></cameraMatrix>
<distCoeffs type_id="opencv-matrix"><rows>1</rows><cols>8</cols><dt>d</dt><data>
  -0.25 0.06 0.001 -0.002 -0.005 0. 0. 0.</data></distCoeffs></opencv_storage>
)";

const std::string kJson = R"({ // From NumPy's lists.
  "mtx": [[300.5, 0, 322], [0, 301, 238.25], [0, 0, 1]], "width": 640, "height": 480.0,
  "dist": {"type_id": "opencv-matrix", "data": [-0.25, 0.06, 0.001, -0.002, -0.005]}})";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

std::string as_windows_unicode(const std::string& text) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : text)
    bytes += letter == '\n' ? std::string{'\r', 0, '\n', 0} : std::string{letter, 0};
  return bytes;
}

class CameraFile : public testing::Test {
 protected:
  Camera read(const std::string& text) const {
    put(path, text);
    return read_camera(path);
  }

  ScratchFolder folder;
  std::filesystem::path path = folder.path() / "camera.txt";
};

TEST_F(CameraFile, EveryFormAndEncodingGivesTheSameCamera) {
  write_camera(kCamera, path);
  for (const std::string& text : {content_of(path), kYaml, kXml, kJson, replaced(kYaml, "mars", "ao\xFBt")}) {
    for (const std::string& bytes : {text, "\xEF\xBB\xBF" + text, as_windows_unicode(text)}) {
      const Camera camera = read(bytes);
      EXPECT_EQ(std::tie(camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy,
                         camera.distortion),
                std::tie(kCamera.width, kCamera.height, kCamera.fx, kCamera.fy, kCamera.cx, kCamera.cy,
                         kCamera.distortion))
          << text;
    }
  }
  EXPECT_THAT(read(replaced(kYaml, ", -0.005", "")).distortion, ElementsAre(-0.25, 0.06, 0.001, -0.002, 0));
}

TEST_F(CameraFile, WhatCannotBeUsedIsRefusedWithItsCause) {
  const std::vector<std::array<std::string, 2>> cases{
      {replaced(kXml, "0. 0. 0.<", "0.1 0. 0.<"), "CALIB_RATIONAL_MODEL"},
      {kYaml + "fisheye_model: 1\n", "fisheye"},
      {kYaml + "distortion_model: equidistant\n", "fisheye"},
      {kYaml + "image_width: 320\n", "twice"},
      {replaced(kYaml, "238.25", "238,25"), "holds 10 values"},
      {replaced(kYaml, "238.25", ".Nan"), "\".Nan\""},
      {replaced(kYaml, "-0.25",
                "\xE2\x88\x92"
                "0.25"),
       "give a number"},
      {replaced(kYaml, "3.005e+02", "0.47"), "in pixels"},
      {replaced(kYaml, "640", "64"), "outside"},
      {replaced(kJson, "[0, 0, 1]", "[322, 238, 1]"), "transposed"},
      {replaced(kJson, "dist", "distorsion"), "0 distortion coefficients"},
      {kYaml.substr(0, kYaml.size() - 5), "line"},
      {kXml.substr(0, 200), "not valid XML"},
      {kJson.substr(0, 100), "not valid JSON"},
      {"a: &a [*a]", "without end"},
      {"hello", "neither fx"},
      {std::string(9, '\0'), "not text"}};
  for (const auto& entry : cases) {
    EXPECT_THAT(error_of(ErrorKind::input, [&] { read(entry[0]); }),
                testing::AllOf(HasSubstr("camera.txt"), HasSubstr(entry[1])));
  }
}

}  // namespace tubula::test::camera_test
