#pragma once

// Points as a user gives them, with two numbers or three.

#include <vector>

#include "tubula/pipeline/jobs/session.hpp"

namespace tubula {

using PointLists = std::vector<std::vector<double>>;

/// Throws a usage error, which names the option, if one has too few numbers for the graph.
std::vector<Vec3> points_in(const Graph& graph, const Message& option, const PointLists& lists);

struct GivenSeeds {
  PointLists points;
  std::vector<std::vector<Index>> voxels;  ///< In the file, x first.

  std::size_t count() const { return points.size() + voxels.size(); }
  /// The seeds in the patient frame, for an image from `Session::read`.
  std::vector<Vec3> resolve(const Session& session, const Geometry& geometry) const;
};

}  // namespace tubula
