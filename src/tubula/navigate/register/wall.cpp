#include "tubula/navigate/register/wall.hpp"

#include "tubula/core/vector_math.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/render/reformat/resample.hpp"
#include "tubula/render/scene/survey.hpp"

namespace tubula {
namespace {

/// Near the wall, the field is minus the share of air. Further in it goes on falling by so much a voxel.
constexpr float kSteepest = 0.3F;
constexpr float kLevel = -0.5F;
constexpr double kStride = 0.25;

Image placed_by(const Context& context, const Image& scan, const Image& air) {
  // Hounsfield units tell the share of air too. They may move the wall by most of a voxel, and no more,
  // because a thin wall never gets as dense as tissue.
  constexpr float kMostNarrowing = 0.35F;
  constexpr float kMostWidening = 0.25F;
  constexpr double kBlur = 0.6;
  const Image grey = gaussian(context, to_float(context, scan), {kBlur, kBlur, kBlur});
  const Image excess = add_scaled(context, air, clamp_values(context, grey, -1000, 0), 0.001F);
  return add_scaled(context, air, clamp_values(context, excess, -kMostWidening, kMostNarrowing), -1);
}

Image field_of(const Context& context, const Image& mask, const Image& scan) {
  constexpr float kRimVoxels = 2.5F;
  constexpr float kDeepest = 100;
  const VoxelBox box = survey(context, mask).content;
  const Image part = to_device(context, crop(mask, box.begin, box.end));
  Image air = smooth_mask(context, part);
  if (!scan.empty()) air = placed_by(context, crop(scan, box.begin, box.end), air);
  const Image depth = distance_transform(context, part.with_geometry({.size = box.size()}));
  const Image rim = clamp_values(context, depth, 0, kRimVoxels);
  const Image beyond_rim = add_scaled(context, clamp_values(context, depth, 0, kDeepest), rim, -1);
  return to_float(context, add_scaled(context, air, beyond_rim.with_geometry(part.geometry()), kSteepest),
                  true);
}

}  // namespace

Wall::Wall(const Context& context, const Image& mask, const Image& scan)
    : caster_(context, field_of(context, mask, scan)), host_(to_host(context, caster_.floats())) {}

RayFrames Wall::view(std::span<const Pose> poses, const Lens& lens, RayOutputs outputs) const {
  return caster_.render(poses, lens, {.mode = RayMode::lumen, .low = kLevel, .steepest = kSteepest}, outputs);
}

double Wall::solidity(const Vec3& point) const {
  const Geometry& geometry = host_.geometry();
  const Vec3 index = geometry.world_to_index(point);
  for (int axis = 0; axis < 3; ++axis) {
    if (!(index[axis] > -0.5 && index[axis] < static_cast<double>(geometry.size[axis]) - 0.5)) return -kLevel;
  }
  return Sampler(host_)((index * geometry.spacing).as<float>()) - kLevel;
}

bool Wall::holds(const Vec3& point) const {
  return solidity(point) < 0;
}

Vec3 Wall::slide(const Vec3& from, const Vec3& to) const {
  // A camera on the very surface would see nothing.
  constexpr double kClearance = -0.1;
  const int steps = 1 + static_cast<int>(distance(from, to) / kStride);
  Vec3 reached = from;
  for (int step = 0; step < steps; ++step) {
    Vec3 next = reached + (to - from) / steps;
    for (int push = 0; push < 3 && solidity(next) > kClearance; ++push) {
      const auto slope = [&](const Vec3& aside) { return solidity(next + aside) - solidity(next - aside); };
      next -= normalized(Vec3{slope({kStride, 0, 0}), slope({0, kStride, 0}), slope({0, 0, kStride})}) *
              (kStride / 2);
    }
    if (!holds(next)) break;
    reached = next;
  }
  return reached;
}

std::optional<Vec3> Wall::exit(const Vec3& from, const Vec3& to) const {
  const int steps = 1 + static_cast<int>(distance(from, to) / kStride);
  const Vec3 stride = (to - from) / steps;
  double before = solidity(from);
  if (before >= 0) return from;
  for (int step = 1; step <= steps; ++step) {
    const double here = solidity(from + stride * step);
    if (here >= 0) return from + stride * (step - here / (here - before));
    before = here;
  }
  return std::nullopt;
}

}  // namespace tubula
