// What a ray sees in each mode. Directions are in camera axes.
#if defined(TUBULA_RENDER_RAY_SHADING_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_RENDER_RAY_SHADING_LANES
#undef TUBULA_RENDER_RAY_SHADING_LANES
#else
#define TUBULA_RENDER_RAY_SHADING_LANES
#endif

#include <cmath>

#include "tubula/render/rays/lanes.hpp"

TUBULA_LANES_BEGIN
namespace rays {

/// A ray stops when less than this share of what lies behind would show.
inline constexpr float kOpaque = 0.02F;

struct Seen {
  Triple colour;
  Lane brightness;
  Lane depth;
  Triple normal;
};

struct Patch {
  Triple normal;  ///< It points away from the camera.
  Lane facing;    ///< The cosine between it and the ray.
  Lane peak;      ///< The largest value a voxel away.
};

TUBULA_LANE_FUNCTION Patch patch_at(const RayJob& job, const RayView& view, const Ray& ray, Lane steps) {
  const Triple at = place(ray, steps);
  Triple slope = splat({});
  Lane peak = Splat(job.style.low);
  for (int i = 0; i < 6; ++i) {
    const float sign = i < 3 ? 1.0F : -1.0F;
    const Triple aside = splat({i % 3 == 0 ? sign : 0, i % 3 == 1 ? sign : 0, i % 3 == 2 ? sign : 0});
    const Lane value = sample(job.voxels, moved(at, aside, Splat(1)));
    slope = moved(slope, aside, value);
    peak = Max(peak, value);
  }
  // Matter that the volume's edge cuts open shows a flat face.
  slope = choose(steps <= Splat(0), ray.face, slope);
  const Triple normal = unit(
      {inner(slope, splat(view.right)), inner(slope, splat(view.down)), inner(slope, splat(view.ahead))});
  const Lane cosine = inner(normal, unit(ray.gaze));
  return {scaled(normal, CopySign(Splat(1), cosine)), Abs(cosine), peak};
}

TUBULA_LANE_FUNCTION Lane glint(Lane cosine) {
  // The floor keeps the 32nd power clear of slow denormal numbers.
  Lane power = Max(cosine, Splat(0.3F));
  for (int i = 0; i < 5; ++i) power = power * power;
  return power;
}

/// A key light above the viewer's left shoulder, and a weaker one at the eye.
TUBULA_LANE_FUNCTION Triple studio_light(const RayStyle& style, const Patch& patch, const Triple& paint,
                                         Lane depth) {
  const Lane key = Max(inner(patch.normal, splat({0.42F, 0.52F, 0.744F})), Splat(0));
  const Lane matte = MulAdd(key, Splat(0.62F), MulAdd(patch.facing, Splat(0.32F), Splat(0.2F)));
  const Lane gloss = Splat(0.24F) * glint(inner(patch.normal, splat({0.225F, 0.278F, 0.934F})));
  const float per_depth = style.fade_to > style.fade_from ? 1 / (style.fade_to - style.fade_from) : 0;
  const Lane fade =
      MulAdd(bounded((depth - Splat(style.fade_from)) * Splat(per_depth)), Splat(-0.3F), Splat(1));
  return scaled(moved({gloss, gloss, gloss}, paint, matte), fade);
}

TUBULA_LANE_FUNCTION Seen in_colour(const Triple& colour, Lane depth) {
  const Triple shown = bounded(colour, {1, 1, 1});
  return {shown, inner(shown, splat({0.299F, 0.587F, 0.114F})), depth, splat({})};
}

TUBULA_LANE_FUNCTION Lane in_window(const RayStyle& style, Lane value) {
  return (value - Splat(style.low)) * Splat(1 / (style.high - style.low));
}

TUBULA_LANE_FUNCTION Seen see_maximum(const RayJob& job, const Ray& ray) {
  Lane most = Splat(job.style.low);
  Lane depth = Splat(INFINITY);
  Lane steps = Splat(0);
  LaneMask active = steps <= ray.last;
  while (Any(active)) {
    if (Any(skip_empty(job, ray, most, active, steps))) {
      for (int i = 0; i < kBurst; ++i) {
        const Lane value = sample(job.voxels, place(ray, steps));
        const LaneMask higher = And(And(steps <= ray.last, most < Splat(job.style.high)), value > most);
        most = IfThenElse(higher, value, most);
        depth = IfThenElse(higher, depth_at(ray, steps), depth);
        steps = steps + Splat(1);
      }
    }
    active = And(steps <= ray.last, most < Splat(job.style.high));
  }
  const Lane grey = bounded(in_window(job.style, most));
  return {{grey, grey, grey}, grey, depth, splat({})};
}

TUBULA_LANE_FUNCTION Seen see_surface(const RayJob& job, const RayView& view, const Ray& ray) {
  const Lane level = Splat(job.style.low);
  Lane steps = Splat(0);
  const LaneMask hit = job.style.steepest > 0 ? stride_to_matter(job, ray, level, steps)
                                              : seek_matter(job, ray, level, steps <= ray.last, steps);
  if (!Any(hit)) return in_colour(splat({}), Splat(INFINITY));
  steps = crossing(job, ray, level, steps);
  const Patch patch = patch_at(job, view, ray, steps);
  const Lane depth = IfThenElseZero(hit, depth_at(ray, steps));
  const Lane reported = IfThenElse(hit, depth, Splat(INFINITY));
  if (job.style.mode == RayMode::surface) {
    const Triple lit = studio_light(job.style, patch, splat({0.9F, 0.76F, 0.62F}), depth);
    return in_colour(choose(hit, lit, splat({})), reported);
  }
  const Lane reaches = depth * Splat(1 / job.style.light_reach);
  const Lane falloff =
      IfThenElseZero(hit, Splat(1) / MulAdd(reaches * reaches, inner(ray.gaze, ray.gaze), Splat(1)));
  // Mucosa scatters light, so that it is never quite dark, and reddens in the shade.
  const Lane tone = Sqrt(falloff * MulAdd(patch.facing, Splat(0.9F), Splat(0.1F)));
  const Lane gloss = Splat(0.2F) * falloff * glint(patch.facing);
  const Triple paint = moved(splat({1.15F, 0.4F, 0.36F}), splat({-0.1F, 0.42F, 0.38F}), tone);
  return {bounded(moved({gloss, gloss, gloss}, paint, tone), {1, 1, 1}), falloff * patch.facing, reported,
          choose(hit, patch.normal, splat({}))};
}

/// Layers of translucent matter, from front to back.
struct Layers {
  Triple colour;
  Lane clear;
  Lane depth;
};

TUBULA_LANE_FUNCTION void add_layer(Layers& layers, LaneMask where, const Triple& colour, Lane opacity,
                                    Lane depth) {
  const Lane share = IfThenElseZero(where, layers.clear * opacity);
  layers.colour = choose(where, moved(layers.colour, colour, share), layers.colour);
  layers.clear = layers.clear - share;
  layers.depth = IfThenElse(where, Min(layers.depth, depth), layers.depth);
}

TUBULA_LANE_FUNCTION Seen see_volume(const RayJob& job, const RayView& view, const Ray& ray) {
  const Lane low = Splat(job.style.low);
  Layers layers{splat({}), Splat(1), Splat(INFINITY)};
  Lane steps = Splat(0);
  LaneMask active = steps <= ray.last;
  while (Any(active = seek_matter(job, ray, low, active, steps))) {
    // Samples that start from the surface leave none of the rings that a fixed lattice draws on it.
    const Lane found = steps;
    steps = IfThenElse(found > Splat(0), crossing(job, ray, low, found) + Splat(1), found);
    LaneMask within = active;
    while (Any(within)) {
      const Lane density = bounded(in_window(job.style, sample(job.voxels, place(ray, steps))));
      const LaneMask visible = And(within, density > Splat(0.04F));
      if (Any(visible)) {
        // A ray is spent within the rim of a structure, whose colour should be that of its inside.
        const Patch patch = patch_at(job, view, ray, steps);
        const Lane warmth = in_window(job.style, patch.peak);
        const Triple flesh =
            moved(splat({0.85F, 0.16F, 0.1F}), splat({0.13F, 0.42F, 0.28F}), bounded(warmth));
        const Triple paint = moved(flesh, splat({0, 0.36F, 0.47F}), bounded(warmth - Splat(1)));
        const Lane depth = depth_at(ray, steps);
        add_layer(layers, visible, studio_light(job.style, patch, paint, depth),
                  Splat(1) - Exp2(Splat(-7) * density * density), depth);
      }
      steps = steps + IfThenElseZero(within, Splat(1));
      active = And(active, layers.clear > Splat(kOpaque));
      within = And(And(within, active), And(density > Splat(0), steps <= ray.last));
    }
  }
  return in_colour(layers.colour, layers.depth);
}

TUBULA_LANE_FUNCTION Seen see_walls(const RayJob& job, const RayView& view, const Ray& ray) {
  const Lane level = Splat(job.style.low);
  Layers layers{splat({}), Splat(1), Splat(INFINITY)};
  Lane steps = Splat(0);
  LaneMask active = steps <= ray.last;
  for (bool entering = true; Any(active); entering = !entering) {
    if (entering) {
      active = seek_matter(job, ray, level, active, steps);
    } else {
      for (LaneMask within = active; Any(within);) {
        steps = steps + IfThenElseZero(within, Splat(1));
        within = And(And(within, steps <= ray.last), sample(job.voxels, place(ray, steps)) > level);
      }
      active = And(active, steps <= ray.last);
    }
    if (!Any(active)) break;
    const Lane wall = crossing(job, ray, level, steps);
    const Patch patch = patch_at(job, view, ray, wall);
    // A ray that grazes a wall passes through more of it, which outlines each vessel.
    const Lane grazing = Splat(1) - patch.facing;
    const Lane opacity = MulAdd(grazing, Splat(0.5F), Splat(entering ? 0.48F : 0.15F));

    const Lane depth = depth_at(ray, wall);
    add_layer(layers, active, studio_light(job.style, patch, splat({1.4F, 0.2F, 0.17F}), depth), opacity,
              depth);
    active = And(active, layers.clear > Splat(kOpaque));
    if (!entering) steps = steps + Splat(1);
  }
  return in_colour(layers.colour, layers.depth);
}

/// `RayMode::surface` stands for the lumen too.
template <RayMode kMode>
TUBULA_LANE_FUNCTION Seen see(const RayJob& job, const RayView& view, Lane column, Lane row) {
  const Ray ray = ray_through(job, view, column, row);
  if constexpr (kMode == RayMode::maximum) {
    return see_maximum(job, ray);
  } else if constexpr (kMode == RayMode::volume) {
    return see_volume(job, view, ray);
  } else if constexpr (kMode == RayMode::walls) {
    return see_walls(job, view, ray);
  } else {
    return see_surface(job, view, ray);
  }
}

}  // namespace rays
TUBULA_LANES_END

#endif
