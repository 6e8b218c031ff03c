#pragma once

// Random scenes for RapidCheck. RC_PARAMS="seed=7 max_success=1000" tries others, and ten times as many.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>

#include "support/images.hpp"
#include "support/masks.hpp"
#include "support/tubes.hpp"
#include "tubula/core/pose.hpp"

namespace tubula::test {

/// Checks that `property` holds in `cases` random cases, and shows the smallest in which it does not.
inline void expect_always(int cases, const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=1", 0);
  rc::detail::TestParams parameters = rc::detail::configuration().testParams;
  parameters.maxSuccess = cases * parameters.maxSuccess / 100;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

/// From the whole range, even in the first cases. It shrinks towards `lowest`.
inline int any_whole(const std::string& name, int lowest, int highest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1)).as(name);
}

inline double any_real(const std::string& name, double lowest, double highest) {
  return lowest + (highest - lowest) * any_whole(name + ", in thousandths of its range", 0, 1000) / 1000;
}

/// Flat one time in four, with uneven spacing, and with axes that are the patient's, diagonal or oblique.
inline Geometry any_grid(int least_side, int most_side) {
  Geometry grid;
  for (int axis = 0; axis < 3; ++axis) {
    grid.size[axis] = any_whole("side", least_side, most_side);
    grid.spacing[axis] = 0.5 + 0.25 * any_whole("spacing", 0, 2);
    grid.origin[axis] = any_real("origin", -200, 200);
  }
  const int posture = any_whole("posture", 0, 2);
  const Vec3 turn = posture == 2
                        ? Vec3{any_real("pitch", 0, 2), any_real("yaw", 0, 2), any_real("roll", 0, 2)}
                        : Vec3{0, 0, posture * std::atan(1.0)};
  const Pose pose = Pose().moved({}, turn);
  grid.direction = {pose.right, pose.down, pose.ahead};
  if (any_whole("volume", 0, 3) == 0) grid.size = {3 * grid.size.x, 3 * grid.size.y, 1};
  return grid;
}

/// Tubes that may branch, cross, close loops and touch the border.
inline Tubes any_tubes(const Geometry& grid) {
  const auto any_place = [&] {
    const Vec3 share{any_real("x", 0, 1), any_real("y", 0, 1), any_real("z", 0, 1)};
    return grid.index_to_world(share * (grid.size - Index3{1, 1, 1}).as<double>());
  };
  Tubes tubes;
  for (int count = any_whole("tubes", 1, 6); count > 0; --count) {
    const int parent = any_whole("parent", 0, static_cast<int>(tubes.size()));
    const Vec3 from = parent == 0 ? any_place() : (tubes[parent - 1].from + tubes[parent - 1].to) * 0.5;
    tubes.push_back({from, any_place(), any_real("radius", 0.8, 2.5)});
  }
  return tubes;
}

inline Image any_scan(const Geometry& grid) {
  const Tubes tubes = any_tubes(grid);
  const int noise = 15 * any_whole("noise", 0, 3);
  return tube_scan(grid, tubes, noise, any_whole("seed", 1, 1000));
}

/// Tubes, with up to a tenth of all voxels inverted: that makes specks, handles and cavities.
inline Image any_mask(const Geometry& grid) {
  const Image tubes = tube_mask(grid, any_tubes(grid));
  const double chance = std::array{0.0, 0.0, 0.01, 0.1}.at(any_whole("flaws", 0, 3));
  const Image flaws = random_mask(grid, chance, any_whole("seed", 1, 1000));
  const auto* in_tube = tubes.data<std::uint8_t>();
  const auto* flaw = flaws.data<std::uint8_t>();
  return make_image<std::uint8_t>(grid,
                                  [&](Index, Index, Index) { return (*in_tube++ != 0) != (*flaw++ != 0); });
}

}  // namespace tubula::test
