#pragma once

#include <functional>
#include <queue>

#include "tubula/segment/airway/lumen.hpp"
#include "tubula/segment/airway/walls.hpp"

namespace tubula::airway {

/// A voxel that the front has reached, and how.
struct Visit {
  Vector3<std::int32_t> voxel;
  int parent = -1;          ///< An earlier visit. The first has none.
  float gain = 0;           ///< The evidence of that step for an airway, or against.
  float step = 0;           ///< Its length.
  bool is_central = false;  ///< It is wide, and well clear of the wall.
  bool wide = false;        ///< It is air inside a closed wall.
};

/// Dijkstra's search, for the path with the densest wall from a seed to each voxel that may be airway. A path
/// goes on for a few millimetres without a wall, so these are proposals: some lead into the lung.
class Front {
 public:
  Front(const Scan& scan, const Index3& seed, const StopPlane& stop_plane);

  /// Walks on, through faint walls only a short way past `confirmed`, which keeps it from filling the lung.
  /// Returns whether there are new visits.
  bool advance(const LumenMask& confirmed);

  const std::vector<Visit>& visits() const { return visits_; }

 private:
  struct alignas(64) State {
    Visit visit;
    float cost = INFINITY;
    float gap = 0;        ///< How far the path has lately gone without a wall.
    float wall = 0;       ///< Around the last step.
    float clearance = 0;  ///< Of a wide voxel, from its wall.
    int wide_axis = 0;
    int order = -1;  ///< Its place among the visits, once its path is final.
  };

  int add_state(const Index3& voxel, int likely_axis, bool may_be_wide);
  float unconfirmed_length(const Visit& visit) const;
  /// A bit for each of `kSteps` that leads to a voxel that is not closed.
  std::uint32_t open_neighbours(const Index3& voxel) const;
  void expand_or_wait(int number);

  const Scan& scan_;
  StopPlane stop_plane_;
  WallProbe probe_;
  std::array<float, kAxes> lengths_{};  ///< Of the steps.
  SparseGrid numbers_;                  ///< Of each voxel's state, plus 1.
  std::vector<State> states_;
  std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> queue_;
  std::vector<int> waiting_;
  std::vector<Visit> visits_;
  std::vector<float> unconfirmed_;  ///< For each visit, how far it is from anything confirmed.
};

}  // namespace tubula::airway
