#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "tubula/anatomy/lung/lung.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/sampler.hpp"

namespace tubula {
namespace {

constexpr struct CalibreParameters {
  float plain_blood_hu = 40;
  float max_lung_hu = -500;
  float reach_blurs = 2.5F;      ///< Blur carries next to nothing further beyond the wall.
  Ramp outlined_blurs{2.5, 4};   ///< From this radius on, the outline is the better measure.
  double min_area_share = 0.09;  ///< Of the outline's, against noise.
  Index span = 2;                ///< The points on either side that give a direction and a mean.
} kCalibres;

class VesselScale {
 public:
  VesselScale(const Image& hounsfield, double blur)
      : sample_(hounsfield), grid_(hounsfield.geometry()), blur_(static_cast<float>(blur)) {
    for (std::size_t k = 0; k < ways_.size(); ++k)
      ways_[k] = std::polar(1.0F, 2 * std::numbers::pi_v<float> * static_cast<float>(k) / kWays);
  }

  /// From the axes of the vessels that blur does not dim.
  float blood_in(const Graph& graph) const {
    std::vector<float> values;
    for (const Branch& branch : graph.branches) {
      for (std::size_t i = 0; i < branch.points.size(); ++i) {
        if (branch.radii[i] > kCalibres.outlined_blurs.high * blur_)
          values.push_back(sample_(place_of(branch.points[i])));
      }
    }
    return std::max(quantile(std::move(values), 0.5), kCalibres.plain_blood_hu);
  }

  double area_at(const Branch& branch, Index point, float blood) const {
    constexpr int kRings = 6;
    const auto radius = static_cast<float>(branch.radii[point]);
    const float outlined = std::numbers::pi_v<float> * radius * radius;
    const float outline_weight = kCalibres.outlined_blurs(radius / blur_);
    const Vec3f run =
        place_of(branch.points[std::min(point + kCalibres.span, std::ssize(branch.points) - 1)]) -
        place_of(branch.points[std::max<Index>(point - kCalibres.span, 0)]);
    if (outline_weight == 1 || dot(run, run) == 0) return outlined;
    const Vec3f centre = place_of(branch.points[point]);
    const Vec3f u = perpendicular(normalized(run));
    const Vec3f v = cross(normalized(run), u);
    // A median leaves out a neighbouring vessel or bronchus.
    const auto ring = [&](float length) {
      std::array<float, kWays> values{};
      std::ranges::transform(ways_, values.begin(), [&](const std::complex<float>& way) {
        return sample_(centre + (u * way.real() + v * way.imag()) * length);
      });
      std::ranges::nth_element(values, values.begin() + kWays / 2);
      return values[kWays / 2];
    };
    const float reach = radius + kCalibres.reach_blurs * blur_;
    const float lung = ring(reach);
    if (!(lung < kCalibres.max_lung_hu)) return outlined;
    const float step = reach / kRings;
    float excess = 0;
    for (int k = 0; k < kRings; ++k) {
      const float length = step * (static_cast<float>(k) + 0.5F);
      excess += (ring(length) - lung) * 2 * std::numbers::pi_v<float> * length * step;
    }
    return std::lerp(excess / (blood - lung), outlined, outline_weight);
  }

 private:
  static constexpr int kWays = 9;

  Vec3f place_of(const Vec3& point) const { return sampler_position(grid_, point); }

  Sampler sample_;
  Geometry grid_;
  float blur_;
  std::array<std::complex<float>, kWays> ways_;
};

void weigh_branch(const VesselScale& scale, float blood, Branch& branch) {
  const Index count = std::ssize(branch.points);
  std::vector<double> areas(branch.points.size());
  for (Index i = 0; i < count; ++i) areas[i] = scale.area_at(branch, i, blood);
  const std::vector<double> outlines = branch.radii;
  for (Index i = 0; i < count; ++i) {
    double weighed = 0;
    double outlined = 0;
    for (Index k = std::max<Index>(i - kCalibres.span, 0); k < std::min(i + kCalibres.span + 1, count); ++k) {
      weighed += areas[k];
      outlined += std::numbers::pi * outlines[k] * outlines[k];
    }
    if (!(outlined > 0)) continue;
    branch.scale_section(i, std::sqrt(std::max(kCalibres.min_area_share, weighed / outlined)));
  }
}

}  // namespace

void weigh_lung_vessels(const Context& context, const Image& hounsfield, double blur, Graph& graph) {
  const VesselScale scale(hounsfield, blur);
  const float blood = scale.blood_in(graph);
  parallel_for(context, std::ssize(graph.branches), 16, [&](Index begin, Index end) {
    for (Index id = begin; id < end; ++id) weigh_branch(scale, blood, graph.branches[id]);
  });
}

}  // namespace tubula
