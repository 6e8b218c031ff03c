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
#include "tubula/graph/prune/stumps.hpp"

namespace tubula {
namespace {

constexpr float kFarthestFace = 7;  // In radii.

struct Lookout {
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
void add_lookouts(const Network& network, const PathEnd& end, std::vector<Lookout>& lookouts) {
  const Path& path = network.paths[end.path];
  const float voxel = network.voxel();
  for (int k = 0; k < path.size();) {
    const Sample& sample = path.from(end.side, k);
    const float radius = sample.lumen.radius;
    const float along = static_cast<float>(k) * voxel;
    if (along > kFarthestFace * radius + 4 * voxel) return;
    const Sample& behind =
        path.from(end.side, std::min(k + static_cast<int>(1.5F * radius / voxel) + 2, path.size() - 1));
    const Vec3f& centre = sample.trusted ? sample.section.centre : sample.position;
    // A chord lags behind on a curve, but the wedge has not bent it.
    const bool takes_chord =
        along > radius && behind.trusted && distance(behind.section.centre, centre) > 2 * voxel;
    const Vec3f tangent =
        path.tangent(end.side == 0 ? k : path.size() - 1 - k) * (end.side == 0 ? -1.0F : 1.0F);
    if (radius > 2 * network.blur)
      lookouts.push_back(
          {end, k, centre, takes_chord ? normalized(centre - behind.section.centre) : tangent, radius});
    k += static_cast<int>(radius / voxel / 2) + 1;
  }
}

/// Those that have a whole section.
std::vector<Lookout> find_lookouts(const Context& context, const SectionImage& image,
                                   const Network& network) {
  std::vector<Lookout> lookouts;
  for (const Ends ends : network.ends_at_nodes()) {
    if (ends.size() == 1) add_lookouts(network, ends[0], lookouts);
  }
  if (lookouts.empty()) return {};
  std::vector<Cut> cuts;
  cuts.reserve(lookouts.size());
  for (const Lookout& lookout : lookouts) cuts.push_back({lookout.centre, lookout.axis, lookout.radius});
  const UnsetVector<Section> sections = measure_sections(context, image, cuts, Outlines::ellipses);
  for (std::size_t i = 0; i < lookouts.size(); ++i) {
    const Section& section = sections[i];
    const bool is_whole = section.open == 0 && section.hidden < 0.1F &&
                          distance(section.centre, cuts[i].centre) < section.radius;
    lookouts[i].centre = section.centre;
    lookouts[i].radius = is_whole ? section.radius : 0;
    lookouts[i].level = section.half_maximum();
  }
  // A line that follows a wedge may have closed sections, but they are smaller than those behind them.
  for (std::size_t i = 0; i < lookouts.size(); ++i) {
    for (std::size_t k = i + 1;
         k < std::min(i + 5, lookouts.size()) && lookouts[k].steps > lookouts[i].steps &&
         lookouts[k].end.path == lookouts[i].end.path;
         ++k) {
      if (lookouts[i].radius < 0.92F * lookouts[k].radius) lookouts[i].radius = 0;
    }
  }
  std::erase_if(lookouts, [&](const Lookout& lookout) { return lookout.radius < 2.2F * network.blur; });
  return lookouts;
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

Face fit_face(const Lookout& lookout, std::span<const Ray> ring, std::span<const float> lengths) {
  const Vec3f u = perpendicular(lookout.axis);
  const Vec3f v = cross(lookout.axis, u);
  const auto terms = [&](const Ray& ray) {
    const Vec3f offset = (ray.from - lookout.centre) / lookout.radius;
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
    if (shortest.first < 0.15F * lookout.radius || left_out == (ring.size() + 1) / 4) break;
    counts[shortest.second] = false;
  }
  return {plane.x, (u * plane.y + v * plane.z) / lookout.radius, misfit};
}

struct Verdict {
  const Lookout* lookout = nullptr;  ///< None as long as the end has not been seen.
  std::optional<float> run;          ///< From there, if the line is to end elsewhere than it does.
};

/// The last ray is the middle one.
Verdict judge_end(const Network& network, const SectionImage& image, const Lookout& lookout,
                  std::span<const Ray> rays, std::span<const float> lengths) {
  const float radius = lookout.radius;
  // The steps in a face are as high as the voxels are long that way.
  const float voxel = norm(lookout.axis * network.geometry.spacing.as<float>());
  const Face face = fit_face(lookout, rays.first(rays.size() - 1), lengths);
  const float slant = std::hypot(1.0F, norm(face.slope));
  const bool is_clear_of_face =
      face.distance - norm(face.slope) * radius > 0.12F * radius + network.blur * slant;
  if (!is_clear_of_face || std::ranges::max(lengths) >= kFarthestFace * radius ||
      !(face.misfit < (0.1F * radius + 0.2F * voxel) * slant))
    return {};
  const Vec3f tip = network.paths[lookout.end.path].from(lookout.end.side).position - lookout.centre;
  const float short_of_face = (face.distance + dot(tip, face.slope) - dot(tip, lookout.axis)) / slant;
  if (short_of_face > 1.5F * radius + voxel) return {};

  const float border = distance_to_border(network.geometry, lookout.centre, lookout.axis);
  const float ring = lookout.ring(network.blur);
  const float short_of_cap_centre = radius * std::sqrt(1 - ring * ring);
  // The mouth of a catheter may stop the middle ray early.
  const float rise = (lengths.back() - face.distance) / slant;
  if (rise < std::min(0.4F * (radius - short_of_cap_centre), 0.6F * voxel + 0.05F * radius)) {
    // In a thinner vessel, the voxels make a face and a cap alike.
    const bool shows = radius > 3.6F * network.blur || std::ranges::equal(rays, lengths, {}, &Ray::reach);
    if (!shows || short_of_face < -network.blur - voxel) return {};
    // A mask holds its outermost voxels whole, with a margin or without.
    return {&lookout, std::min(rise < -voxel ? face.distance : (face.distance + lengths.back()) / 2,
                               image.is_mask ? 0.999F * rays.back().reach : border)};
  }
  if (slant > 1.2F) return {};
  if (lengths.back() < border || short_of_face > 0) return {&lookout};
  // From within the cap, its radius does not show.
  return face.distance > 1.2F * short_of_cap_centre ? Verdict{&lookout, face.distance - short_of_cap_centre}
                                                    : Verdict{};
}

void run_straight(Path& path, const Lookout& lookout, float length, float voxel) {
  const int side = lookout.end.side;
  path.shorten(side, std::min(lookout.steps, path.size() - 2));
  // Smoothing has spread what the wedge did.
  const int spread = std::min(static_cast<int>(lookout.radius / voxel) + 1, path.size() / 2);
  const Vec3f shift = lookout.centre - path.from(side).position;
  const Vec3f aside = shift - lookout.axis * dot(shift, lookout.axis);
  const float widening = lookout.radius / path.from(side).lumen.radius;
  for (int k = 0; k < spread; ++k) {
    const float share = 1 - static_cast<float>(k) / static_cast<float>(spread);
    path.from(side, k).position += aside * share;
    path.from(side, k).lumen.radius *= std::lerp(1.0F, widening, share);
  }
  Sample tip = path.from(side);
  tip.position = lookout.centre + lookout.axis * length;
  tip.section = {};
  tip.trusted = false;
  path.samples.insert(side == 0 ? path.samples.begin() : path.samples.end(), tip);
}

void move_ends(Path& path, const std::array<Verdict, 2>& verdicts, float voxel) {
  const auto& [first, last] = verdicts;
  if (!first.run && !last.run) return;
  const bool is_one_stretch =
      first.run && last.run && first.lookout->steps + last.lookout->steps + 3 > path.size();
  if (is_one_stretch) path.samples = {path.from(0, first.lookout->steps), path.from(1, last.lookout->steps)};
  for (const auto& [lookout, run] : verdicts) {
    if (!run) continue;
    if (is_one_stretch) {
      path.from(lookout->end.side).position = lookout->centre + lookout->axis * *run;
      path.from(lookout->end.side).lumen.radius = lookout->radius;
    } else {
      run_straight(path, *lookout, *run, voxel);
    }
  }
  resample(path, voxel);
}

}  // namespace

void finish_ends(const Context& context, const SectionImage& image, Network& network) {
  const std::vector<Lookout> lookouts = find_lookouts(context, image, network);
  const std::size_t spokes = network.geometry.dimension() == 2 ? 2 : 15;
  std::vector<Ray> rays;
  for (const Lookout& lookout : lookouts) {
    const Vec3f u = perpendicular(lookout.axis);
    for (std::size_t spoke = 0; spoke <= spokes; ++spoke) {
      const float angle =
          2 * std::numbers::pi_v<float> * static_cast<float>(spoke) / static_cast<float>(spokes);
      const Vec3f way = u * std::cos(angle) + cross(lookout.axis, u) * (spokes == 2 ? 0 : std::sin(angle));
      rays.push_back({lookout.centre, way, lookout.level, spoke < spokes ? 3 * lookout.radius : 0});
    }
  }
  std::vector<float> lengths = lengths_in_image(context, image, rays);
  for (std::size_t i = 0; i < rays.size(); ++i) {
    const Lookout& lookout = lookouts[i / (spokes + 1)];
    rays[i] = {lookout.centre + rays[i].direction * (lookout.ring(image.blur) * lengths[i]), lookout.axis,
               lookout.level, kFarthestFace * lookout.radius};
  }
  lengths = lengths_in_image(context, image, rays);

  std::vector<std::array<Verdict, 2>> verdicts(network.paths.size());
  for (std::size_t i = 0; i < lookouts.size(); ++i) {
    Verdict& verdict = verdicts[lookouts[i].end.path][lookouts[i].end.side];
    const std::size_t first = i * (spokes + 1);
    if (verdict.lookout == nullptr) {
      verdict = judge_end(network, image, lookouts[i], std::span(rays).subspan(first, spokes + 1),
                          std::span(lengths).subspan(first, spokes + 1));
    }
  }
  for (std::size_t id = 0; id < verdicts.size(); ++id)
    move_ends(network.paths[id], verdicts[id], network.voxel());
}

}  // namespace tubula
