// Times vessel-enhancing diffusion.

#include "tubula/enhance/ved.hpp"

#include "common.hpp"

namespace tubula::bench {
namespace {

json time_diffusion(const Context& context, const Image& volume, const json& request) {
  VedOptions options{.refresh_every = request.value("refresh_every", 1)};
  if (request.contains("sigmas")) options.sigmas = request.at("sigmas").get<std::vector<double>>();
  if (request.contains("iterations")) options.iterations = request.at("iterations").get<int>();
  if (request.contains("diffusion_time")) options.diffusion_time = request.at("diffusion_time").get<double>();
  double gamma = 0;
  json report = measure_filter(context, request, volume, [&](const Image& input) {
    const Ved result = ved(context, input, options);
    gamma = result.gamma.value_or(0);
    return result.image;
  });
  report["gamma"] = gamma;
  return report;
}

const Job kVedJob("ved", time_diffusion);

}  // namespace
}  // namespace tubula::bench
