#include "tubula/filters/section/section.hpp"

#include <cmath>

#include "support/backends.hpp"
#include "support/tubes.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::section_test {

constexpr Geometry kVolume{.size = {47, 41, 33}, .spacing = {0.5, 0.5, 0.6}};

SectionImage sections_of(const Context& context, const Geometry& geometry, const Tube& tube,
                         double noise = 0) {
  return prepare_sections(context, to_device(context, tube_scan(geometry, {tube}, noise)));
}

/// Cuts along the middle of a tube that start beside its axis, with a wrong radius.
std::vector<Cut> rough_cuts(const Tube& tube) {
  const Vec3 axis = normalized(tube.to - tube.from);
  std::vector<Cut> cuts;
  for (int i = 0; i < 7; ++i) {
    const Vec3 place =
        (tube.from + tube.to) / 2.0 + axis * (0.37 * i) + perpendicular(axis) * (0.2 * tube.radius);
    cuts.push_back(
        {place.as<float>(), axis.as<float>(), static_cast<float>(tube.radius * (0.85 + 0.07 * i))});
  }
  return cuts;
}

TUBULA_BACKEND_SUITE(Sections, every_backend());

TEST_P(Sections, FindTheAxisAndRadiusOfATube) {
  const Geometry picture{.size = {47, 41, 1}, .spacing = {0.5, 0.5, 1}};
  for (const auto& [geometry, tube] : {std::pair(kVolume, Tube{{1, 4, 3}, {22, 16, 17}, 2.5}),
                                       std::pair(picture, Tube{{1, 4, 0}, {22, 16, 0}, 2.5})}) {
    for (const double noise : {0.0, 8.0}) {
      const SectionImage image = sections_of(context(), geometry, tube, noise);
      for (const Section& section : measure_sections(context(), image, rough_cuts(tube))) {
        EXPECT_LT(distance_to_axes(section.centre.as<double>(), {tube}), 0.06);
        EXPECT_NEAR(section.radius, tube.radius, 0.08);
        EXPECT_NEAR(section.peak, 400, 15);
        EXPECT_NEAR(section.background, 100, 15);
        EXPECT_TRUE(section.is_round());
        EXPECT_FLOAT_EQ(section.ahead, Section::kLookAhead * section.radius);
      }
    }
  }
}

TEST_P(Sections, SeeWhereATubeEnds) {
  const Tube tube{{-5, 10, 10}, {12, 10, 10}, 3};
  const Section section = measure_sections(context(), sections_of(context(), kVolume, tube),
                                           std::vector<Cut>{{{8, 10, 10}, {1, 0, 0}, 3}})[0];
  EXPECT_NEAR(section.ahead, 4 + tube.radius, 0.15);
  EXPECT_FLOAT_EQ(section.behind, Section::kLookAhead * section.radius);
}

TEST_P(Sections, OutlineNothingInTheBackgroundOrAlongATube) {
  const Tube tube{{-5, 10, 10}, {30, 10, 10}, 2};
  const UnsetVector<Section> sections =
      measure_sections(context(), sections_of(context(), kVolume, tube),
                       std::vector<Cut>{{{12, 2, 2}, {1, 0, 0}, 1}, {{12, 10, 10}, {0, 0, 1}, 2}});
  EXPECT_EQ(sections[0].radius, 0);
  EXPECT_GT(sections[1].open, 0);
  EXPECT_FALSE(sections[1].is_round());
}

TEST_P(Sections, TakeTheSideOfTheImageForAWall) {
  const Tube tube{{-5, 2, 10}, {30, 2, 10}, 3};
  const Section section = measure_sections(context(), sections_of(context(), kVolume, tube),
                                           std::vector<Cut>{{{12, 2, 10}, {1, 0, 0}, 3}})[0];
  EXPECT_EQ(section.open + section.hidden, 0);
  EXPECT_GT(section.radius, 2.6);
  EXPECT_LT(section.radius, 3);
}

TEST(SectionsByVoxel, EqualThoseOfTheWholeImage) {
  const Context context;
  const Tube tube{{1, 1, 3}, {22, 3, 17}, 2.5};
  const SectionImage image = sections_of(context, kVolume, tube, 40);
  const Grid<const float> grid = read_grid<float>(image.floats);
  const auto voxel = [&](const Index3& at) {
    return grid.contains(at.x, at.y, at.z) ? grid(at.x, at.y, at.z) : NAN;
  };
  const SectionImage bare{Image(kVolume, PixelType::float32, 1, Device::cpu, nullptr), image.blur,
                          image.noise};
  const UnsetVector<Section> whole = measure_sections(context, image, rough_cuts(tube));
  const std::vector<Section> read = measure_sections(bare, voxel, rough_cuts(tube));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    EXPECT_GT(whole[i].radius, 2);
    EXPECT_EQ(read[i].radius, whole[i].radius);
    EXPECT_EQ(read[i].centre, whole[i].centre);
    EXPECT_EQ(read[i].ahead, whole[i].ahead);
  }
}

}  // namespace tubula::test::section_test
