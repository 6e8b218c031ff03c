// An end is looked at from a few sections before it, by rays that run side by side along the vessel. On a
// face they end in one plane. In a cap, the middle one goes farther.

#include "tubula/graph/fit/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <span>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/prune.hpp"

namespace tubula {
namespace {

constexpr struct EndFitParameters {
  float max_face_radii = 7;            ///< A steeply slanted face lies this far along the axis.
  float min_radius_blurs = 2.2F;       ///< A thinner end shows no shape.
  float min_face_radius_blurs = 3.6F;  ///< In a thinner one, the voxels make a face and a cap alike.
  float wedge_ratio = 0.92F;           ///< A section this much smaller than the next is in a wedge.
  float outlier_radii = 0.15F;         ///< A ray that falls short by more has met the wall.
  float clearance_radii = 0.12F;       ///< Between a usable section and the face.
  float max_misfit_radii = 0.1F;       ///< Of a plane face,
  float max_misfit_voxels = 0.2F;      ///< plus the voxels' steps.
  float max_cap_slant = 1.2F;          ///< A secant. A round cap is not slanted.
} kEnd;

struct EndProbe {
  PathEnd end;
  int steps;  ///< From the tip.
  Vec3f centre;
  Vec3f axis;
  float radius;
  float level = 0;

  /// In radii, where the outer rays start: as near the wall as blur lets them.
  float ring(float blur) const { return std::clamp(1 - 1.3F * blur / radius, 0.7F, 0.8F); }
};

/// From the tip inward. A slanted face leaves a wedge, whose sections are not the vessel's.
void add_probes(const Network& network, const PathEnd& end, std::vector<EndProbe>& probes) {
  const Path& path = network.paths[end.path];
  const float voxel = network.voxel();
  for (int k = 0; k < path.size();) {
    const Sample& sample = path.from(end.side, k);
    const float radius = sample.lumen.radius;
    const float along = static_cast<float>(k) * voxel;
    if (along > kEnd.max_face_radii * radius + 4 * voxel) return;
    const Sample& behind =
        path.from(end.side, std::min(k + static_cast<int>(1.5F * radius / voxel) + 2, path.size() - 1));
    const Vec3f& centre = sample.trusted ? sample.section.centre : sample.position;
    // A chord lags behind on a curve, but the wedge has not bent it.
    const bool takes_chord =
        along > radius && behind.trusted && distance(behind.section.centre, centre) > 2 * voxel;
    const Vec3f tangent =
        path.tangent(end.side == 0 ? k : path.size() - 1 - k) * (end.side == 0 ? -1.0F : 1.0F);
    if (radius > 2 * network.blur)
      probes.push_back(
          {end, k, centre, takes_chord ? normalized(centre - behind.section.centre) : tangent, radius});
    k += static_cast<int>(radius / voxel / 2) + 1;
  }
}

/// Those that have a whole section.
std::vector<EndProbe> find_probes(const Context& context, const SectionImage& image, const Network& network) {
  std::vector<EndProbe> probes;
  for (const Ends ends : network.ends_at_nodes()) {
    if (ends.size() == 1) add_probes(network, ends[0], probes);
  }
  if (probes.empty()) return {};
  std::vector<Cut> cuts;
  cuts.reserve(probes.size());
  for (const EndProbe& probe : probes) cuts.push_back({probe.centre, probe.axis, probe.radius});
  const UnsetVector<Section> sections = measure_sections(context, image, cuts, Outlines::ellipses);
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const Section& section = sections[i];
    const bool is_whole = section.open == 0 && section.hidden < 0.1F &&
                          distance(section.centre, cuts[i].centre) < section.radius;
    probes[i].centre = section.centre;
    probes[i].radius = is_whole ? section.radius : 0;
    probes[i].level = section.half_maximum();
  }
  // A line that follows a wedge may have closed sections, but they are smaller than those behind them.
  for (std::size_t i = 0; i < probes.size(); ++i) {
    for (std::size_t k = i + 1; k < std::min(i + 5, probes.size()) && probes[k].steps > probes[i].steps &&
                                probes[k].end.path == probes[i].end.path;
         ++k) {
      if (probes[i].radius < kEnd.wedge_ratio * probes[k].radius) probes[i].radius = 0;
    }
  }
  std::erase_if(probes,
                [&](const EndProbe& probe) { return probe.radius < kEnd.min_radius_blurs * network.blur; });
  return probes;
}

/// To the outer side of the outermost voxels.
float distance_to_outside(const Geometry& geometry, const Ray& ray) {
  Geometry wider = geometry;
  wider.size += Index3{1, 1, 1};
  return distance_to_border(wider, ray.from + geometry.spacing.as<float>() / 2.0F, ray.direction);
}

std::vector<float> lengths_in_image(const Context& context, const SectionImage& image,
                                    std::vector<Ray>& rays) {
  for (Ray& ray : rays) ray.reach = std::min(ray.reach, distance_to_outside(image.floats.geometry(), ray));
  return cast_rays(context, image, rays);
}

/// The plane in which the outer rays end.
struct Face {
  float distance;  ///< Along the axis.
  Vec3f slope;     ///< How that grows across it.
  float misfit;
};

Face fit_face(const EndProbe& probe, std::span<const Ray> ring, std::span<const float> lengths) {
  const Vec3f u = perpendicular(probe.axis);
  const Vec3f v = cross(probe.axis, u);
  const auto terms = [&](const Ray& ray) {
    const Vec3f offset = (ray.from - probe.centre) / probe.radius;
    return Vec3f{1, dot(offset, u), dot(offset, v)};
  };
  Vec3f plane;
  float misfit = 0;
  std::vector<bool> counts(ring.size(), true);
  // On a curve or a rough wall, up to a quarter of the rays may meet the wall first.
  for (std::size_t left_out = 0;; ++left_out) {
    // In 2D there is no slope along v.
    std::array<Vec3f, 3> normal{Vec3f{}, Vec3f{0, 1e-3F, 0}, Vec3f{0, 0, 1e-3F}};
    Vec3f sums;
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const Vec3f row = counts[i] ? terms(ring[i]) : Vec3f{};
      for (int column = 0; column < 3; ++column) normal[column] += row * row[column];
      sums += row * lengths[i];
    }
    plane = solve(normal[0], normal[1], normal[2], sums);
    float squares = 0;
    std::pair<float, std::size_t> shortest;
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const float error = counts[i] ? dot(terms(ring[i]), plane) - lengths[i] : 0;
      squares += error * error;
      shortest = std::max(shortest, {error, i});
    }
    misfit = std::sqrt(squares / static_cast<float>(ring.size() - left_out));
    if (shortest.first < kEnd.outlier_radii * probe.radius || left_out == (ring.size() + 1) / 4) break;
    counts[shortest.second] = false;
  }
  return {plane.x, (u * plane.y + v * plane.z) / probe.radius, misfit};
}

