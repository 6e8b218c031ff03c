#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "tubula/core/geometry.hpp"

namespace tubula {

enum class NodeKind {
  end,
  junction,
  loop,  ///< The anchor of a ring that has no junction.
};

std::string_view name(NodeKind kind);

struct Node {
  NodeKind kind = NodeKind::end;
  Vec3 position;
};

/// The centerline between two nodes. Its first and last points are their positions.
struct Branch {
  std::array<Index, 2> nodes{};
  std::vector<Vec3> points;
  std::vector<double> radii;  ///< One per point.

  double length() const;
  /// Averaged along the length.
  double mean_diameter() const;
  /// Length over chord; nothing for a ring.
  std::optional<double> tortuosity() const;
};

/// A vessel network in the patient frame (LPS). An element's id is its place in its vector. In 2D, z is 0.
struct Graph {
  int dimension = 3;
  Units units = Units::mm;
  std::vector<Node> nodes;
  std::vector<Branch> branches;

  double total_length() const;
  /// For each node, the branch ends that meet there.
  std::vector<int> degrees() const;
};

}  // namespace tubula
