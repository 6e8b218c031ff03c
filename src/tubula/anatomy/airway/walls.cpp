#include <algorithm>
#include <cmath>
#include <numbers>

#include <numeric>
#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/anatomy/airway/wall_profile.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/sampler.hpp"

namespace tubula {
namespace {

using airway::Optics;
using airway::WallRay;

constexpr struct WallParameters {
  float inside_mm = 1.5F;         ///< A ray is fitted from this far inside the wall
  float outside_mm = 2.5F;        ///< to this far beyond its crest.
  float min_rise_hu = 40;         ///< Less is no wall.
  float max_lung_hu = -600;       ///< A wall with anything denser behind it has no outer edge,
  float backed_weight = 0.03F;    ///< and a vessel there draws its inner one inward,
  Ramp wide_radius_mm{2.5, 4.5};  ///< but the mediastinum does not.
  float max_bulge_mm = 0.35F;     ///< A wall that is thicker than the section's by more takes in a vessel.
  int min_clear_rays = 6;
  float max_move = 0.5F;  ///< Of the radius, plus a voxel. A fit that moves more has found another wall.
  std::size_t optics_rays = 400;
  std::size_t min_optics_rays = 30;
  float wall_deviation_hu = 40;  ///< Of its density, from water's.
  double optics_weight = 300;    ///< Of the logarithm of the misfit, against that.
} kWalls;

constexpr int kWallRays = 24;

/// A place on an airway's axis, along the scan's own.
struct WallSection {
  Index branch;
  Index point;
  Vec3f centre;
  Vec3f axis;
  float radius;
  bool has_lumen = false;
  float thickness = 0;
};

using WallFan = std::array<WallRay, kWallRays>;

float angle_of_ray(int ray) {
  return 2 * std::numbers::pi_v<float> * static_cast<float>(ray) / kWallRays;
}

class WallFitter {
 public:
  explicit WallFitter(const Image& hounsfield) : sample_(hounsfield) {
    const Vec3& spacing = hounsfield.geometry().spacing;
    for (const int axis : {1, 0}) {
      if (spacing[axis] > 1.05 * spacing[across_slices_]) across_slices_ = axis;
    }
  }

  WallFan fan_at(const Optics& optics, const WallSection& section) const {
    const Vec3f u = perpendicular(section.axis);
    const Vec3f v = cross(section.axis, u);
    WallFan fan;
    for (int k = 0; k < kWallRays; ++k) {
      const Vec3f way = u * std::cos(angle_of_ray(k)) + v * std::sin(angle_of_ray(k));
      fan[k] = cast(section, way);
      if (fan[k].count > 0) fit_wall(optics, fan[k]);
    }
    return fan;
  }

 private:
  /// It has no values if it meets no wall.
  WallRay cast(const WallSection& section, const Vec3f& way) const {
    const auto at = [&](float length) { return sample_(section.centre + way * length); };
    // The first crest, which a vessel behind the wall must not stand in for.
    const float lumen = at(0);
    float crest = section.radius / 2;
    float height = at(crest);
    for (int step = 1;; ++step) {
      const float length = section.radius / 2 + WallRay::kStep * static_cast<float>(step);
      const float value = at(length);
      const bool is_past = value < height - kWalls.min_rise_hu / 2 &&
                           height > lumen + kWalls.min_rise_hu * std::max(section.radius, 1.0F);
      if (is_past || length > 1.5F * section.radius + kWalls.inside_mm) break;
      if (value > height) std::tie(crest, height) = std::pair(length, value);
    }
    if (height < lumen + kWalls.min_rise_hu) return {};
    WallRay ray{.inner = crest};
    while (ray.inner > WallRay::kStep && at(ray.inner) > (lumen + height) / 2) ray.inner -= WallRay::kStep;
    ray.start = std::max(ray.inner - kWalls.inside_mm, 0.0F);
    ray.count = std::min(static_cast<int>((crest + kWalls.outside_mm - ray.start) / WallRay::kStep),
                         WallRay::kMostValues);
    for (int i = 0; i < ray.count; ++i)
      ray.values[i] = at(ray.start + WallRay::kStep * static_cast<float>(i));
    ray.beyond = std::min(ray.values[ray.count - 1], -200.0F);
    ray.inner += WallRay::kStep;
    ray.steepness = way[across_slices_] * way[across_slices_];
    const float around = cross(section.axis, way)[across_slices_];
    ray.ring_steepness = around * around;
    return ray;
  }

