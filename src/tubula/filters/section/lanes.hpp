// Measures one cross-section by casting a fan of rays, with a lane for each.
#if defined(TUBULA_FILTERS_SECTION_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef TUBULA_FILTERS_SECTION_LANES
#undef TUBULA_FILTERS_SECTION_LANES
#else
#define TUBULA_FILTERS_SECTION_LANES
#endif

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tubula/core/vector_math.hpp"
#include "tubula/filters/section/fan_lanes.hpp"

TUBULA_LANES_BEGIN

// Static, since device code cannot read a constant object of the host.
struct FanParameters {
  static constexpr float kSettledBlurs = 0.2F;  ///< A smaller change needs no second round.
  static constexpr float kRoundShare =
      0.7F;                                  ///< With less of the outline on its circle, an ellipse is tried.
  static constexpr float kRingRadii = 1.3F;  ///< The surroundings are read here, and three blurs further out.
  static constexpr float kSlabBlurs = 2.5F;  ///< To each side of a cut in noise.
  static constexpr float kEdgeBlurs = 2.5F;  ///< So far from its wall, a lumen has its full value.
  static constexpr float kReachRadii = 1.9F;       ///< A ray that is longer has entered another vessel.
  static constexpr float kWallFall = 0.55F;        ///< Of the contrast. A gentler fall is a swell.
  static constexpr float kTooBright = 0.4F;        ///< Of the contrast, above the peak: bone or metal.
  static constexpr float kLeastStretch = 1.12F;    ///< An ellipse that is rounder counts as a circle.
  static constexpr float kFlattest = 6.5F;         ///< The ratio of its axes. Beyond this it is a sheet.
  static constexpr float kToleranceRadii = 0.08F;  ///< How far noise moves an outline off its circle.
};

class SectionFan {
 public:
  TUBULA_FAN_FUNCTION explicit SectionFan(const SectionProbe& probe) : probe_(probe) {
    for (int group = 0; group < kRayGroups; ++group) {
      cos_.set(group, ray_entries(probe.cos, group));
      sin_.set(group, ray_entries(probe.sin, group));
    }
  }

  /// Outlines twice, the second time from the centre and radius that the first found, unless that is
  /// what a fitted line already had.
  TUBULA_FAN_FUNCTION Section measure(const Cut& cut) const {
    Section section{.centre = cut.centre, .radius = cut.radius};
    const Plane plane{cut.axis, perpendicular(cut.axis), cross(cut.axis, perpendicular(cut.axis))};
    for (int round = 0; round < 2; ++round) {
      const Section guess = section;
      section = outline(plane, guess.centre, guess.radius);
      const float change = distance(section.centre, guess.centre) + std::abs(section.radius - guess.radius);
      if (section.radius == 0 ||
          (probe_.seeks_ellipses && change < FanParameters::kSettledBlurs * probe_.blur))
        break;
    }
    if (probe_.seeks_ellipses && section.on_circle < FanParameters::kRoundShare && section.contrast() > 0)
      section = as_ellipse(plane, section, std::max(section.radius, cut.radius));
    if (section.radius == 0) return section;
    section.ahead = lumen_length(section, cut.axis);
    section.behind = lumen_length(section, -cut.axis);
    return section;
  }

 private:
  /// The plane of a cut. Where noise would fray the outline, values are averaged over a slab around it.
  struct Plane {
    Vec3f axis;
    Vec3f u;
    Vec3f v;
    float half_thickness = 0;
    /// The length of `u`, and the inverse of that of `v`. So areas stay, and an ellipse can become a circle.
    float stretch = 1;
  };

  /// A ray ends at a wall; or is open, since the grey value stayed up; or else is hidden, by something much
  /// brighter or by the image's edge.
  struct Rays {
    PerRay length;
    PerRay walled;  ///< 0 or 1.
    float walls = 0;
    float open = 0;
    float edge_widths = 0;
    float rim = 0;
    float brightest = 0;
  };

