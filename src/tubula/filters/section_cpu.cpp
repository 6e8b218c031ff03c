#include <algorithm>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/section_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/filters/section_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/filters/section_lanes.hpp"

TUBULA_LANES_BEGIN

void measure_cuts(const SectionProbe& shared, const Cut* cuts, Index count, Section* sections) {
  // The compiler knows that no store changes a local copy.
  const SectionProbe probe = shared;
  const SectionFan fan(probe);
  for (Index i = 0; i < count; ++i) sections[i] = fan.measure(cuts[i]);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(measure_cuts);

void measure_cuts_cpu(const SectionProbe& probe, const Cut* cuts, Index count, Section* sections) {
  HWY_DYNAMIC_DISPATCH(measure_cuts)(probe, cuts, count, sections);
}

void measure_sections_cpu(const Context& context, const SectionProbe& probe, const Buffer<Cut>& cuts,
                          const Buffer<Section>& sections) {
  parallel_for(context, cuts.size(), 64, [&](Index begin, Index end) {
    measure_cuts_cpu(probe, cuts.data() + begin, end - begin, sections.data() + begin);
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
