// Times the classic ridges of a volume that is already on the device, or the walk along one ridge.

#include "common.hpp"
#include "tubula/centerline/classic_ridges.hpp"
#include "tubula/centerline/trace/trace.hpp"

namespace tubula::bench {
namespace {

json time_classic(const Context& context, const Image& volume, const json& request) {
  const Image resident = to_device(context, volume);
  ClassicRidgeOptions options;
  ClassicRidges result;
  json report =
      measure(context, request, [&] { result = ClassicRidgeFinder(context, resident).find(options); });
  write_volume(to_host(context, result.ridges), request.at("output"));
  report["candidates"] = result.candidates;

  ClassicRidgeFinder finder(context, resident);
  const auto time_change = [&](double& option, double other) {
    return measure(context, request, [&] {
      std::swap(option, other);
      finder.find(options);
    })["seconds"];
  };
  report["changes"] = {{"band", time_change(options.high, options.high + 1)},
                       {"k", time_change(options.k, 2 * options.k)},
                       {"r", time_change(options.r, 0.8)}};
  return report;
}

json time_traversal(const Context& context, const Image& floats, const json& request) {
  const json& seed = request.at("seed");
  TracedRidge ridge;
  json report = measure(context, request, [&] {
    ridge =
        traverse_ridge(floats, {seed.at(0), seed.at(1), seed.at(2)}, std::nullopt).value_or(TracedRidge{});
  });
  report["points"] = ridge.points.size();
  return report;
}

json time_ridges(const Context& context, const Image& volume, const json& request) {
  return request.contains("seed") ? time_traversal(context, volume, request)
                                  : time_classic(context, volume, request);
}

const Job kRidgesJob("ridges", time_ridges);

}  // namespace
}  // namespace tubula::bench
