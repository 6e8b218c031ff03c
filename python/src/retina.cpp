// What the training of the model for arteries and veins asks of the library. Arrays travel as bytes.

#include <nanobind/stl/pair.h>

#include "python/src/binding.hpp"
#include "tubula/anatomy/retina/kinds.hpp"
#include "tubula/pipeline/anatomy/retina.hpp"

namespace tubula::python {
namespace {

/// Each station's position and diameter, and its appearance.
nb::tuple describe_stations(Worker& worker, const Image& photograph, const Graph& graph, double pixel) {
  const std::vector<retina::Station> stations = retina::stations_of(graph, pixel);
  const auto looks = worker.run([&](const Context& context) {
    return retina::appearances(context, stations,
                               retina::cross_profiles(context, photograph, graph, stations, pixel), pixel);
  });
  std::vector<Vec3> places;
  places.reserve(stations.size());
  for (const retina::Station& station : stations)
    places.push_back({station.position.x, station.position.y, 2 * station.radius});
  return nb::make_tuple(bytes_of(places), bytes_of(looks));
}

nb::bytes weigh_stations(const Graph& graph, const nb::bytes& logits, double pixel) {
  const retina::KindEvidence evidence{retina::stations_of(graph, pixel), values_in<float>(logits)};
  if (!graph.retina || evidence.stations.size() != evidence.logits.size())
    throw nb::value_error("give a logit for each station of a retina's graph");
  return bytes_of(retina::weighed_logits(Context({.threads = 1}), graph, evidence, pixel));
}

const Binder kRetinaBinder([](nb::module_& core) {
  core.def("unparted_vessels", [](Worker& worker, const Image& photograph) {
    return worker.run([&](const Context& context) { return unparted_vessels(context, photograph); });
  });
  core.def("describe_stations", &describe_stations);
  core.def("weigh_stations", &weigh_stations);
});

}  // namespace
}  // namespace tubula::python
