#pragma once

// Where the bronchoscope of a phantom goes.

#include <functional>
#include <vector>

#include "tubula/phantom/bronchoscopy.hpp"

namespace tubula {

/// A way down an airway tree. It runs on past its goal, so that the camera has somewhere to look.
struct Descent {
  Branch route;
  std::vector<Index> branches;  ///< For each point of the route.
  double start = 0;             ///< Both are lengths along the route.
  double goal = 0;
  Vec3 carina;  ///< The first fork.
};

/// Seeds that follow each other take the up to five lobar bronchi in turn.
Descent descent_to_lobe(const Graph& graph, std::uint64_t seed);

std::vector<BronchoscopyFrame> path_in_cylinder(const BronchoscopyOptions& options);

/// `clearance` gives a point's distance from the wall, positive inside.
std::vector<BronchoscopyFrame> path_in_airway(const Descent& descent,
                                              const std::function<double(const Vec3&)>& clearance,
                                              const BronchoscopyOptions& options);

}  // namespace tubula
