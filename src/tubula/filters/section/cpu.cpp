#include <algorithm>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/section/backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/section/cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/filters/section/lanes.hpp"
#include "tubula/filters/section/rays_lanes.hpp"

TUBULA_LANES_BEGIN

void measure_cuts(const SectionProbe& shared, const Cut* cuts, Index count, Section* sections) {
  // The compiler knows that no store changes a local copy.
  const SectionProbe probe = shared;
  const SectionFan fan(probe);
  for (Index i = 0; i < count; ++i) sections[i] = fan.measure(cuts[i]);
}

void follow_rays(const SectionProbe& shared, const Ray* rays, Index count, float* lengths) {
  const SectionProbe probe = shared;
  for (Index first = 0; first < count; first += kLanes) {
    float values[kLanes];
    const auto of_each = [&](const auto& field) TUBULA_LANE_LAMBDA {
      for (Index lane = 0; lane < kLanes; ++lane)
        values[lane] = field(rays[std::min(first + lane, count - 1)]);
      return load(values);
    };
    const auto vectors = [&](Vec3f Ray::*member) TUBULA_LANE_LAMBDA {
      return LaneVector{of_each([=](const Ray& ray) { return (ray.*member).x; }),
                        of_each([=](const Ray& ray) { return (ray.*member).y; }),
                        of_each([=](const Ray& ray) { return (ray.*member).z; })};
    };
    store(length_in_lumen(probe, vectors(&Ray::from), vectors(&Ray::direction),
                          of_each(std::mem_fn(&Ray::level)), of_each(std::mem_fn(&Ray::reach))),
          values);
    std::copy_n(values, std::min<Index>(kLanes, count - first), lengths + first);
  }
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(measure_cuts);
HWY_EXPORT(follow_rays);

void follow_rays_cpu(const SectionProbe& probe, const Ray* rays, Index count, float* lengths) {
  HWY_DYNAMIC_DISPATCH(follow_rays)(probe, rays, count, lengths);
}

void cast_rays_cpu(const Context& context, const SectionProbe& probe, const Buffer<Ray>& rays,
                   const Buffer<float>& lengths) {
  parallel_for(context, rays.size(), 1024, [&](Index begin, Index end) {
    follow_rays_cpu(probe, rays.data() + begin, end - begin, lengths.data() + begin);
  });
}

void measure_cuts_cpu(const SectionProbe& probe, const Cut* cuts, Index count, Section* sections) {
  HWY_DYNAMIC_DISPATCH(measure_cuts)(probe, cuts, count, sections);
}

void measure_sections_cpu(const Context& context, const SectionProbe& probe, std::span<const Cut> cuts,
                          Section* sections) {
  parallel_for(context, std::ssize(cuts), 64, [&](Index begin, Index end) {
    measure_cuts_cpu(probe, cuts.data() + begin, end - begin, sections + begin);
  });
}

void sample_values_cpu(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                       const Buffer<float>& values) {
  parallel_for(context, places.size(), 4096, [&](Index begin, Index end) {
    std::transform(places.data() + begin, places.data() + end, values.data() + begin, sample);
  });
}

}  // namespace tubula
#endif
