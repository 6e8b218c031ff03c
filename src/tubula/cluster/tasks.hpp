#pragma once

#include "tubula/cluster/cluster.hpp"
#include "tubula/cluster/packet.hpp"
#include "tubula/compute/tiling/layout.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cluster {

/// One block's share of a round, on a worker.
struct Task {
  const Context& context;
  const Context& host;  ///< On the CPU, whatever the device of `context`.
  Storage& storage;
  Geometry geometry;
  TileLayout layout;
  std::size_t memory;
  Index block;
  Packet arguments;
  Packet answer;

  VoxelBox core() const { return layout.core(block); }
  VoxelBox window(const Index3& halo) const { return layout.widened(core(), halo); }
  Image read(const std::string& volume, const VoxelBox& box) const;
};

/// What a task can be asked to do. Each lies beside the code that asks for it.
using Step = void (*)(Task&);
void find_peaks(Task& task);
void write_vesselness(Task& task);
void write_diffusion(Task& task);
void pack_mask(Task& task);
void read_labels(Task& task);
void find_openings(Task& task);
void fill_block(Task& task);
void list_voxels(Task& task);
void thin_block(Task& task);
void send_voxels(Task& task);
void fill_holes_once(Task& task);
void follow_rays(Task& task);
void cut_sections(Task& task);

/// The coordinator's side of a stage.
class Job {
 public:
  using Exchange = std::function<void(Index block, Packet&)>;

  /// Takes the block of `cutting` if it names one, and otherwise `chosen`.
  Job(Workers& workers, const Cutting& cutting, const Index3& chosen);

  const Geometry& geometry() const { return geometry_; }
  const TileLayout& layout() const { return layout_; }
  std::vector<Index> blocks() const { return layout_.tiles_in({{}, layout_.size}); }
  Device device() const { return device_; }

  /// Has `step` run on each of `blocks`. `describe` puts its arguments in, and `receive` takes its answer.
  void run(std::string_view stage, Step step, const std::vector<Index>& blocks, const Exchange& describe = {},
           const Exchange& receive = {});

 private:
  Workers& workers_;
  Geometry geometry_;
  TileLayout layout_;
  std::size_t memory_;
  Device device_ = Device::cpu;
};

/// Sizes of block that are worth their tasks and their halos, from the best down to the smallest.
std::vector<Index3> block_sizes(const Geometry& geometry, const Index3& halo);

/// Throws a usage error if a volume cannot be cut so.
void check(const Cutting& cutting);

/// The error for a task that needs more than its worker can give.
Error lack_of_memory(std::string_view what, std::size_t needed, std::size_t memory, std::string_view advice);

}  // namespace tubula::cluster
