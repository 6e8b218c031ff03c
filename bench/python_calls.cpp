// Times whole calls from C++, for the same calls from Python to be compared with.

#include "common.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/pipeline/analyze.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    const bool is_resident = request.at("resident");
    const Image input = is_resident ? to_device(context, volume) : volume;
    const std::string stage = request.at("stage");
    const VesselnessOptions scales{.sigmas = request.at("sigmas"),
                                   .gamma = request.at("gamma").get<double>()};
    return bench::measure(context, request, [&] {
      if (stage == "analyze") {
        analyze(context, input);
        return;
      }
      const Image result = stage == "ved" ? ved(context, input, {.iterations = 2}).image
                                          : vesselness(context, input, scales).response;
      if (!is_resident) to_host(context, result);
    });
  });
}
