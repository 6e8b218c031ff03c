#include "tubula/centerline/trace/probe.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/smooth/hessian_lanes.hpp"

namespace tubula {
namespace {

/// A quarter of the median side leaves room for the surroundings of a vessel.
double largest_sigma_of(const Geometry& geometry) {
  constexpr double kMostVoxels = 32;
  const Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  std::array sides{extent.x, extent.y, geometry.dimension() == 2 ? 0 : extent.z};
  std::ranges::sort(sides);
  return std::clamp(sides[1] / 4, 2 * geometry.finest_spacing(), kMostVoxels * geometry.finest_spacing());
}

/// The step towards the maximum in a plane, in units of the scale: Newton's where the image is concave.
Vec3 step_in_plane(const Derivatives& image, const Vec3& normal, bool flat) {
  constexpr double kLongestStep = 0.6;
  const Vec3 u = perpendicular(normal);
  const Vec3 v = cross(normal, u);
  const double gu = dot(image.gradient, u);
  const double gv = dot(image.gradient, v);
  const double uu = image.second(u, u);
  const double uv = image.second(u, v);
  const double vv = flat ? uu : image.second(v, v);
  const double determinant = uu * vv - uv * uv;
  if (!(uu < 0 && determinant > 0)) return normalized(u * gu + v * gv) * kLongestStep;
  const Vec3 step = (u * (uv * gv - vv * gu) + v * (uv * gu - uu * gv)) / determinant;
  return step * (kLongestStep / std::max(norm(step), kLongestStep));
}

}  // namespace

RidgeProbe::RidgeProbe(const Image& floats, const Vec3& seed)
    : floats_(floats),
      flat_(floats.geometry().dimension() == 2),
      least_sigma_(floats.geometry().finest_spacing()),
      largest_sigma_(largest_sigma_of(floats.geometry())),
      noise_sigma_(1.4 * least_sigma_),
      noise_(measure_noise(seed)) {}

double RidgeProbe::measure_noise(const Vec3& seed) const {
  constexpr int kSamples = 128;
  constexpr double kDeviationsPerMedian = 1.4826;
  // Multiples of these fill a cube evenly.
  constexpr Vec3 kStrides{0.8191725134, 0.6710436067, 0.5497004779};
  const Geometry& geometry = floats_.geometry();
  const double reach = 48 * least_sigma_;
  std::vector<float> curvatures;
  for (int sample = 0; sample < kSamples; ++sample) {
    Vec3 position;
    for (int axis = 0; axis < geometry.dimension(); ++axis) {
      const double last = static_cast<double>(geometry.size[axis] - 1) * geometry.spacing[axis];
      position[axis] = std::lerp(std::max(seed[axis] - reach, 0.0), std::min(seed[axis] + reach, last),
                                 std::fmod(0.5 + sample * kStrides[axis], 1.0));
    }
    const Derivatives here = derivatives_at(floats_, position, noise_sigma_);
    for (int axis = 0; axis < geometry.dimension(); ++axis) {
      if (std::isfinite(here.hessian[axis][axis]))
        curvatures.push_back(static_cast<float>(std::abs(here.hessian[axis][axis])));
    }
  }
  return kDeviationsPerMedian * quantile(curvatures, 0.5);
}

double RidgeProbe::radius_at(double sigma) const {
  return flat_ ? sigma : std::numbers::sqrt2 * sigma;
}

bool RidgeProbe::contains(const Vec3& position) const {
  const Geometry& geometry = floats_.geometry();
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    const double from_edge = position[axis] / geometry.spacing[axis] + 0.5;
    if (!(from_edge >= 0 && from_edge <= static_cast<double>(geometry.size[axis]))) return false;
  }
  return true;
}

RidgeView RidgeProbe::view(const Vec3& position, double sigma) const {
  const Derivatives here = derivatives_at(floats_, position, sigma);
  const auto [x, y, z] = here.hessian;
  const double size = std::sqrt(dot(x, x) + dot(y, y) + dot(z, z));
  if (!(size > 0 && std::isfinite(size) && std::isfinite(norm(here.gradient))))
    return {position, sigma, {1, 0, 0}};
  const auto entry = [&](double value) { return static_cast<float>(value / size); };
  const auto seen = [&](const auto& hessian, float low, float middle, float high) {
    const scalar::LaneVector axis = scalar::eigenvector(hessian, high);
    return RidgeView{position,     sigma, {axis.x, axis.y, axis.z}, -low * size, -middle * size,
                     -high * size, here};
  };
  if (flat_) {
    const scalar::Hessian2D hessian{entry(x.x), entry(y.y), entry(x.y)};
    const auto [low, high] = scalar::eigenvalues(hessian);
    return seen(hessian, low, low, high);
  }
  const scalar::Hessian hessian{entry(x.x), entry(y.y), entry(z.z), entry(x.y), entry(x.z), entry(y.z)};
  const auto [low, middle, high] = scalar::eigenvalues(hessian);
  return seen(hessian, low, middle, high);
}

bool RidgeProbe::is_ridge(const RidgeView& view, double contrast_to_noise) const {
  constexpr double kLeastRoundness = 0.15;
  constexpr double kRounding = 1e-5;
  // White noise falls with the scale to the power of half the dimension. A scan's falls more slowly.
  const double power = (flat_ ? 1 : 1.5) - (view.sigma > noise_sigma_ ? 0.5 : 0);
  const double noise =
      noise_ * std::pow(noise_sigma_ / view.sigma, power) + kRounding * std::abs(view.derivatives.value);
  return view.weakest > kLeastRoundness * view.strongest && view.strength() > contrast_to_noise * noise;
}

std::optional<RidgeView> RidgeProbe::crest_in_plane(const Vec3& start, const Vec3& normal, double sigma,
                                                    double reach) const {
  constexpr int kMostSteps = 8;
  constexpr double kCloseEnough = 0.1;
  Vec3 position = start;
  for (int i = 0; i < kMostSteps && distance(position, start) <= reach; ++i) {
    RidgeView here = view(position, sigma);
    const Vec3 step = step_in_plane(here.derivatives, normal, flat_);
    position += step * sigma;
    if (norm(step) < kCloseEnough) {
      here.position = position;
      return here;
    }
  }
  return std::nullopt;
}

std::optional<RidgeView> RidgeProbe::climb(const Vec3& start, double sigma, double reach) const {
  constexpr int kMostSteps = 12;
  RidgeView here = view(start, sigma);
  // On a vessel's flank, the direction that bends down least is not yet its axis.
  for (int i = 0; i < kMostSteps && !(std::abs(here.along) < here.weakest / 2); ++i) {
    here = view(here.position + normalized(here.derivatives.gradient) * (0.4 * sigma), sigma);
    if (distance(here.position, start) > reach) return std::nullopt;
  }
  const auto crest = crest_in_plane(here.position, here.tangent, sigma, reach);
  return crest ? crest_in_plane(crest->position, crest->tangent, sigma, sigma) : crest;
}

double RidgeProbe::better_sigma(const RidgeView& here, double most) const {
  constexpr double kFactor = 1.2;
  const double finer = view(here.position, here.sigma / kFactor).strength();
  const double coarser = view(here.position, here.sigma * kFactor).strength();
  const double bend = 2 * here.strength() - finer - coarser;
  const double wanted = bend > 0          ? std::pow(kFactor, (coarser - finer) / (2 * bend))
                        : coarser > finer ? most
                                          : 0;
  return std::clamp(here.sigma * std::clamp(wanted, 1 / most, most), least_sigma_, largest_sigma_);
}

}  // namespace tubula