  /// A circle in the cut's plane, relative to the rays' origin.
  struct Circle {
    float radius = 0;
    float u = 0;
    float v = 0;
  };

  TUBULA_FAN_FUNCTION static Lane count(LaneMask mask) { return IfThenElseZero(mask, Splat(1)); }

  TUBULA_FAN_FUNCTION static LaneVector splat(const Vec3f& a) { return {Splat(a.x), Splat(a.y), Splat(a.z)}; }

  TUBULA_FAN_FUNCTION static LaneVector along(const Vec3f& start, const LaneVector& direction, Lane length) {
    return {MulAdd(direction.x, length, Splat(start.x)), MulAdd(direction.y, length, Splat(start.y)),
            MulAdd(direction.z, length, Splat(start.z))};
  }

  TUBULA_FAN_FUNCTION float ray_count() const { return static_cast<float>(probe_.rays); }

  TUBULA_FAN_FUNCTION LaneMask is_used(int group) const { return ray_numbers(group) < Splat(ray_count()); }

  TUBULA_FAN_FUNCTION LaneVector directions(const Plane& plane, int group) const {
    const Lane cos = cos_.get(group);
    const Lane sin = sin_.get(group);
    return {MulAdd(cos, Splat(plane.u.x), sin * Splat(plane.v.x)),
            MulAdd(cos, Splat(plane.u.y), sin * Splat(plane.v.y)),
            MulAdd(cos, Splat(plane.u.z), sin * Splat(plane.v.z))};
  }

  TUBULA_FAN_FUNCTION Lane values_at(const Plane& plane, const Vec3f& start, const LaneVector& direction,
                                     Lane length) const {
    const Lane middle = sample_lanes(probe_, along(start, direction, length));
    if (plane.half_thickness == 0) return middle;
    const Vec3f shift = plane.axis * plane.half_thickness;
    return (middle + sample_lanes(probe_, along(start + shift, direction, length)) +
            sample_lanes(probe_, along(start - shift, direction, length))) *
           Splat(1.0F / 3);
  }

  TUBULA_FAN_FUNCTION Section outline(Plane plane, const Vec3f& centre, float guess) const {
    const float radius = std::max(probe_.blur, guess);
    Section section{.centre = centre};
    section.peak = lumen_value(plane, centre, radius);
    // In 2D, only the ring tells the two vessels of a fork from one wide one.
    if (!probe_.is_mask || probe_.rays == 2)
      section.background = surrounding_value(
          plane, section, FanParameters::kRingRadii * radius + 3 * probe_.blur * plane.stretch);
    if (!(section.contrast() > 0)) return section;
    if (section.contrast() < probe_.quiet_contrast) {
      plane.half_thickness = std::min(FanParameters::kSlabBlurs * probe_.blur, radius);
      section.peak = lumen_value(plane, centre, radius);
      if (!(section.contrast() > 0)) return section;
    }

    const Rays rays = cast(plane, section, radius, FanParameters::kReachRadii);
    if (rays.walls * 8 < ray_count() * 5) return section;
    section.open = rays.open / ray_count();
    section.hidden = (ray_count() - rays.walls - rays.open) / ray_count();
    section.edge_width = rays.edge_widths / rays.walls;
    measure_widths(plane, rays, section);
    section.rim = rays.rim;
    section.brightest = std::max(section.brightest, rays.brightest);
    fit_circle(plane, rays, section);
    if (section.radius > 6 * probe_.blur) {
      // Noise crosses the levels of a gentle swell as quickly as a wall would.
      const float fall = fall_across_wall(plane, centre, rays) / section.contrast();
      if (fall < FanParameters::kWallFall)
        section.edge_width = std::max(section.edge_width, 0.2F * section.radius / std::max(fall, 0.1F));
    }
    return section;
  }