struct EndFit {
  const EndProbe* probe = nullptr;  ///< None as long as the end has not been seen.
  std::optional<float> run;         ///< From there, if the line is to end elsewhere than it does.
};

/// The last ray is the middle one.
EndFit fit_end(const Network& network, const SectionImage& image, const EndProbe& probe,
               std::span<const Ray> rays, std::span<const float> lengths) {
  const float radius = probe.radius;
  // The steps in a face are as high as the voxels are long that way.
  const float voxel = norm(probe.axis * network.geometry.spacing.as<float>());
  const Face face = fit_face(probe, rays.first(rays.size() - 1), lengths);
  const float slant = std::hypot(1.0F, norm(face.slope));
  const bool is_clear_of_face =
      face.distance - norm(face.slope) * radius > kEnd.clearance_radii * radius + network.blur * slant;
  if (!is_clear_of_face || std::ranges::max(lengths) >= kEnd.max_face_radii * radius ||
      !(face.misfit < (kEnd.max_misfit_radii * radius + kEnd.max_misfit_voxels * voxel) * slant))
    return {};
  const Vec3f tip = network.paths[probe.end.path].from(probe.end.side).position - probe.centre;
  const float short_of_face = (face.distance + dot(tip, face.slope) - dot(tip, probe.axis)) / slant;
  if (short_of_face > 1.5F * radius + voxel) return {};
  // The outer wall of a bend is a slanted plane too, but there the line goes on, and leaves the straight
  // tube.
  if (dot(tip, probe.axis) > face.distance && norm(cross(tip, probe.axis)) > radius + voxel) return {};

  const float border = distance_to_border(network.geometry, probe.centre, probe.axis);
  const float ring = probe.ring(network.blur);
  const float short_of_cap_centre = radius * std::sqrt(1 - ring * ring);
  // The mouth of a catheter may stop the middle ray early.
  const float rise = (lengths.back() - face.distance) / slant;
  if (rise < std::min(0.4F * (radius - short_of_cap_centre), 0.6F * voxel + 0.05F * radius)) {
    const bool shows = radius > kEnd.min_face_radius_blurs * network.blur ||
                       std::ranges::equal(rays, lengths, {}, &Ray::reach);
    if (!shows || short_of_face < -network.blur - voxel) return {};
    // A mask holds its outermost voxels whole, with a margin or without.
    return {&probe, std::min(rise < -voxel ? face.distance : (face.distance + lengths.back()) / 2,
                             image.is_mask ? 0.999F * rays.back().reach : border)};
  }
  if (slant > kEnd.max_cap_slant) return {};
  if (lengths.back() < border || short_of_face > 0) return {&probe};
  // From within the cap, its radius does not show.
  return face.distance > 1.2F * short_of_cap_centre ? EndFit{&probe, face.distance - short_of_cap_centre}
                                                    : EndFit{};
}

