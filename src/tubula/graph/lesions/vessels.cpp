#include "tubula/graph/lesions/lesions.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tubula/compute/parallel.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

constexpr Index kItemsPerTask = 128;

struct Continuation {
  int onward = -1;  ///< The arm by which the vessel goes on.
  double beyond = 0;
};

/// By arm.
std::vector<Continuation> links_of(const Context& context, const Graph& graph) {
  constexpr double kLeastRatio = 0.72;
  std::vector<double> diameters(graph.branches.size());
  parallel_for(context, std::ssize(diameters), kItemsPerTask, [&](Index begin, Index end) {
    for (Index id = begin; id < end; ++id)
      diameters[id] = 2 * quantile({graph.branches[id].radii.begin(), graph.branches[id].radii.end()}, 0.7);
  });
  const Meetings nodes = meetings_at_nodes(graph);
  std::vector<Continuation> links(2 * diameters.size());
  const auto diameter = [&](int arm) { return diameters[arm / 2]; };
  std::vector<int> here;
  for (int node = 0; node < nodes.count(); ++node) {
    here.assign(nodes.at(node).begin(), nodes.at(node).end());
    if (here.size() < 2) continue;
    std::ranges::stable_sort(here, std::greater(), diameter);
    double cubes = 0;
    for (const int arm : here) cubes += std::pow(diameter(arm), 3);
    for (const int arm : here) links[arm].beyond = std::cbrt(cubes - std::pow(diameter(arm), 3));
    if (here.size() > 2 && diameter(here[1]) < kLeastRatio * diameter(here[0])) continue;
    links[here[0]].onward = here[1];
    links[here[1]].onward = here[0];
  }
  return links;
}

/// Through the branches that are entered by these arms.
std::vector<Vessel::Station> stations_along(const Graph& graph, std::span<const int> arms) {
  std::size_t count = 0;
  for (const int arm : arms) count += graph.branches[arm / 2].points.size();
  std::vector<Vessel::Station> stations;
  stations.reserve(count);
  double along = 0;
  for (const int arm : arms) {
    const Branch& branch = graph.branches[arm / 2];
    const int last = static_cast<int>(branch.points.size()) - 1;
    for (int k = 0, step = arm % 2 == 0 ? 1 : -1; k <= last; ++k) {
      const int point = arm % 2 == 0 ? k : last - k;
      if (k > 0) along += distance(branch.points[point], branch.points[point - step]);
      stations.push_back({arm / 2, point, along, 2 * branch.radii[point],
                          branch.confidences.empty() ? 1 : branch.confidences[point]});
    }
  }
  return stations;
}

}  // namespace

double Vessel::between(int i, int k) const {
  return std::abs(stations[i].along - stations[k].along);
}

double Vessel::mean(int from, int step, double length, double Station::*of) const {
  double sum = 0;
  double covered = 0;
  for (int i = from; i + step >= 0 && i + step < size() && covered < length; i += step) {
    const double part = std::min(between(i, i + step), length - covered);
    sum += part * (stations[i].*of + stations[i + step].*of) / 2;
    covered += part;
  }
  return covered > 0 ? sum / covered : stations[from].*of;
}

std::vector<Vessel> vessels_of(const Context& context, const Graph& graph) {
  const std::vector<Continuation> links = links_of(context, graph);
  std::vector<bool> taken(graph.branches.size());
  std::vector<int> arms;
  std::vector<Index> starts{0};
  // What the first round leaves over are rings.
  for (const bool rings : {false, true}) {
    for (int start = 0; start < std::ssize(links); ++start) {
      if (taken[start / 2] || (links[start].onward >= 0 && !rings)) continue;
      for (int arm = start; arm >= 0 && !taken[arm / 2]; arm = links[arm ^ 1].onward) {
        taken[arm / 2] = true;
        arms.push_back(arm);
      }
      starts.push_back(std::ssize(arms));
    }
  }
  std::vector<Vessel> vessels(starts.size() - 1);
  parallel_for(context, std::ssize(vessels), kItemsPerTask, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const auto own = std::span(arms).subspan(starts[i], starts[i + 1] - starts[i]);
      vessels[i].stations = stations_along(graph, own);
      vessels[i].beyond = {links[own.front()].beyond, links[own.back() ^ 1].beyond};
    }
  });
  return vessels;
}

}  // namespace tubula