  /// Stretches the plane along the outline's major axis, and gives the outline's centre and radius.
  TUBULA_FAN_FUNCTION void stretch_to_fit(const Rays& rays, Plane& plane, Section& section) const {
    const auto sum = [&](int power, int of_cos, int of_sin) TUBULA_LANE_LAMBDA {
      Lane terms = Splat(0);
      for (int group = 0; group < kRayGroups; ++group) {
        Lane term = Splat(1);
        for (int k = 0; k < power; ++k) term = term * rays.length.get(group);
        for (int k = 0; k < of_cos; ++k) term = term * cos_.get(group);
        for (int k = 0; k < of_sin; ++k) term = term * sin_.get(group);
        terms = terms + term;
      }
      return sum_of_rays(terms);
    };
    // The moments of the area, from those of its sectors.
    const float squares = sum(2, 0, 0);
    const float u = sum(3, 1, 0) / (1.5F * squares);
    const float v = sum(3, 0, 1) / (1.5F * squares);
    const float ratio = plane.stretch * plane.stretch;
    const float uu = (sum(4, 2, 0) / (2 * squares) - u * u) * ratio;
    const float vv = (sum(4, 0, 2) / (2 * squares) - v * v) / ratio;
    const float uv = sum(4, 1, 1) / (2 * squares) - u * v;
    section.centre += plane.u * u + plane.v * v;
    section.radius = std::sqrt(squares / ray_count());

    const float spread = std::sqrt((uu - vv) * (uu - vv) + 4 * uv * uv);
    const float cosine = std::sqrt(std::max(0.5F + 0.5F * (uu - vv) / std::max(spread, FLT_MIN), 0.0F));
    const float sine = std::copysign(std::sqrt(std::max(1 - cosine * cosine, 0.0F)), uv);
    const Vec3f longer = plane.u * (cosine / plane.stretch) + plane.v * (sine * plane.stretch);
    plane.stretch = std::sqrt(std::sqrt((uu + vv + spread) / std::max(uu + vv - spread, spread / 64)));
    plane.u = longer * plane.stretch;
    plane.v = cross(plane.axis, longer) / plane.stretch;
  }

  /// The section as an ellipse, if it is wide enough to show as one and that fits it better than `circle`.
  TUBULA_FAN_FUNCTION Section as_ellipse(Plane plane, const Section& circle, float radius) const {
    if (radius < 2 * probe_.blur) return circle;
    Section ellipse = circle;
    ellipse.radius = radius;
    for (int round = 0; round < 3; ++round) {
      const Rays rays = cast(plane, ellipse, ellipse.radius, round == 0 ? 4.5F : 2.5F);
      if (rays.walls < ray_count() - (round == 2 ? 1.5F : 2.5F)) return circle;
      stretch_to_fit(rays, plane, ellipse);
      const bool is_flat = plane.stretch > FanParameters::kLeastStretch &&
                           plane.stretch * plane.stretch < FanParameters::kFlattest;
      if (!(is_flat && ellipse.radius > (round == 0 ? 2.6F : 3) * probe_.blur)) return circle;
    }
    ellipse = outline(plane, ellipse.centre, ellipse.radius);
    ellipse.flatness = plane.stretch * plane.stretch;
    // In a scan, what is neither may be two vessels that touch.
    const float least =
        probe_.is_mask ? std::min(circle.on_circle, 0.3F) : std::max(circle.on_circle + 0.15F, 0.7F);
    return ellipse.radius > 0 && ellipse.open == 0 && ellipse.on_circle > least ? ellipse : circle;
  }

