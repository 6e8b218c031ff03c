// Times Frangi's vesselness.

#include "tubula/enhance/vesselness.hpp"

#include "common.hpp"

namespace tubula::bench {
namespace {

json time_vesselness(const Context& context, const Image& volume, const json& request) {
  VesselnessOptions options{.sigmas = request.at("sigmas")};
  if (request.contains("gamma")) options.gamma = request.at("gamma").get<double>();
  return measure_filter(context, request, volume,
                        [&](const Image& input) { return vesselness(context, input, options).response; });
}

const Job kVesselnessJob("vesselness", time_vesselness);

}  // namespace
}  // namespace tubula::bench
