#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "support/curves.hpp"
#include "support/images.hpp"
#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::walls_test {

struct Bronchus {
  double radius;
  double wall;
  bool has_artery;
};

struct Scanner {
  Vec3 spacing;
  double blur;
  double noise;
};

constexpr double kApart = 26;
constexpr double kLength = 30;
const Vec3 kAxis = normalized(Vec3{0, 0.6, 0.8});

Vec3 middle_of(std::size_t number) {
  return {kApart * (static_cast<double>(number) + 0.5), 20, 20};
}

/// The share of a Gaussian that falls in a disc, by a sum over the disc's chords.
double blurred_disc(double radius, double apart, double blur) {
  constexpr int kChords = 40;
  if (std::abs(apart - radius) > 4 * blur) return apart < radius ? 1 : 0;
  double sum = 0;
  for (int chord = 0; chord < kChords; ++chord) {
    const double angle = std::numbers::pi * (chord + 0.5) / kChords;
    const double half = radius * std::sin(angle);
    sum += std::exp(-std::pow((radius * std::cos(angle) - apart) / blur, 2) / 2) * half *
           std::erf(half / (blur * std::numbers::sqrt2));
  }
  return sum * std::numbers::pi / kChords / (blur * std::sqrt(2 * std::numbers::pi));
}

/// Oblique bronchi side by side in lung. An artery is as wide as its bronchus, and touches its wall.
Image scan_of(const std::vector<Bronchus>& bronchi, const Scanner& scanner) {
  const Vec3 extent{kApart * static_cast<double>(bronchi.size()), 40, 40};
  std::mt19937 random(3);
  std::normal_distribution<double> noise(0, scanner.noise);
  const Geometry grid{.size = (extent / scanner.spacing).as<Index>(), .spacing = scanner.spacing};
  return make_image<float>(grid, [&](Index x, Index y, Index z) {
    const Vec3 place = Index3{x, y, z}.as<double>() * scanner.spacing;
    const auto number = static_cast<std::size_t>(place.x / kApart);
    const auto [radius, wall, has_artery] = bronchi[number];
    const auto share = [&](double size, double aside) {
      return blurred_disc(size, norm(cross(place - middle_of(number) - Vec3{aside, 0, 0}, kAxis)),
                          scanner.blur);
    };
    const double solid = share(radius + wall, 0) + (has_artery ? share(radius, 2 * radius + wall) : 0);
    return -860 + 880 * solid - 1020 * share(radius, 0) + noise(random);
  });
}

/// As a mask would give it: off the axis, and too narrow.
Graph rough_graph(const std::vector<Bronchus>& bronchi) {
  Graph graph{.dimension = 3, .units = Units::mm, .anatomy = Anatomy::airway};
  for (std::size_t number = 0; number < bronchi.size(); ++number) {
    const Vec3 middle = middle_of(number) + Vec3{-0.2, 0.1, 0};
    add_branch(graph, line(middle - kAxis * (kLength / 2), middle + kAxis * (kLength / 2)),
               even(bronchi[number].radius - 0.3));
  }
  return graph;
}

TEST(AirwayWalls, AreFoundToATenthOfAMillimetreThroughBlurAndNoise) {
  std::vector<Bronchus> bronchi;
  for (const bool has_artery : {false, true}) {
    for (const auto& [radius, wall] : {std::pair(1.2, 0.6), {1.8, 0.8}, {2.5, 0.6}, {2.0, 1.3}, {3.5, 2.0}})
      bronchi.push_back({radius, wall, has_artery});
  }
  for (const Scanner& scanner : {Scanner{{0.6, 0.6, 0.6}, 0.45, 30}, Scanner{{0.7, 0.7, 1}, 0.6, 20},
                                 Scanner{{0.5, 0.5, 0.7}, 0.35, 50}}) {
    Graph graph = rough_graph(bronchi);
    ASSERT_TRUE(measure_walls(Context(), scan_of(bronchi, scanner), graph));
    const Measures measures = measure_graph(Context(), graph);
    for (std::size_t id = 0; id < bronchi.size(); ++id) {
      SCOPED_TRACE(testing::Message() << "bronchus " << id << " at a blur of " << scanner.blur);
      const auto [radius, wall, has_artery] = bronchi[id];
      const BranchMeasures& own = measures.branches[id];
      EXPECT_NEAR(own.mean_diameter / 2, radius, 0.1);
      EXPECT_NEAR(own.wall_thickness.value_or(0), wall, 0.1);
      EXPECT_NEAR(own.wall_area_percent.value_or(0), 100 * (1 - std::pow(radius / (radius + wall), 2)), 5);
    }
  }
}

TEST(AirwayWalls, AreLeftOutWhereNoLungLiesBehindThem) {
  const std::vector<Bronchus> bronchi{{3, 30, false}};
  Graph graph = rough_graph(bronchi);
  EXPECT_FALSE(measure_walls(Context(), scan_of(bronchi, {{0.7, 0.7, 0.7}, 0.5, 20}), graph));
  EXPECT_TRUE(graph.branches[0].wall_thicknesses.empty());
}

TEST(AirwayWalls, GivePi10AndTaperingByTheirDefinitions) {
  Graph graph{.dimension = 3, .units = Units::mm, .anatomy = Anatomy::airway};
  // The root of the wall's area is 2.2 mm and 0.15 of the perimeter.
  for (const double radius : {1.1, 1.5, 2.0, 2.8}) {
    add_branch(graph, line({20 * radius, 0, 0}, {20 * radius, 0, 30}), even(radius));
    const double root = 2.2 + 0.15 * 2 * std::numbers::pi * radius;
    Branch& branch = graph.branches.back();
    branch.wall_thicknesses.assign(branch.points.size(),
                                   std::sqrt(radius * radius + root * root / std::numbers::pi) - radius);
  }
  add_branch(graph, line({0, 50, 0}, {0, 50, 40}), [](double share) { return 4 + 2 * share; });
  const Measures measures = measure_graph(Context(), graph);
  EXPECT_NEAR(pi10(measures).value_or(0), 3.7, 1e-6);
  EXPECT_NEAR(measures.branches[0].tapering.value_or(1), 0, 1e-6);
  EXPECT_NEAR(measures.branches[4].tapering.value_or(0), 100 * 2.0 / 40 / 5, 0.02);
  graph.branches.resize(2);
  graph.nodes.resize(4);
  EXPECT_FALSE(pi10(measure_graph(Context(), graph)));
}

}  // namespace tubula::test::walls_test