  /// The mean over the part of the lumen that blur leaves flat.
  TUBULA_FAN_FUNCTION float lumen_value(const Plane& plane, const Vec3f& centre, float radius) const {
    const float reach = std::max(0.5F * (radius - FanParameters::kEdgeBlurs * probe_.blur), 0.0F);
    // The first ray takes the centre, and the next ones u, -u, v and -v.
    const float places = reach == 0 ? 1 : probe_.rays == 2 ? 3 : 5;
    Lane sum = Splat(0);
    for (int group = 0; group < kRayGroups; ++group) {
      const Lane ray = ray_numbers(group);
      if (!Any(ray < Splat(places))) break;
      const Lane u = count(ray == Splat(1)) - count(ray == Splat(2));
      const Lane v = count(ray == Splat(3)) - count(ray == Splat(4));
      const LaneVector direction{MulAdd(u, Splat(plane.u.x), v * Splat(plane.v.x)),
                                 MulAdd(u, Splat(plane.u.y), v * Splat(plane.v.y)),
                                 MulAdd(u, Splat(plane.u.z), v * Splat(plane.v.z))};
      sum = sum + IfThenElseZero(ray < Splat(places), values_at(plane, centre, direction, Splat(reach)));
    }
    return sum_of_rays(sum) / places;
  }

  /// The middle of those values on a ring that are below the peak: neither bone nor air on one side moves it.
  /// Notes the brightest of them.
  TUBULA_FAN_FUNCTION float surrounding_value(const Plane& plane, Section& section, float reach) const {
    PerRay ring;
    Lane below = Splat(0);
    Lane excess = Splat(0);
    for (int group = 0; group < kRayGroups; ++group) {
      ring.set(group, sample_lanes(probe_, along(section.centre, directions(plane, group), Splat(reach))));
      if (probe_.is_mask) {
        LaneMask is_side;
        Lane steepness = Splat(0);
        const Lane room = room_in_image(plane, section.centre, directions(plane, group), is_side, steepness);
        ring.set(group, IfThenElseZero(room > Splat(reach), ring.get(group)));
      }
      below = below + count(And(is_used(group), ring.get(group) < Splat(section.peak)));
      excess = Max(excess, IfThenElseZero(is_used(group), ring.get(group) - Splat(section.peak)));
    }
    section.brightest = section.peak + largest_of_rays(excess);
    const int darker = static_cast<int>(sum_of_rays(below));
    if (darker * 2 <= probe_.rays) return section.peak;
    const int first = darker * 5 / 16;
    const int last = darker * 9 / 16;
    Lane sum = Splat(0);
    for (int group = 0; group < kRayGroups; ++group) {
      const Lane value = ring.get(group);
      Lane rank = Splat(0);
      for (int ray = 0; ray < probe_.rays; ++ray) {
        const Lane other = Splat(ring.of(ray));
        const LaneMask earlier = Splat(static_cast<float>(ray)) < ray_numbers(group);
        rank = rank + count(Or(other < value, And(earlier, other == value)));
      }
      const LaneMask middle =
          And(rank >= Splat(static_cast<float>(first)), rank <= Splat(static_cast<float>(last)));
      sum = sum + IfThenElseZero(And(is_used(group), middle), value);
    }
    return sum_of_rays(sum) / static_cast<float>(last - first + 1);
  }

  /// How far rays go within the image. `is_side` marks those that leave by a face along the vessel.
  TUBULA_FAN_FUNCTION Lane room_in_image(const Plane& plane, const Vec3f& start, const LaneVector& direction,
                                         LaneMask& is_side, Lane& steepness) const {
    Lane nearest = Splat(FLT_MAX);
    Lane slope = Splat(0);
    const auto meet_face = [&](int axis, Lane step) TUBULA_LANE_LAMBDA {
      const float index = start[axis] * probe_.sample.per_length()[axis];
      const auto size = static_cast<float>(probe_.sample.grid().size[axis]);
      const Lane room = IfThenElse(step > Splat(0), Splat(size - 0.5F - index), Splat(index + 0.5F));
      const Lane distance = room / (Abs(step) * Splat(probe_.sample.per_length()[axis]));
      const LaneMask nearer = And(Abs(step) > Splat(0), distance < nearest);
      nearest = IfThenElse(nearer, distance, nearest);
      steepness = IfThenElse(nearer, Abs(step), steepness);
      slope = IfThenElse(nearer, Splat(std::abs(plane.axis[axis])), slope);
    };
    meet_face(0, direction.x);
    meet_face(1, direction.y);
    meet_face(2, direction.z);
    is_side = And(slope<Splat(0.45F), nearest> Splat(0));
    return nearest;
  }

