// Times whole calls from C++, for the same calls from Python to be compared with.

#include <numeric>

#include "common.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::bench {
namespace {

json time_calls(const Context& context, const Image& volume, const json& request) {
  const bool is_resident = request.at("resident");
  const Image input = is_resident ? to_device(context, volume) : volume;
  const std::string stage = request.at("stage");
  if (stage == "analyze") {
    json report = measure(context, request, [&] { analyze(context, input); });
    report["checksum"] = analyze(context, input).graph.total_length();
    return report;
  }
  const VesselnessOptions scales{.sigmas = request.at("sigmas"), .gamma = request.at("gamma").get<double>()};
  const auto filter = [&] {
    const Image result = stage == "ved" ? ved(context, input, {.iterations = 2}).image
                                        : vesselness(context, input, scales).response;
    return is_resident ? result : to_host(context, result);
  };
  json report = measure(context, request, filter);
  const Image result = to_host(context, filter());
  const auto* values = result.data<float>();
  report["checksum"] = std::accumulate(values, values + result.geometry().voxel_count(), 0.0);
  return report;
}

const Job kPythonCallsJob("python_calls", time_calls);

}  // namespace
}  // namespace tubula::bench
