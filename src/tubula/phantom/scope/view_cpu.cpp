#include "tubula/compute/parallel.hpp"
#include "tubula/phantom/scope/view.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/phantom/scope/view_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/compute/simd/lanes.hpp"

TUBULA_LANES_BEGIN
namespace {

using WholeTag = hn::RebindToSigned<LaneTag>;
using Whole = hn::Vec<WholeTag>;

constexpr float kFurthest = 200;

struct Triple {
  Lane x;
  Lane y;
  Lane z;
};

TUBULA_LANE_FUNCTION Triple splat(const Vec3& v) {
  const Vec3f single = v.as<float>();
  return {Splat(single.x), Splat(single.y), Splat(single.z)};
}
TUBULA_LANE_FUNCTION Triple plus(const Triple& a, const Triple& b, Lane times) {
  return {MulAdd(b.x, times, a.x), MulAdd(b.y, times, a.y), MulAdd(b.z, times, a.z)};
}
TUBULA_LANE_FUNCTION Lane inner(const Triple& a, const Triple& b) {
  return MulAdd(a.x, b.x, MulAdd(a.y, b.y, a.z * b.z));
}
TUBULA_LANE_FUNCTION Triple unit(const Triple& a) {
  return plus(splat({}), a, ReciprocalSqrt(inner(a, a) + Splat(1e-12F)));
}
TUBULA_LANE_FUNCTION Triple combine(const std::array<Vec3, 3>& axes, const Triple& a) {
  return plus(plus(plus(splat({}), splat(axes[0]), a.x), splat(axes[1]), a.y), splat(axes[2]), a.z);
}
TUBULA_LANE_FUNCTION Lane mix(Lane a, Lane b, Lane share) {
  return MulAdd(b - a, share, a);
}
TUBULA_LANE_FUNCTION Lane clamp(Lane a, float low, float high) {
  return Min(Max(a, Splat(low)), Splat(high));
}

/// Reads the clearance at positions in voxels.
class Field {
 public:
  explicit Field(const Image& image) : values_(image.data<float>()), size_(image.geometry().size.as<int>()) {}

  HWY_NOINLINE Lane at(const Triple& index) const {
    const Vec3f last = size_.as<float>() - Vec3f{1.001F, 1.001F, 1.001F};
    const Triple inside{clamp(index.x, 0, last.x), clamp(index.y, 0, last.y), clamp(index.z, 0, last.z)};
    const Triple low{Floor(inside.x), Floor(inside.y), Floor(inside.z)};
    const Whole offset =
        NearestInt(low.x) +
        hn::Set(WholeTag(), size_.x) * (NearestInt(low.y) + hn::Set(WholeTag(), size_.y) * NearestInt(low.z));
    const auto row = [&](int y, int z) TUBULA_LANE_LAMBDA {
      const float* start = values_ + Index{size_.x} * (y + size_.y * z);
      return mix(hn::GatherIndex(LaneTag(), start, offset), hn::GatherIndex(LaneTag(), start + 1, offset),
                 inside.x - low.x);
    };
    return mix(mix(row(0, 0), row(1, 0), inside.y - low.y), mix(row(0, 1), row(1, 1), inside.y - low.y),
               inside.z - low.z);
  }

