// Times the thinning of a mask.

#include "tubula/centerline/thin.hpp"

#include "common.hpp"

namespace tubula::bench {
namespace {

json time_thinning(const Context& context, const Image& mask, const json& request) {
  return measure_filter(context, request, mask, [&](const Image& input) { return thin(context, input); });
}

const Job kThinJob("thin", time_thinning);

}  // namespace
}  // namespace tubula::bench
