// Diffusion against the published formulas in plain double precision, and against the heat kernel.

#include <cmath>
#include <numbers>

#include "support/backends.hpp"
#include "support/hessian.hpp"
#include "support/noisy_tube.hpp"
#include "tubula/compute/dispatch.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/enhance/diffusion/backend.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/filters/smooth/hessian_lanes.hpp"

namespace tubula::test::ved_reference_test {

double smooth_vesselness(const Spectrum& l, bool volume, const VedOptions& options, double gamma) {
  const double across = volume ? l[1] : l[2];
  const double along = volume ? l[0] : l[1];
  if (across >= 0 || l[2] >= 0) return 0;
  const auto rise = [](double value, double width) { return -std::expm1(-std::pow(value / width, 2) / 2); };
  return (volume ? rise(across / l[2], options.alpha) : 1) *
         std::exp(-along * along / (across * l[2]) / (2 * options.beta * options.beta)) *
         rise(std::hypot(l[0], l[1], l[2]), gamma) *
         std::exp(-2 * options.smoothness * options.smoothness / (-across * l[2] * l[2]));
}

/// Takes `gamma` from this image if it is 0.
std::vector<Matrix> tensors_of(const Image& image, const VedOptions& options, double& gamma) {
  std::vector<std::vector<Eigensystem>> scales;
  double largest = 0;
  for (const double sigma : options.sigmas) {
    for (const auto& [l, vectors] : scales.emplace_back(eigensystems_at(image, sigma)))
      largest = std::max(largest, std::hypot(l[0], l[1], l[2]));
  }
  if (gamma == 0) gamma = largest / 2;
  const bool volume = image.geometry().dimension() == 3;
  std::vector<Matrix> tensors(image.geometry().voxel_count());
  for (std::size_t voxel = 0; voxel < tensors.size(); ++voxel) {
    double best = 0;
    Vec3 axis;
    for (const std::vector<Eigensystem>& scale : scales) {
      const double response = smooth_vesselness(scale[voxel].values, volume, options, gamma);
      if (response > best) axis = scale[voxel].vectors[volume ? 0 : 1];
      best = std::max(best, response);
    }
    const double along = 1 + (options.omega - 1) * std::pow(best, 1 / options.sensitivity);
    const double across = 1 + (options.epsilon - 1) * std::pow(best, 1 / options.sensitivity);
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j)
        tensors[voxel][i][j] = along * axis[i] * axis[j] + across * ((i == j ? 1 : 0) - axis[i] * axis[j]);
    }
  }
  return tensors;
}