  /// Where rays first fall below one level.
  struct Crossing {
    float level;
    LaneMask passed = Splat(0) > Splat(0);  // NOLINT(misc-redundant-expression): false in every lane
    Lane place = Splat(0);

    TUBULA_FAN_FUNCTION explicit Crossing(float value) : level(value) {}

    /// `slope` is the length over which the value has been falling by 1.
    TUBULA_FAN_FUNCTION void look(LaneMask going, float reached, Lane value, Lane slope) {
      const LaneMask now = And(And(going, Not(passed)), value < Splat(level));
      place = IfThenElse(now, MulAdd(value - Splat(level), slope, Splat(reached)), place);
      passed = Or(passed, now);
    }
  };

  TUBULA_FAN_FUNCTION Rays cast(const Plane& plane, const Section& section, float radius, float radii) const {
    const float step = std::min(0.3F * radius, std::max(probe_.blur, 0.1F * radius));
    const float reach = radii * radius + probe_.blur;
    const float quarter = section.contrast() / 4;
    const Lane too_bright = Splat(section.peak + FanParameters::kTooBright * section.contrast());
    Rays rays;
    Lane walls = Splat(0);
    Lane open = Splat(0);
    Lane edge_widths = Splat(0);
    Lane excesses = Splat(0);
    Lane greatest = Splat(0);
    for (int group = 0; group < kRayGroups; ++group) {
      const LaneVector direction = directions(plane, group);
      LaneMask is_side;
      Lane steepness = Splat(0);
      const Lane room = room_in_image(plane, section.centre, direction, is_side, steepness);
      // A mask that was cropped ends there, and is blurred as it would be with a margin.
      const LaneMask fades = And(is_side, room < Splat(probe_.is_mask ? reach : 0));
      const bool any_fades = Any(fades);
      Crossing inner(section.peak - quarter);
      Crossing half(inner.level - quarter);
      Crossing outer(half.level - quarter);
      LaneMask going = is_used(group);
      LaneMask left = inner.passed;
      Lane length = Splat(reach);
      Lane previous = Splat(section.peak);
      LaneMask meets_brighter = left;
      Lane excess = Splat(0);
      for (float reached = step; reached <= reach && Any(going); reached += step) {
        Lane value = values_at(plane, section.centre, direction, Splat(reached));
        if (any_fades) {
          const Lane share =
              MulAdd((room - Splat(reached)) * steepness, Splat(0.35F / probe_.blur), Splat(0.5F));
          value = IfThenElse(fades, value * Min(Max(share, Splat(0)), Splat(1)), value);
        }
        const LaneMask inside = And(going, Not(half.passed));
        excess = Max(excess, IfThenElseZero(inside, value - Splat(section.peak)));
        left = Or(left, And(And(inside, Not(fades)), Splat(reached) > room));
        const LaneMask bright = And(And(inside, Not(left)), value > too_bright);
        length = IfThenElse(bright, Splat(reached), length);
        meets_brighter = Or(meets_brighter, bright);
        going = And(going, Not(Or(left, meets_brighter)));
        const Lane slope = Splat(step) / (previous - value);
        inner.look(going, reached, value, slope);
        half.look(going, reached, value, slope);
        outer.look(going, reached, value, slope);
        going = And(going, Not(outer.passed));
        previous = value;
      }
      // A vessel that runs along the image's side is outlined as far as it shows.
      const LaneMask walled = Or(half.passed, And(left, is_side));
      const Lane width =
          IfThenElse(outer.passed, outer.place - inner.place, Splat(2) * (half.place - inner.place));
      rays.length.set(group, IfThenElse(half.passed, half.place, IfThenElse(left, room, length)));
      rays.walled.set(group, count(walled));
      walls = walls + count(walled);
      excesses = excesses + excess;
      greatest = Max(greatest, excess);
      open = open + count(And(is_used(group), Not(Or(half.passed, Or(left, meets_brighter)))));
      edge_widths = edge_widths + IfThenElseZero(walled, IfThenElse(left, Splat(probe_.blur), width));
    }
    rays.walls = sum_of_rays(walls);
    rays.open = sum_of_rays(open);
    rays.edge_widths = sum_of_rays(edge_widths);
    rays.rim = section.peak + sum_of_rays(excesses) / ray_count();
    rays.brightest = section.peak + largest_of_rays(greatest);
    return rays;
  }