 private:
  const float* values_;
  Vector3<int> size_;
};

struct Hit {
  Lane distance;
  Triple normal;
};

Hit hit_cylinder(const ScopeWall& wall, const Vec3& from, const Triple& ray) {
  const Triple start = splat(from);
  const Lane a = MulAdd(ray.x, ray.x, MulAdd(ray.y, ray.y, Splat(1e-12F)));
  const Lane b = MulAdd(start.x, ray.x, start.y * ray.y);
  const Lane room = Splat(static_cast<float>(wall.radius * wall.radius - from.x * from.x - from.y * from.y));
  const Lane distance =
      Min((Sqrt(MulAdd(b, b, a * room)) - b) / a, Splat(static_cast<float>(100 * wall.radius)));
  const Triple point = plus(start, ray, distance);
  return {distance, unit({Neg(point.x), Neg(point.y), Splat(0)})};
}

/// Sphere tracing with a least step, and then the secant between the last two samples.
Hit hit_field(const Image& clearance, const Vec3& from, const Triple& ray) {
  constexpr float kLeastStep = 0.3F;
  const Geometry& grid = clearance.geometry();
  const Field field(clearance);
  const Triple start = splat(grid.world_to_index(from));
  const Triple step{inner(ray, splat(grid.direction[0] / grid.spacing.x)),
                    inner(ray, splat(grid.direction[1] / grid.spacing.y)),
                    inner(ray, splat(grid.direction[2] / grid.spacing.z))};
  Lane near = Splat(0);
  Lane far = near;
  Lane near_room = field.at(start);
  Lane far_room = near_room;
  for (LaneMask going = far_room > near; Any(going);
       going = And(far_room > Splat(0), far < Splat(kFurthest))) {
    near = IfThenElse(going, far, near);
    near_room = IfThenElse(going, far_room, near_room);
    far = far + IfThenElseZero(going, MulAdd(far, Splat(0.02F), far_room + Splat(kLeastStep)));
    far_room = field.at(plus(start, step, far));
  }
  const Lane distance = mix(near, far, clamp(near_room / Max(near_room - far_room, Splat(1e-6F)), 0, 1));
  const Triple point = plus(start, step, distance);
  const auto slope = [&](int axis) TUBULA_LANE_LAMBDA {
    Vec3 probe;
    probe[axis] = 1;
    const Lane rise =
        field.at(plus(point, splat(probe), Splat(0.5F))) - field.at(plus(point, splat(probe), Splat(-0.5F)));
    return rise * Splat(static_cast<float>(1 / grid.spacing[axis]));
  };
  return {distance, unit(combine(grid.direction, {slope(0), slope(1), slope(2)}))};
}

/// Smooth value noise between -1 and 1, in cells of size 1.
HWY_NOINLINE Lane noise(const Triple& point, int pattern) {
  const Triple low{Floor(point.x), Floor(point.y), Floor(point.z)};
  const auto whole = [](int value) TUBULA_LANE_LAMBDA { return hn::Set(WholeTag(), value); };
  const auto ease = [](Lane t) TUBULA_LANE_LAMBDA { return t * t * (Splat(3) - t - t); };
  constexpr Vector3<int> kStride{0x1B873593, 0x27D4EB2F, 0x165667B1};
  const Whole cell = NearestInt(low.x) * whole(kStride.x) + NearestInt(low.y) * whole(kStride.y) +
                     NearestInt(low.z) * whole(kStride.z) + whole(pattern);
  const auto corner = [&](int offset) TUBULA_LANE_LAMBDA {
    Whole bits = cell + whole(offset);
    bits = Xor(bits, hn::ShiftRight<15>(bits)) * whole(0x2C1B3C6D);
    return hn::ConvertTo(LaneTag(), Xor(bits, hn::ShiftLeft<13>(bits)));
  };
  const Triple share{ease(point.x - low.x), ease(point.y - low.y), ease(point.z - low.z)};
  const auto row = [&](int offset) TUBULA_LANE_LAMBDA {
    return mix(corner(offset), corner(offset + kStride.x), share.x);
  };
  return mix(mix(row(0), row(kStride.y), share.y), mix(row(kStride.z), row(kStride.y + kStride.z), share.y),
             share.z) *
         Splat(0x1p-31F);
}

struct Mucosa {
  Triple colour;
  Triple normal;  ///< Tilted by the rings and by small bumps, which the mask does not have.
  Triple film;    ///< The normal of the wet film, which drops of mucus tilt much further.
};

/// `footprint` is a pixel's length on the wall. Finer detail is faded out, or it would flicker.
Mucosa mucosa_at(const ScopeWall& wall, const Triple& point, const Triple& normal, Lane footprint) {
  // The cells of the noise lie askew, so that no wall runs along them.
  constexpr std::array kSkew{Vec3{0.36, 0.48, -0.8}, Vec3{-0.8, 0.6, 0}, Vec3{0.48, 0.64, 0.6}};
  const Triple skewed = combine(kSkew, point);
  int pattern = wall.pattern;
  const auto sharpness = [&](float size) TUBULA_LANE_LAMBDA {
    return clamp(Splat(1.5F) - footprint * Splat(1.5F / size), 0, 1);
  };
  const auto layer = [&](float size) TUBULA_LANE_LAMBDA {
    return noise(plus(splat(Vec3{0.3, 0.5, 0.7} * size), skewed, Splat(1 / size)), pattern += 7919) *
           sharpness(size);
  };
  const Lane patches = layer(5);
  const Lane mottle = layer(1.7F);
  const Lane grain = layer(0.6F);
  const Lane blood = patches * Splat(0.2F) + mottle * Splat(0.16F) + (grain + layer(0.22F)) * Splat(0.12F);
  const Lane from_vessel = MulAdd(mottle, Splat(0.15F), layer(3.1F)) * Splat(22);
  const Lane vessel =
      Exp2(Neg(from_vessel * from_vessel)) * clamp(patches + Splat(0.5F), 0, 1) * sharpness(0.5F);

  constexpr float kRingPitch = 4.5F;
  const Triple from_centre = plus(point, splat(wall.ring_centre), Splat(-1));
  const Triple axis = wall.clearance.empty() ? splat({0, 0, 1}) : unit(from_centre);
  const Lane turns = MulAdd(inner(from_centre, axis), Splat(1 / kRingPitch), patches * Splat(0.12F));
  const Lane phase = Splat(2) * (turns - Round(turns));
  const Lane crest = (Splat(1) - phase * phase) * sharpness(kRingPitch / 2);
  const Lane ring = crest * crest * Splat(0.16F);
  const Triple bumps{grain, layer(0.8F), layer(0.7F)};
  const Triple tilted = plus(plus(normal, axis, phase * crest * Splat(0.4F)), bumps, Splat(0.13F));
  const Lane wetness = clamp(layer(2.3F) * Splat(6) - Splat(1), 0, 2);
  return {{Splat(0.85F) * Exp2(ring - blood * Splat(0.7F) - vessel * Splat(0.35F)),
           Splat(0.33F) * Exp2(ring + ring - blood * Splat(1.6F) - vessel),
           Splat(0.27F) * Exp2(ring + ring - blood * Splat(1.4F) - vessel * Splat(0.8F))},
          unit(tilted),
          unit(plus(tilted, bumps, wetness))};
}

/// Two lamps beside the lens, which fall off with the square of distance and toward the rim of their beam.
/// Some light arrives by way of other walls.
Triple shade(const Pose& pose, const Triple& ray, Lane distance, const Mucosa& mucosa) {
  Lane diffuse = Splat(0.1F) / MulAdd(distance, distance, Splat(150));
  Lane gloss = Splat(0);
  for (const Vec3& lamp : {Vec3{1.3, 0.5, -1}, Vec3{-1.3, 0.5, -1}}) {
    const Triple way = plus(splat(pose.to_patient(lamp)), ray, Neg(distance));
    const Triple to_lamp = unit(way);
    const Lane forward = inner(to_lamp, splat(pose.ahead));
    const Lane light = forward * forward / inner(way, way);
    diffuse = MulAdd(light, Max(MulAdd(inner(to_lamp, mucosa.normal), Splat(0.8F), Splat(0.2F)), Splat(0)),
                     diffuse);
    const Lane mirror = inner(unit(plus(to_lamp, ray, Splat(-1))), mucosa.film);
    gloss = MulAdd(light, Exp2(MulAdd(mirror - Splat(1), Splat(70), Splat(2.5F))), gloss);
  }
  // The root is the camera's gamma.
  const auto encode = [&](Lane colour) TUBULA_LANE_LAMBDA { return Sqrt(MulAdd(colour, diffuse, gloss)); };
  return {encode(mucosa.colour.x), encode(mucosa.colour.y), encode(mucosa.colour.z)};
}

}  // namespace

