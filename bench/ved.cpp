// Times vessel-enhancing diffusion from a volume on the host to a result on the host.

#include "tubula/enhance/ved.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    VedOptions options{.refresh_every = request.value("refresh_every", 1)};
    if (request.contains("iterations")) options.iterations = request.at("iterations").get<int>();
    if (request.contains("diffusion_time"))
      options.diffusion_time = request.at("diffusion_time").get<double>();
    Ved result;
    bench::json report = bench::measure(context, request, [&] {
      result = ved(context, volume, options);
      result.image = to_host(context, result.image);
    });
    bench::write_volume(result.image, request.at("output"));
    report["gamma"] = result.gamma.value_or(0);
    return report;
  });
}