void run_straight(Path& path, const EndProbe& probe, float length, float voxel) {
  const int side = probe.end.side;
  path.shorten(side, std::min(probe.steps, path.size() - 2));
  // Smoothing has spread what the wedge did.
  const int spread = std::min(static_cast<int>(probe.radius / voxel) + 1, path.size() / 2);
  const Vec3f shift = probe.centre - path.from(side).position;
  const Vec3f aside = shift - probe.axis * dot(shift, probe.axis);
  const float widening = probe.radius / path.from(side).lumen.radius;
  for (int k = 0; k < spread; ++k) {
    const float share = 1 - static_cast<float>(k) / static_cast<float>(spread);
    path.from(side, k).position += aside * share;
    path.from(side, k).lumen.radius *= std::lerp(1.0F, widening, share);
  }
  Sample tip = path.from(side);
  tip.position = probe.centre + probe.axis * length;
  tip.section = {};
  tip.trusted = false;
  path.samples.insert(side == 0 ? path.samples.begin() : path.samples.end(), tip);
}

void move_ends(Path& path, const std::array<EndFit, 2>& fits, float voxel) {
  const auto& [first, last] = fits;
  if (!first.run && !last.run) return;
  const bool is_one_stretch =
      first.run && last.run && first.probe->steps + last.probe->steps + 3 > path.size();
  if (is_one_stretch) path.samples = {path.from(0, first.probe->steps), path.from(1, last.probe->steps)};
  for (const auto& [probe, run] : fits) {
    if (!run) continue;
    if (is_one_stretch) {
      path.from(probe->end.side).position = probe->centre + probe->axis * *run;
      path.from(probe->end.side).lumen.radius = probe->radius;
    } else {
      run_straight(path, *probe, *run, voxel);
    }
  }
  resample(path, voxel);
}

}  // namespace

void finish_ends(const Context& context, const SectionImage& image, Network& network) {
  const std::vector<EndProbe> probes = find_probes(context, image, network);
  const std::size_t spokes = network.geometry.dimension() == 2 ? 2 : 15;
  std::vector<Ray> rays;
  for (const EndProbe& probe : probes) {
    const Vec3f u = perpendicular(probe.axis);
    for (std::size_t spoke = 0; spoke <= spokes; ++spoke) {
      const float angle =
          2 * std::numbers::pi_v<float> * static_cast<float>(spoke) / static_cast<float>(spokes);
      const Vec3f way = u * std::cos(angle) + cross(probe.axis, u) * (spokes == 2 ? 0 : std::sin(angle));
      rays.push_back({probe.centre, way, probe.level, spoke < spokes ? 3 * probe.radius : 0});
    }
  }
  std::vector<float> lengths = lengths_in_image(context, image, rays);
  for (std::size_t i = 0; i < rays.size(); ++i) {
    const EndProbe& probe = probes[i / (spokes + 1)];
    rays[i] = {probe.centre + rays[i].direction * (probe.ring(image.blur) * lengths[i]), probe.axis,
               probe.level, kEnd.max_face_radii * probe.radius};
  }
  lengths = lengths_in_image(context, image, rays);

  std::vector<std::array<EndFit, 2>> fits(network.paths.size());
  for (std::size_t i = 0; i < probes.size(); ++i) {
    EndFit& fit = fits[probes[i].end.path][probes[i].end.side];
    const std::size_t first = i * (spokes + 1);
    if (fit.probe == nullptr) {
      fit = fit_end(network, image, probes[i], std::span(rays).subspan(first, spokes + 1),
                    std::span(lengths).subspan(first, spokes + 1));
    }
  }
  for_each_path(context, network, [&](Index id) { move_ends(network.paths[id], fits[id], network.voxel()); });
}

}  // namespace tubula