void see_pixels(const ScopeWall& wall, const ScopeRays& rays, const Pose& pose, Index begin, Index end,
                ScopeColours& colours) {
  for (Index i = begin; i < end; i += kLanes) {
    if (!Any(load(&rays.aperture[i], end - i) > Splat(0))) continue;
    const Triple seen{load(&rays.direction[0][i], end - i), load(&rays.direction[1][i], end - i),
                      Max(load(&rays.direction[2][i], end - i), Splat(0.01F))};
    const Triple ray = combine({pose.right, pose.down, pose.ahead}, unit(seen));
    const Hit hit = wall.clearance.empty() ? hit_cylinder(wall, pose.position, ray)
                                           : hit_field(wall.clearance, pose.position, ray);
    const Lane footprint =
        hit.distance * Splat(rays.pixel_angle) / Max(Abs(inner(ray, hit.normal)), Splat(0.1F));
    const Triple point = plus(splat(pose.position), ray, hit.distance);
    const Triple colour = shade(pose, ray, hit.distance, mucosa_at(wall, point, hit.normal, footprint));
    store(colour.x, colours[0].data<float>() + i, end - i);
    store(colour.y, colours[1].data<float>() + i, end - i);
    store(colour.z, colours[2].data<float>() + i, end - i);
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(see_pixels);

ScopeColours see_wall(const Context& context, const ScopeWall& wall, const ScopeRays& rays,
                      const Pose& pose) {
  ScopeColours colours;
  for (Image& plane : colours)
    plane = Image({.size = {rays.width, rays.height, 1}, .units = Units::pixels}, PixelType::float32);
  parallel_for(context, rays.width * rays.height, 4096, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(see_pixels)(wall, rays, pose, begin, end, colours);
  });
  return colours;
}

}  // namespace tubula
#endif
