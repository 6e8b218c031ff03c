#pragma once

#include <atomic>
#include "tubula/compute/memory.hpp"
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

using Visits = UnsetVector<Visit>;

/// Seeks the path with the densest wall from a seed to each voxel that may be airway. A path goes on for a
/// few millimetres without a wall, so these are proposals: some lead into the lung.
///
/// It is Dijkstra's search within small cubes, which correct each other until none changes. Cubes that do not
/// touch are searched at once, so the threads change nothing.
class Front {
 public:
  Front(const Context& context, const Scan& scan, const Index3& seed, const StopPlane& stop_plane);

  /// Walks on, through faint walls only a short way past `confirmed`, which keeps it from filling the lung.
  /// Returns whether there are new visits.
  bool advance(const LumenMask& confirmed);

  const Visits& visits() const { return visits_; }

 private:
  struct alignas(64) State {
    Visit visit;  ///< Its parent is a state.
    float cost = INFINITY;
    float gap = 0;          ///< How far the path has lately gone without a wall.
    float wall = 0;         ///< Around the last step.
    float clearance = 0;    ///< Of a wide voxel, from its wall.
    float unconfirmed = 0;  ///< How far it is from anything confirmed.
    int order = -1;         ///< Its place among the visits, once its path is final.
    std::int8_t wide_axis = 0;
    bool is_probed = false;  ///< Whether a wide wall has been looked for.
    bool waits = false;      ///< It was too far from anything confirmed to be walked on from.
  };

  /// Cubes, by their numbers.
  using Cubes = std::vector<Index>;

  /// The numbers of states that one search has taken and not yet used.
  struct SpareStates {
    int next = 0;
    int end = 0;
  };

  int add_state(const Index3& voxel, SpareStates& spare);
  void probe_width(State& state, int likely_axis) const;
  /// A bit for each of `kSteps` that leads to a voxel that is not closed.
  std::uint32_t open_neighbours(const Index3& voxel) const;
  /// Gives `to` the path through `from`, if that is better.
  bool improve(int from_number, int axis, State& to) const;
  /// Notes that a voxel is to be walked on from, and adds its cube to `woken` if that had no such voxel.
  void wake(const Index3& voxel, Cubes& woken);
  void search_cube(Index cube, Cubes& woken);
  void search(const Cubes& woken);
  void record_visits();

  const Context& context_;
  const Scan& scan_;
  StopPlane stop_plane_;
  WallProbe probe_;
  std::array<float, kAxes> lengths_{};  ///< Of the steps.
  SparseGrid numbers_;                  ///< Of each voxel's state, plus 1. Negative once it is closed.
  UnsetVector<State> states_;           ///< With room for those that the threads may add.

  std::vector<std::uint64_t> woken_voxels_;  ///< A bit for each voxel of each cube.
  Grid<std::uint64_t> cubes_;
  Visits visits_;
  std::vector<int> waiting_;  ///< The final states that wait.
  /// On a cache line of its own, since all threads change it while they read the rest.
  alignas(64) std::atomic<int> state_count_ = 0;
};

}  // namespace tubula::airway
