// Times Frangi's vesselness of a volume that is already on the device.

#include "tubula/enhance/vesselness.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    const Image resident = to_device(context, volume);
    VesselnessOptions options{.sigmas = request.at("sigmas")};
    if (request.contains("gamma")) options.gamma = request.at("gamma").get<double>();
    bench::json report = bench::measure(context, request, [&] { vesselness(context, resident, options); });
    bench::write_volume(to_host(context, vesselness(context, resident, options).response),
                        request.at("output"));
    return report;
  });
}
