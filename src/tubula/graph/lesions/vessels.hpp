#pragma once

// A lesion does not stop at a junction, so it is sought along vessels: branches that continue one another.

#include <array>
#include <vector>

#include "tubula/core/graph.hpp"

namespace tubula {

struct Vessel {
  struct Station {
    Index branch;
    int point;
    double along;  ///< From the vessel's start.
    double diameter;
    double confidence;
  };
  std::vector<Station> stations;
  /// At each end, the diameter that the other branches there have together by Murray's law. 0 at a free end.
  std::array<double, 2> beyond{};

  int size() const { return static_cast<int>(stations.size()); }
  double diameter(int i) const { return stations[i].diameter; }
  double between(int i, int k) const;
  /// Over `length` from a station, in the direction `step`, or as far as the vessel goes.
  double mean(int from, int step, double length, double Station::*of = &Station::diameter) const;
};

/// At each node, the two widest branches are one vessel if they are about as wide.
std::vector<Vessel> vessels_of(const Graph& graph);

}  // namespace tubula