  Sampler sample_;
  int across_slices_ = 2;
};

/// The rays with lung behind their wall and behind their neighbours', since blur spreads a vessel sideways.
std::array<bool, kWallRays> clear_rays(const WallFan& fan) {
  const auto meets_lung = [](const WallRay& ray) {
    return ray.count > 0 && std::max(ray.beyond, ray.values[ray.count - 1]) < kWalls.max_lung_hu;
  };
  std::vector<float> thicknesses;
  for (const WallRay& ray : fan) {
    if (meets_lung(ray)) thicknesses.push_back(ray.thickness);
  }
  const float thickest = quantile(thicknesses, 0.4) + kWalls.max_bulge_mm;
  std::array<bool, kWallRays> clear{};
  for (int k = 0; k < kWallRays; ++k) {
    clear[k] = std::ranges::all_of(std::array{kWallRays - 1, 0, 1}, [&](int shift) {
      const WallRay& ray = fan[(k + shift) % kWallRays];
      return meets_lung(ray) && ray.thickness < thickest;
    });
  }
  return clear;
}

/// The radius of the circle through the inner edges, and how far its centre is off the fan's.
Vec3 circle_through(const WallFan& fan, const std::array<bool, kWallRays>& clear, float radius) {
  constexpr double kStiffness = 0.3;
  Vec3 circle{radius, 0, 0};
  for (int round = 0; round < 3; ++round) {
    std::array<Vec3, 3> columns{{{1e-6, 0, 0}, {0, kStiffness, 0}, {0, 0, kStiffness}}};
    Vec3 target;
    for (int k = 0; k < kWallRays; ++k) {
      if (fan[k].count == 0) continue;
      const Vec3 terms{1, std::cos(angle_of_ray(k)), std::sin(angle_of_ray(k))};
      const double off = (fan[k].inner - dot(circle, terms)) / (0.3 * radius + 0.2);
      const double weight =
          (clear[k] ? 1 : std::max(kWalls.backed_weight, kWalls.wide_radius_mm(radius))) / (1 + off * off);
      for (int axis = 0; axis < 3; ++axis) columns[axis] += terms * (weight * terms[axis]);
      target += terms * (weight * fan[k].inner);
    }
    circle = solve(columns[0], columns[1], columns[2], target);
  }
  return circle;
}

void fit_section(const WallFitter& fitter, const Optics& optics, WallSection& section) {
  constexpr double kCentred = 0.15;
  const float given = section.radius;
  for (int round = 0; round < 2; ++round) {
    const WallFan fan = fitter.fan_at(optics, section);
    const auto clear = clear_rays(fan);
    const Vec3 circle = circle_through(fan, clear, section.radius);
    std::vector<float> thicknesses;
    for (int k = 0; k < kWallRays; ++k) {
      if (clear[k]) thicknesses.push_back(fan[k].thickness);
    }
    const bool has_wall = std::ssize(thicknesses) >= kWalls.min_clear_rays;
    const bool is_closed = std::ranges::count(fan, 0, &WallRay::count) < kWallRays / 4;
    section.has_lumen = is_closed && (has_wall || kWalls.wide_radius_mm(given) > 0) &&
                        std::abs(circle.x - given) < kWalls.max_move * (given + 1);
    if (!section.has_lumen) return;
    section.radius = static_cast<float>(circle.x);
    section.thickness = has_wall ? quantile(thicknesses, 0.5) : 0;
    if (std::hypot(circle.y, circle.z) < kCentred) return;
    const Vec3f u = perpendicular(section.axis);
    section.centre +=
        u * static_cast<float>(circle.y) + cross(section.axis, u) * static_cast<float>(circle.z);
  }
}

/// The blur and the density with which some clear rays are fitted best, by a compass search.
std::optional<Optics> fit_optics(const Context& context, const WallFitter& fitter,
                                 const std::vector<WallSection>& sections) {
  constexpr std::size_t kSections = 150;
  Optics optics;
  const auto apart = static_cast<Index>(sections.size() / kSections + 1);
  std::vector<WallFan> fans(divide_up(std::ssize(sections), apart));
  parallel_for(context, std::ssize(fans), 1,
               [&](Index i, Index) { fans[i] = fitter.fan_at(optics, sections[i * apart]); });
  std::vector<WallRay> all;
  for (const WallFan& fan : fans) {
    const auto clear = clear_rays(fan);
    for (int k = 0; k < kWallRays; ++k) {
      if (clear[k]) all.push_back(fan[k]);
    }
  }
  if (all.size() < kWalls.min_optics_rays) return std::nullopt;
  const std::size_t stride = all.size() / kWalls.optics_rays + 1;
  std::vector<double> misfits((all.size() + stride - 1) / stride);
  const auto cost_of = [&](const Optics& tried) {
    parallel_for(context, std::ssize(misfits), 8, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        WallRay ray = all[i * stride];
        fit_wall(tried, ray);
        misfits[i] = std::log(ray.misfit + 1);
      }
    });
    return kWalls.optics_weight * std::accumulate(misfits.begin(), misfits.end(), 0.0) /
               static_cast<double>(misfits.size()) +
           std::pow(tried.wall / kWalls.wall_deviation_hu, 2) / 2;
  };
  double best = cost_of(optics);
  for (const float step : {0.16F, 0.08F, 0.04F, 0.02F, 0.01F}) {
    for (const Optics& way : {Optics{1, 1, 0}, Optics{0, 1, 0}, Optics{1, 0, 0}, Optics{0.25F, 0.25F, 500}}) {
      for (const float sign : {step, -step}) {
        for (;;) {
          const Optics tried{optics.blur_in_slice + sign * way.blur_in_slice,
                             optics.blur_across_slices + sign * way.blur_across_slices,
                             optics.wall + sign * way.wall};
          if (std::min(tried.blur_in_slice, tried.blur_across_slices) < WallRay::kStep / 2 ||
              std::abs(tried.wall) > 2.5F * kWalls.wall_deviation_hu)
            break;
          const double cost = cost_of(tried);
          if (!(cost < best)) break;
          std::tie(best, optics) = std::pair(cost, tried);
        }
      }
    }
  }
  return optics;
}