  /// The mean difference from 0.85 to 1.15 times the lengths of the rays that end at a wall.
  TUBULA_FAN_FUNCTION float fall_across_wall(const Plane& plane, const Vec3f& centre,
                                             const Rays& rays) const {
    Lane falls = Splat(0);
    for (int group = 0; group < kRayGroups; ++group) {
      const auto at = [&](float share) TUBULA_LANE_LAMBDA {
        return sample_lanes(probe_,
                            along(centre, directions(plane, group), rays.length.get(group) * Splat(share)));
      };
      falls = falls + IfThenElseZero(rays.walled.get(group) > Splat(0), at(0.85F) - at(1.15F));
    }
    return sum_of_rays(falls) / rays.walls;
  }

  TUBULA_FAN_FUNCTION void measure_widths(const Plane& plane, const Rays& rays, Section& section) const {
    float longest = 0;
    float shortest = FLT_MAX;
    for (int ray = 0; ray < probe_.rays / 2; ++ray) {
      const int opposite = ray + probe_.rays / 2;
      float width = rays.length.of(ray) + rays.length.of(opposite);
      if (plane.stretch != 1) width *= norm(plane.u * probe_.cos[ray] + plane.v * probe_.sin[ray]);
      longest = std::max(longest, width);
      if (rays.walled.of(ray) * rays.walled.of(opposite) == 0) continue;
      shortest = std::min(shortest, width);
      section.greatest_width = std::max(section.greatest_width, width);
    }
    section.least_width = std::min(shortest, section.greatest_width);
    section.aspect = std::max(1.0F, (longest - probe_.ovality / 2) / shortest);
  }

  TUBULA_FAN_FUNCTION Lane distance_from_centre(const Rays& rays, int group, const Circle& circle) const {
    const Lane du = rays.length.get(group) * cos_.get(group) - Splat(circle.u);
    const Lane dv = rays.length.get(group) * sin_.get(group) - Splat(circle.v);
    return Sqrt(MulAdd(du, du, dv * dv));
  }

  /// How far an outline may stray from a circle by noise and by the voxels' shape.
  TUBULA_FAN_FUNCTION float tolerance(float radius) const {
    return FanParameters::kToleranceRadii * radius + (probe_.blur + probe_.ovality) / 8;
  }

  /// One step of least squares from `circle`. Bulges, which a touching neighbour makes, count for little.
  TUBULA_FAN_FUNCTION Circle improve(const Rays& rays, const Circle& circle) const {
    const bool first = circle.radius == 0;
    PerRay weights;
    PerRay lengths;
    for (int group = 0; group < kRayGroups; ++group) {
      const Lane length = first ? rays.length.get(group) : distance_from_centre(rays, group, circle);
      const Lane bulge =
          Max(length - Splat(circle.radius), Splat(0)) * Splat(first ? 0 : 1 / tolerance(circle.radius));
      weights.set(group, rays.walled.get(group) / MulAdd(bulge * bulge, bulge * bulge, Splat(1)));
      lengths.set(group, length);
    }
    const auto moments = [&](const auto& factor) TUBULA_LANE_LAMBDA {
      LaneVector sums = splat({});
      for (int group = 0; group < kRayGroups; ++group) {
        const Lane term = weights.get(group) * factor(group);
        sums = {sums.x + term, MulAdd(term, cos_.get(group), sums.y), MulAdd(term, sin_.get(group), sums.z)};
      }
      return Vec3f{sum_of_rays(sums.x), sum_of_rays(sums.y), sum_of_rays(sums.z)};
    };
    const Vec3f of_one = moments([](int /*group*/) TUBULA_LANE_LAMBDA { return Splat(1); });
    const Vec3f of_cos = moments([&](int group) TUBULA_LANE_LAMBDA { return cos_.get(group); });
    const Vec3f of_sin{of_one.z, of_cos.z, probe_.rays == 2 ? 1 : of_one.x - of_cos.y};
    const Vec3f fit = solve(of_one, of_cos, of_sin,
                            moments([&](int group) TUBULA_LANE_LAMBDA { return lengths.get(group); }));
    return {fit.x, circle.u + fit.y, circle.v + fit.z};
  }

