#pragma once

// A mask between rounds: a note of bits for each block.

#include <cstdint>
#include <map>
#include <mutex>

#include "tubula/cluster/tasks.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/section/section.hpp"

namespace tubula::cluster {

enum class Mask { given, half_patched, patched, filled };

/// Keeps the uint8 mask of the task's block, and returns how many voxels are set.
Index write_mask(const Task& task, Mask which, const Image& mask);

/// Reads any box of a mask. Threads may share it.
class MaskReader {
 public:
  MaskReader(const Task& task, Mask which) : task_(task), which_(which) {}

  /// As uint8 0 and 1, on the host.
  Image read(const VoxelBox& box);

 private:
  /// As in a `BitGrid`. A block in which nothing is set has no words.
  struct Bits {
    Index row_words = 0;
    Index slice_words = 0;
    std::vector<Word> words;
  };

  std::shared_ptr<const Bits> bits_of(Index block);

  const Task& task_;
  Mask which_;
  std::mutex mutex_;
  std::map<Index, std::shared_ptr<const Bits>> fetched_;
  std::size_t held_ = 0;
};

/// Makes `Mask::patched` of the given one, as `fill_holes` does.
void fill_holes(Job& job, std::vector<Index>& set_counts);

/// Does to the patched mask what `fill_cavities` does, and says which mask is the result. `set_counts` has an
/// entry for each block, which is kept up to date.
Mask fill_cavities(Job& job, std::vector<Index>& set_counts);

/// What `thin` leaves of a mask, as `link_skeleton` takes it.
struct Skeleton {
  std::vector<Index> voxels;
  std::vector<float> radii;
};

Skeleton thin(Job& job, Mask which, const std::vector<Index>& set_counts);

/// What `prepare_sections` makes of a mask, except that its cuts are sent to the workers. `job` must
/// outlive it.
SectionImage remote_sections(Job& job, Mask which);

// A mask while it is thinned: for each block, a note that lists the voxels that are left.

struct ListedVoxel {
  Vector3<std::uint16_t> place;  ///< Within its block.
  std::uint16_t depth;           ///< As a `ThinVoxel`'s.
  float radius;                  ///< Its value in the mask's distance transform.
};

/// A block's list as a sweep of thinning left it. `list_voxels` makes that of sweep 0.
struct ListName {
  Index block;
  Index sweep;
};

std::vector<ListedVoxel> read_list(const Task& task, const ListName& name);
void write_list(const Task& task, Index sweep, const std::vector<ListedVoxel>& voxels);

}  // namespace tubula::cluster