/// Those clear of the junctions, where a ray would run down another airway.
std::vector<WallSection> wall_sections(const Graph& graph, const Geometry& grid) {
  constexpr Index kSpan = 3;
  const auto place_of = [&](const Vec3& point) { return sampler_position(grid, point); };
  std::vector<WallSection> sections;
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    const Branch& branch = graph.branches[id];
    const Index last = std::ssize(branch.points) - 1;
    const double clearance = std::min(branch.mean_diameter(), 0.35 * branch.length());
    for (Index i = 1; i < last; ++i) {
      const Vec3& point = branch.points[i];
      if (std::min(distance(point, branch.points.front()), distance(point, branch.points.back())) < clearance)
        continue;
      const Vec3f run = place_of(branch.points[std::min(i + kSpan, last)]) -
                        place_of(branch.points[std::max<Index>(i - kSpan, 0)]);
      sections.push_back({id, i, place_of(point), normalized(run), static_cast<float>(branch.radii[i])});
    }
  }
  return sections;
}

/// For each point, the median of the few values that are nearest. They are by rising point.
std::vector<double> medians_along(const std::vector<std::pair<Index, float>>& known, std::size_t points) {
  constexpr Index kNear = 5;
  std::vector<double> medians;
  for (Index i = 0; i < static_cast<Index>(points) && !known.empty(); ++i) {
    const Index next =
        std::ranges::lower_bound(known, i, {}, &std::pair<Index, float>::first) - known.begin();
    const Index first = std::max<Index>(std::min(next - kNear / 2, std::ssize(known) - kNear), 0);
    std::vector<float> values;
    for (Index k = first; k < std::min(first + kNear, std::ssize(known)); ++k)
      values.push_back(known[k].second);
    medians.push_back(quantile(values, 0.5));
  }
  return medians;
}

}  // namespace

std::optional<double> measure_walls(const Context& context, const Image& hounsfield, Graph& graph) {
  const WallFitter fitter(hounsfield);
  std::vector<WallSection> sections = wall_sections(graph, hounsfield.geometry());
  const std::optional<Optics> optics = fit_optics(context, fitter, sections);
  if (!optics) return std::nullopt;
  parallel_for(context, std::ssize(sections), 16, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) fit_section(fitter, *optics, sections[i]);
  });

  auto section = sections.begin();
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    Branch& branch = graph.branches[id];
    std::vector<std::pair<Index, float>> radii;
    std::vector<std::pair<Index, float>> thicknesses;
    for (; section != sections.end() && section->branch == id; ++section) {
      if (section->has_lumen) radii.emplace_back(section->point, section->radius);
      if (section->has_lumen && section->thickness > 0)
        thicknesses.emplace_back(section->point, section->thickness);
    }
    branch.wall_thicknesses = medians_along(thicknesses, branch.points.size());
    if (radii.empty()) continue;
    // Where no section was fitted, the mask's shape is kept, and moved as it was nearby.
    std::vector<std::pair<Index, float>> changes;
    changes.reserve(radii.size());
    const std::vector<double> fitted = medians_along(radii, branch.points.size());
    for (const auto& entry : radii)
      changes.emplace_back(
          entry.first, static_cast<float>(fitted[entry.first] / std::max(branch.radii[entry.first], 1e-3)));
    std::vector<double> factors = medians_along(changes, branch.points.size());
    for (const auto& [point, factor] : changes) factors[point] = factor;
    for (Index i = 0; i < std::ssize(factors); ++i) branch.scale_section(i, factors[i]);
  }
  return optics->blur_in_slice;
}

}  // namespace tubula
