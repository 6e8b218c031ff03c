#include "tubula/centerline/classic_ridges.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "support/backends.hpp"
#include "support/images.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/phantom/cylinders.hpp"

namespace tubula::test::classic_ridges_test {

using Bytes = std::vector<std::uint8_t>;
using Matrix = std::array<Vec3, 3>;

/// Jacobi's rotations. They leave the eigenvalues on the diagonal, and give an eigenvector a row.
Matrix diagonalise(Matrix& a) {
  Matrix vectors{Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}};
  for (int turn = 0; turn < 24; ++turn) {
    const int p = turn % 3;
    const int q = (p + 1) % 3;
    if (std::abs(a[p][q]) < 1e-14) continue;
    const double angle = std::atan(2 * a[p][q] / (a[p][p] - a[q][q])) / 2;
    const auto rotate = [c = std::cos(angle), s = std::sin(angle)](auto& first, auto& second) {
      const auto old = first;
      first = old * c + second * s;
      second = second * c - old * s;
    };
    rotate(a[p], a[q]);
    for (Vec3& row : a) rotate(row[p], row[q]);
    rotate(vectors[p], vectors[q]);
  }
  return vectors;
}

/// The seven steps as they were published, in doubles.
class Reference {
 public:
  Reference(const Image& image, const ClassicRidgeOptions& options)
      : options_(options), values_(read_grid<std::int16_t>(image)), smoothed_(values_.count()) {
    std::vector<Index> found;
    for (Index i = 0; i < values_.count(); ++i) {
      const Index3 voxel = values_.voxel(i);
      const Index3 rest = values_.size - voxel;
      if (std::min({voxel.x, voxel.y, voxel.z, rest.x, rest.y, rest.z}) < 2 || !in_band(values_.data[i]))
        continue;
      smoothed_[i] = std::trunc(weighted_sum(voxel) / 64) / 2;
      if (in_band(smoothed_[i])) found.push_back(i);
    }
    candidates = std::ssize(found);
    ridges.resize(values_.count());
    for (const Index i : found) ridges[i] = on_ridge(&smoothed_[i]) ? 1 : 0;
  }

  Index candidates = 0;
  Bytes ridges;

 private:
  bool in_band(double value) const { return options_.low < value && value < options_.high; }

  double weighted_sum(const Index3& voxel) const {
    double sum = 0;
    for (int n = 0; n < 27; ++n) {
      const Index3 d{n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1};
      sum += values_(voxel.x + d.x, voxel.y + d.y, voxel.z + d.z) * (8 >> dot(d, d));
    }
    return sum;
  }

  bool on_ridge(const double* at) const {
    const Index3 step{1, values_.size.x, values_.size.x * values_.size.y};
    Vec3 gradient;
    Matrix hessian;
    for (int i = 0; i < 3; ++i) {
      const Index a = step[i];
      gradient[i] = std::abs(at[a] - *at) < options_.k ? 0 : at[a] - *at;
      for (int j = 0; j < 3; ++j) {
        const Index b = step[j];
        hessian[i][j] =
            i == j ? at[a] - 2 * *at + at[-a] : (at[a + b] - at[a - b] - at[b - a] + at[-a - b]) / 4;
      }
    }
    const Matrix vectors = diagonalise(hessian);
    std::array order{0, 1, 2};
    std::ranges::sort(order, {}, [&](int i) { return hessian[i][i]; });
    const auto value = [&](int rank) { return hessian[order[rank]][order[rank]]; };
    // Equal eigenvalues leave the choice of the axis open.
    const auto level = [&](int rank) {
      return std::abs(dot(vectors[order[rank]], gradient)) < 1e-9 || value(2) - value(rank) < 1e-9;
    };
    return value(1) < -1e-9 && level(0) && level(1) && value(1) / value(0) >= options_.r - 1e-6;
  }

  ClassicRidgeOptions options_;
  Grid<const std::int16_t> values_;
  std::vector<double> smoothed_;
};

Image random_volume(const Index3& size, int lowest, int highest) {
  std::mt19937 random(7);
  std::uniform_int_distribution<int> value(lowest, highest);
  return make_image<std::int16_t>({.size = size}, [&](Index, Index, Index) { return value(random); });
}

/// Returns the number of ridge voxels.
Index expect_as_reference(const Context& context, const ClassicRidges& result, const Image& image,
                          const ClassicRidgeOptions& options) {
  const Reference expected(image, options);
  EXPECT_EQ(result.candidates, expected.candidates);
  EXPECT_EQ(result.ridge_voxels, std::ranges::count(expected.ridges, 1));
  EXPECT_TRUE(values_of<std::uint8_t>(context, result.ridges) == expected.ridges);
  return result.ridge_voxels;
}

Index expect_as_reference(const Context& context, const Image& image, const ClassicRidgeOptions& options) {
  return expect_as_reference(context, classic_ridges(context, image, options), image, options);
}

TUBULA_BACKEND_SUITE(ClassicRidgesTest, every_backend());

TEST_P(ClassicRidgesTest, GivesTheCountsOfAnExactEigenSolverOnThePublishedPhantom) {
  ClassicRidgeFinder finder(context(), cylinders_phantom());
  for (const auto& [k, count] : {std::pair(25.0, 728), std::pair(50.0, 909), std::pair(75.0, 910)}) {
    const ClassicRidges loose = finder.find({.k = k, .r = 0.5});
    EXPECT_EQ(loose.candidates, 7992);
    EXPECT_EQ(loose.ridge_voxels, count);
    const ClassicRidges round = finder.find({.k = k, .r = 0.8});
    EXPECT_EQ(round.ridge_voxels, 100);
    const Image host = to_host(context(), round.ridges);
    for (const Index x : {15, 25, 45, 65}) {
      for (Index z = 3; z < 28; ++z) EXPECT_EQ(read_grid<std::uint8_t>(host)(x, 50, z), 1);
    }
  }
}

