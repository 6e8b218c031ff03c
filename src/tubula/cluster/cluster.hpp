#pragma once

// Stages over a volume that no process holds. One process coordinates: it cuts the volume into blocks, and
// describes a task for each. Workers run the tasks, and leave what they make in a storage that they share.
// A task reads only what earlier rounds wrote, and writes only what is its own, so it can be run again after
// its worker has died. How tasks travel, and what the storage is, is up to the caller.

#include <functional>
#include <string>
#include <string_view>

#include "tubula/compute/grid.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::cluster {

/// The volume that the caller provides, and the one that a filter leaves.
inline constexpr const char* kInput = "input";
inline constexpr const char* kOutput = "output";

/// The shared storage, as a task sees it: volumes, and notes of bytes.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Only the size of the image's geometry counts.
  virtual Image read(const std::string& volume, const VoxelBox& box) = 0;
  /// `box` is a block, and `floats` are on the host.
  virtual void write(const std::string& volume, const VoxelBox& box, const Image& floats) = 0;

  /// It may be called from any thread, but from one at a time.
  virtual std::string get(const std::string& key) = 0;
  /// A note must appear whole or not at all.
  virtual void put(const std::string& key, const std::string& bytes) = 0;
};

/// The workers, as the coordinator sees them.
class Workers {
 public:
  using Describe = std::function<std::string(Index task)>;
  using Receive = std::function<void(Index task, std::string answer)>;

  virtual ~Workers() = default;

  /// Has `count` tasks given to `run_task`, and returns when every answer was received, once and in any
  /// order.
  virtual void run(std::string_view stage, Index count, const Describe& describe, const Receive& receive) = 0;

  /// Makes a float32 volume whose blocks can be written independently.
  virtual void create(const std::string& volume, const Index3& block) = 0;
  virtual void remove(const std::string& volume) = 0;
};

struct Cutting {
  Geometry geometry;       ///< Of the input, whose axes are those of the world.
  std::size_t memory = 0;  ///< The bytes that one task may take.
  Index3 block;            ///< Zeros choose the size from `memory`.
};

/// What a filter did. The voxels are in `kOutput`.
struct Filtered {
  std::vector<double> sigmas;
  std::optional<double> gamma;
  Index3 block;
  Index3 halo;
  Device device = Device::cpu;  ///< `cuda` if any task had it.
  int steps = 0;                ///< Of diffusion, as is `time_step`.
  double time_step = 0;
};

/// The response of `vesselness`. It is the whole image's to the bit, unless the halo for that does not fit,
/// and then to within rounding.
Filtered vesselness(const Context& context, Workers& workers, const Cutting& cutting,
                    const VesselnessOptions& options);

/// The image of `ved`, to the bit.
Filtered ved(const Context& context, Workers& workers, const Cutting& cutting, const VedOptions& options);

/// What `analyze_mask` gives on the CPU, to the bit. The mask of the result has a geometry but no voxels.
/// A mask of shades is an input error.
Analysis analyze_mask(const Context& context, Workers& workers, const Cutting& cutting,
                      const std::vector<Vec3>& roots = {}, const Labelling& labelling = {});

/// Runs a task that a coordinator of the same version has described, and returns its answer.
std::string run_task(const Context& context, Storage& storage, std::string description);

}  // namespace tubula::cluster
