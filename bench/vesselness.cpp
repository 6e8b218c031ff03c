// Times Frangi's vesselness.

#include "tubula/enhance/vesselness.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    VesselnessOptions options{.sigmas = request.at("sigmas")};
    if (request.contains("gamma")) options.gamma = request.at("gamma").get<double>();
    return bench::measure_filter(context, request, volume, [&](const Image& input) {
      return vesselness(context, input, options).response;
    });
  });
}