TEST_P(ClassicRidgesTest, EqualsTheReferenceAsTheOptionsChange) {
  const Image image = random_volume({67, 19, 21}, -50, 480);
  ClassicRidgeFinder finder(context(), image);
  const std::vector<ClassicRidgeOptions> series{
      {}, {.k = 12.3}, {.k = 1e9, .r = 0}, {.low = 99.7, .high = 300.2, .k = 200}, {.low = -20}, {.r = 0.8}};
  std::vector<ClassicRidges> results;
  results.reserve(series.size());
  for (const ClassicRidgeOptions& options : series) results.push_back(finder.find(options));
  for (std::size_t i = 0; i < series.size(); ++i)
    EXPECT_GT(expect_as_reference(context(), results[i], image, series[i]), 10) << i;
}

TEST_P(ClassicRidgesTest, EqualsTheReferenceWhereSmallNumbersTie) {
  const Image image = random_volume({41, 23, 18}, 100, 112);
  for (const double k : {0.0, 0.5, 1.0}) {
    for (const double r : {0.0, 0.5, 1.0})
      EXPECT_GT(expect_as_reference(context(), image, {.k = k, .r = r}), 0);
  }
}

TEST_P(ClassicRidgesTest, EqualsTheReferenceOverTheWholeRangeOfInt16) {
  const Image image = random_volume({35, 20, 17}, INT16_MIN, INT16_MAX);
  EXPECT_GT(expect_as_reference(context(), image, {INT16_MIN, INT16_MAX, 3000, 0.3}), 100);
  EXPECT_GT(expect_as_reference(context(), image, {-20000, -100, 3000, 0.3}), 0);
}

TEST_P(ClassicRidgesTest, EqualsTheReferenceOnNoisyCylinders) {
  Image image = cylinders_phantom();
  const Image noise = random_volume(image.geometry().size, -15, 15);
  std::int16_t* values = image.data<std::int16_t>();
  std::transform(values, values + image.geometry().voxel_count(), noise.data<std::int16_t>(), values,
                 std::plus());
  EXPECT_GT(expect_as_reference(context(), image, {}), 100);
}

TEST_P(ClassicRidgesTest, KeepsARidgeThatClimbsSteeply) {
  const Image image = make_image<std::int16_t>({.size = {11, 11, 12}}, [](Index x, Index y, Index z) {
    return 1000 + 100 * z - 4 * ((x - 5) * (x - 5) + (y - 5) * (y - 5));
  });
  const ClassicRidges result = classic_ridges(context(), image, {.high = 5000, .k = 3, .r = 1});
  const Image host = to_host(context(), result.ridges);
  for (Index z = 3; z < 10; ++z) EXPECT_EQ(read_grid<std::uint8_t>(host)(5, 5, z), 1);
  EXPECT_EQ(read_grid<std::uint8_t>(host)(6, 5, 6), 0);
}

TEST_P(ClassicRidgesTest, CopesWithTinyVolumes) {
  for (const Index3& size :
       {Index3{1, 1, 2}, Index3{3, 9, 9}, Index3{4, 4, 4}, Index3{40, 2, 5}, Index3{5, 6, 33}})
    expect_as_reference(context(), random_volume(size, 100, 300), {.k = 500});
}

TEST_P(ClassicRidgesTest, RoundsAndClampsOtherPixelTypes) {
  Image whole = random_volume({37, 15, 13}, 0, 450);
  const Grid<std::int16_t> grid = write_grid<std::int16_t>(whole);
  Image floats = make_image<float>(
      whole.geometry(), [&](Index x, Index y, Index z) { return grid(x, y, z) + (x % 2 == 0 ? 0.4 : -0.4); });
  for (const auto& [x, given, taken] :
       {std::tuple(5, 1e30F, INT16_MAX), std::tuple(15, -65336.0F, INT16_MIN), std::tuple(25, NAN, 0)}) {
    write_grid<float>(floats)(x, 7, 6) = given;
    grid(x, 7, 6) = static_cast<std::int16_t>(taken);
  }
  EXPECT_GT(expect_as_reference(context(), classic_ridges(context(), floats), whole, {}), 10);
}

TEST_P(ClassicRidgesTest, EqualsTheReferenceInTiles) {
  const Image image = random_volume({61, 47, 38}, 20, 420);
  const Image floats = to_host(context(), to_float(context(), image));
  for (const std::size_t budget : {200'000, 900'000}) {
    const Context bounded({.device = context().device(), .max_memory = budget});
    for (const Image& input : {image, floats})
      EXPECT_GT(expect_as_reference(bounded, classic_ridges(bounded, input), image, {}), 1000);
    EXPECT_THROW(ClassicRidgeFinder(bounded, image).find(), Error);
  }
}

TEST(ClassicRidgesErrors, NameTheCause) {
  const auto refuses = [](const Image& image, const ClassicRidgeOptions& options, const char* cause) {
    EXPECT_THAT([&] { classic_ridges(Context(), image, options); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  };
  const Image volume = random_volume({8, 8, 8}, 0, 9);
  refuses({}, {}, "empty");
  refuses(random_volume({8, 8, 1}, 0, 9), {}, "one slice");
  refuses(volume, {.low = 400, .high = 30}, "band");
  refuses(volume, {.high = 40000}, "band");
  refuses(volume, {.k = NAN}, "k cannot");
  refuses(volume, {.r = 1.5}, "r cannot");
}

}  // namespace tubula::test::classic_ridges_test