  TUBULA_FAN_FUNCTION void fit_circle(const Plane& plane, const Rays& rays, Section& section) const {
    Circle circle;
    for (int step = 0; step < 4; ++step) circle = improve(rays, circle);
    Lane sums = Splat(0);
    Lane squares = Splat(0);
    Lane longest = Splat(0);
    Lane on_circle = Splat(0);
    for (int group = 0; group < kRayGroups; ++group) {
      const LaneMask walled = rays.walled.get(group) > Splat(0);
      const Lane length = IfThenElseZero(walled, distance_from_centre(rays, group, circle));
      sums = sums + length;
      squares = MulAdd(length, length, squares);
      longest = Max(longest, length);
      on_circle = on_circle +
                  count(And(walled, Abs(length - Splat(circle.radius)) < Splat(tolerance(circle.radius))));
    }
    const float mean = sum_of_rays(sums) / rays.walls;
    const float mean_square = sum_of_rays(squares) / rays.walls;
    section.centre += plane.u * circle.u + plane.v * circle.v;
    section.radius = std::sqrt(mean_square);
    section.longest_ray = largest_of_rays(longest) * plane.stretch;
    section.on_circle = sum_of_rays(on_circle) / ray_count();
    const float variance = mean_square - mean * mean - probe_.ovality * probe_.ovality / 36;
    section.irregularity = std::sqrt(std::max(0.0F, variance)) / section.radius;
  }

  /// Here the lanes are steps along one ray. Notes the brightest of them.
  TUBULA_FAN_FUNCTION float lumen_length(Section& section, const Vec3f& direction) const {
    constexpr int kSteps = 12;
    const float step = Section::kLookAhead * section.radius / kSteps;
    const float level = section.half_maximum();
    PerRay values;
    Lane steps_to_spare = Splat(0);
    Lane brightest = Splat(section.brightest);
    for (int group = 0; group < kRayGroups; ++group) {
      const Lane number = Min(ray_numbers(group), Splat(kSteps - 1));
      values.set(group, sample_lanes(probe_, along(section.centre, splat(direction),
                                                   (number + Splat(1)) * Splat(step))));
      brightest = Max(brightest, values.get(group));
      steps_to_spare =
          Max(steps_to_spare, IfThenElseZero(values.get(group) < Splat(level), Splat(kSteps) - number));
    }
    section.brightest = largest_of_rays(brightest);
    const int first_outside = kSteps - static_cast<int>(largest_of_rays(steps_to_spare));
    if (first_outside == kSteps) return Section::kLookAhead * section.radius;

    float previous = first_outside == 0 ? section.peak : values.of(first_outside - 1);
    float value = values.of(first_outside);
    float outside = step * static_cast<float>(first_outside + 1);
    float gap = step;
    // A wide vessel's steps are longer than its edge, across which the value is nowhere near linear.
    while (gap > 1.5F * probe_.blur) {
      gap /= 2;
      const float middle =
          largest_of_rays(sample_lanes(probe_, splat(section.centre + direction * (outside - gap))));
      if (middle < level) outside -= gap;
      (middle < level ? value : previous) = middle;
    }
    return outside - gap * (level - value) / (previous - value);
  }

  const SectionProbe& probe_;
  PerRay cos_;
  PerRay sin_;
};

TUBULA_LANES_END

#endif