std::vector<double> published_step(const std::vector<double>& values, const Geometry& geometry,
                                   const std::vector<Matrix>& tensors, double time) {
  const Grid<const double> grid{values.data(), geometry.size};
  std::vector<double> next = values;
  for (Index voxel = 0; voxel < grid.count(); ++voxel) {
    for (Index k = 0; k < 27; ++k) {
      const Index3 offset{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      const auto [x, y, z] = grid.voxel(voxel) + offset;
      const Index moves = dot(offset, offset);
      if (moves == 0 || moves == 3 || !grid.contains(x, y, z)) continue;
      const int i = offset.x != 0 ? 0 : offset.y != 0 ? 1 : 2;
      const int j = offset.z != 0 ? 2 : offset.y != 0 ? 1 : 0;
      const Index other = grid.offset(x, y, z);
      const double weight = static_cast<double>(offset[i] * offset[j]) *
                            (tensors[other][i][j] + tensors[voxel][i][j]) /
                            ((i == j ? 2 : 4) * geometry.spacing[i] * geometry.spacing[j]);
      next[voxel] += time * weight * (values[other] - values[voxel]);
    }
  }
  return next;
}

/// Down the gradient of the mean of g^T D g / 2 over each voxel's eight one-sided gradients g.
std::vector<double> dissipative_step(const std::vector<double>& values, const Geometry& geometry,
                                     const std::vector<Matrix>& tensors, double time) {
  const Grid<const double> grid{values.data(), geometry.size};
  std::vector<double> next = values;
  for (Index voxel = 0; voxel < grid.count(); ++voxel) {
    for (Index octant = 0; octant < 8; ++octant) {
      const Index3 side{octant % 2 * 2 - 1, octant / 2 % 2 * 2 - 1, octant / 4 * 2 - 1};
      const Vec3 per_length = side.as<double>() / geometry.spacing;
      Index3 others;
      Vec3 gradient;
      for (int i = 0; i < 3; ++i) {
        Index3 near = grid.voxel(voxel);
        near[i] = std::clamp<Index>(near[i] + side[i], 0, geometry.size[i] - 1);
        others[i] = grid.offset(near.x, near.y, near.z);
        gradient[i] = (values[others[i]] - values[voxel]) * per_length[i];
      }
      for (int i = 0; i < 3; ++i) {
        const Spectrum& row = tensors[voxel][i];
        const double flow = time / 8 * dot(Vec3{row[0], row[1], row[2]}, gradient) * per_length[i];
        next[voxel] += flow;
        next[others[i]] -= flow;
      }
    }
  }
  return next;
}

struct Case {
  Image image;
  VedOptions options;
  double gamma = 0;
  std::vector<double> expected;
};

/// `cycle` holds the lengths of the Euler steps that make up one iteration.
Case make_case(const NoisyTube& tube, const VedOptions& options, const std::vector<double>& cycle,
               decltype(&published_step) step = published_step) {
  Case made{tube.image(), options, options.gamma.value_or(0)};
  std::vector<double>& values = made.expected;
  values.assign(made.image.data<float>(), made.image.data<float>() + tube.geometry.voxel_count());
  std::vector<Matrix> tensors;
  for (int iteration = 0; iteration < options.iterations; ++iteration) {
    if (iteration % options.refresh_every == 0) {
      auto value = values.begin();
      const Image now = make_image<float>(tube.geometry, [&](Index, Index, Index) { return *value++; });
      tensors = tensors_of(now, options, made.gamma);
    }
    for (const double time : cycle) values = step(values, tube.geometry, tensors, time);
  }
  return made;
}

/// The published steps of a cycle of fast explicit diffusion.
std::vector<double> varying_steps(int count, double time) {
  std::vector<double> steps(count);
  for (int k = 0; k < count; ++k) {
    steps[k] = 3 * time / (count * count + count) /
               (2 * std::pow(std::cos(std::numbers::pi * (2 * k + 1) / (4 * count + 2)), 2));
  }
  return steps;
}

const std::vector<Case>& cases() {
  const Vec3 scan{0.39, 0.39, 0.6};
  static const std::vector<Case> all{
      make_case({{.size = {33, 17, 11}, .spacing = scan}}, {.sigmas = {0.2, 0.6, 1.4}, .iterations = 3},
                {0.001}),
      make_case({{.size = {19, 16, 9}, .spacing = {0.5, 0.7, 0.6}}},
                {.sigmas = {0.5, 1},
                 .iterations = 5,
                 .time_step = 0.004,
                 .refresh_every = 3,
                 .omega = 9,
                 .epsilon = 0.3,
                 .sensitivity = 2,
                 .alpha = 0.3,
                 .beta = 0.8,
                 .gamma = 25,
                 .smoothness = 40},
                {0.004}),
      // A gamma far above the noise, as bone gives, leaves vesselness near 1e-8 and its root well above 0.
      make_case({{.size = {17, 9, 8}, .spacing = scan}}, {.sigmas = {0.4, 1}, .iterations = 2, .gamma = 1e5},
                {0.001}),
      make_case({{.size = {261, 31, 1}, .spacing = {0.4, 0.5, 0.001}}, {0.96, 0.28, 0}},
                {.sigmas = {0.3, 1}, .iterations = 2}, {0.001}),
      make_case({{.size = {6, 4, 131}, .spacing = scan}, {0, 0, 1}}, {.sigmas = {0.7}, .iterations = 2},
                {0.001}),
      make_case({{.size = {18, 15, 10}, .spacing = scan}},
                {.sigmas = {0.7}, .iterations = 2, .diffusion_time = 0.024}, varying_steps(5, 0.012)),
      make_case({{.size = {19, 15, 7}, .spacing = scan}},
                {.sigmas = {0.4, 0.8}, .iterations = 3, .diffusion_time = 0.06}, varying_steps(7, 0.02),
                dissipative_step),
      make_case({{.size = {131, 17, 1}, .spacing = scan}, {0.96, 0.28, 0}},
                {.sigmas = {0.3, 1}, .iterations = 7, .refresh_every = 2}, {0.001}, dissipative_step),
      make_case({{.size = {4, 5, 65}, .spacing = scan}, {0, 0, 1}},
                {.sigmas = {0.7}, .iterations = 41, .refresh_every = 41}, {0.001}, dissipative_step),
  };
  return all;
}

TUBULA_BACKEND_SUITE(VedReference, every_backend());

TEST_P(VedReference, AgreesWithDoublePrecision) {
  for (const Case& given : cases()) {
    SCOPED_TRACE(testing::Message() << "width " << given.image.geometry().size.x);
    const Ved result = ved(context(), given.image, given.options);
    EXPECT_NEAR(result.gamma.value_or(0) / given.gamma, 1, 1e-3);
    const std::vector<float> found = values_of<float>(context(), result.image);
    const double change = rms_difference(values_of<float>(context(), given.image), given.expected);
    ASSERT_GT(change, 2);
    // The tensor jumps where two scales tie, and where two eigenvalues of opposite sign have the same size.
    std::size_t jumps = 0;
    for (std::size_t i = 0; i < found.size(); ++i)
      jumps += std::abs(found[i] - given.expected[i]) < 2e-3 * change ? 0 : 1;
    EXPECT_LE(jumps, found.size() / 100);
    EXPECT_LT(rms_difference(found, given.expected), 5e-3 * change);
  }
}

TEST_P(VedReference, AConstantTensorSpreadsAPointIntoTheHeatKernel) {
  constexpr double kAlong = 3;
  constexpr double kAcross = 1;
  constexpr double kTime = 4;
  constexpr int kSteps = 128;
  const Geometry geometry{.size = {49, 37, 37}, .spacing = {0.8, 0.9, 0.85}};
  const Vec3 axis{0.8, -0.48, 0.36};
  const Index3 centre = geometry.size / Index{2};
  const Index count = geometry.voxel_count();
  const Buffer<float> vesselness(context(), std::vector<float>(count, 1));
  const Buffer<float> axes(context(), std::vector<float>(count, scalar::pack_axis({0.8F, -0.48F, 0.36F})));
  Image latest = to_device(context(), make_image<float>(geometry, [&](Index x, Index y, Index z) {
                             return Index3{x, y, z} == centre;
                           }));
  Image spare = allocate_image(context(), geometry, PixelType::float32);
  for (int step = 0; step < kSteps; ++step, std::swap(latest, spare)) {
    const DiffusionStep diffusion{
        .image = read_grid<float>(latest),
        .vesselness = vesselness.data(),
        .packed_axis = axes.data(),
        .omega = kAlong,
        .epsilon = kAcross,
        .per_axis = (Vec3{1, 1, 1} * std::sqrt(kTime / kSteps) / geometry.spacing).as<float>(),
        .target = spare.data<float>()};
    TUBULA_DISPATCH(diffuse, context(), diffusion);
  }

  const std::vector<float> found = values_of<float>(context(), latest);
  const Vec3 h = geometry.spacing;
  const double peak =
      h.x * h.y * h.z / (std::pow(4 * std::numbers::pi * kTime, 1.5) * std::sqrt(kAlong) * kAcross);
  double worst = 0;
  double variance_along = 0;
  double variance_across = 0;
  for (Index voxel = 0; voxel < count; ++voxel) {
    const Vec3 offset = (read_grid<float>(latest).voxel(voxel) - centre).as<double>() * h;
    const double along2 = std::pow(dot(offset, axis), 2);
    const double across2 = dot(offset, offset) - along2;
    const double expected = peak * std::exp(-(along2 / kAlong + across2 / kAcross) / (4 * kTime));
    worst = std::max(worst, std::abs(found[voxel] - expected));
    variance_along += found[voxel] * along2;
    variance_across += found[voxel] * across2 / 2;
  }
  EXPECT_LT(worst, 0.02 * peak);
  EXPECT_NEAR(variance_along / (2 * kAlong * kTime), 1, 2e-3);
  EXPECT_NEAR(variance_across / (2 * kAcross * kTime), 1, 2e-3);
}

}  // namespace tubula::test::ved_reference_test
