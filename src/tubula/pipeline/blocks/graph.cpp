// From a mask to its graph. Whatever reads voxels runs on the blocks. The thinned voxels are few, and come
// together here, so linking, pruning and fitting see one network, with no seams to mend.

#include <algorithm>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/pipeline/blocks/masks.hpp"
#include "tubula/pipeline/blocks/sections.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/measuring.hpp"
#include "tubula/render/survey.hpp"

namespace tubula::blocks {
namespace {

/// Enough for a block's labels and distances, and for the lists of a window of which a third is set.
constexpr std::size_t kBytesPerVoxel = 48;

Index3 block_for(const Cutting& cutting) {
  const std::vector<Index3> sizes = block_sizes(cutting.geometry, {});
  return *std::find_if(sizes.begin(), sizes.end() - 1, [&](const Index3& size) {
    return voxels_in(size) * kBytesPerVoxel <= cutting.memory;
  });
}

/// The projections of the mask, put together from those of its blocks. They are pooled if they are much
/// larger than the overview.
class Shadows {
 public:
  explicit Shadows(const Geometry& whole) : projections_{whole} {
    constexpr Index kLongestSide = 2048;
    Geometry& pooled = projections_.geometry;
    for (int axis = 0; axis < 3; ++axis) {
      pool_[axis] = divide_up(whole.size[axis], kLongestSide);
      pooled.size[axis] = divide_up(whole.size[axis], pool_[axis]);
    }
    pooled.spacing = whole.spacing * pool_.as<double>();
    pooled.origin = whole.index_to_world((pool_.as<double>() - Vec3{1, 1, 1}) / 2.0);
    for (int axis = 0; axis < 3; ++axis) {
      const Index width = pooled.size[across(axis)];
      const Index height = pooled.size[down(axis)];
      projections_.along[axis] = {width, height, std::vector<float>(width * height)};
    }
  }

  void add(const VoxelBox& core, int axis, const std::vector<std::uint8_t>& shadow) {
    Projection& projection = projections_.along[axis];
    const Index width = core.size()[across(axis)];
    for (Index i = 0; i < std::ssize(shadow); ++i) {
      if (shadow[i] == 0) continue;
      const Index column = (core.begin[across(axis)] + i % width) / pool_[across(axis)];
      const Index row = (core.begin[down(axis)] + i / width) / pool_[down(axis)];
      projection.values[row * projection.width + column] = 1;
    }
  }

  const Projections& projections() const { return projections_; }

 private:
  static int across(int axis) { return axis == 0 ? 1 : 0; }
  static int down(int axis) { return axis == 2 ? 1 : 2; }

  Projections projections_;
  Index3 pool_;
};

}  // namespace

void pack_mask(Task& task) {
  const Image given = task.read(kInput, task.core());
  const Image mask = to_mask(task.context, given);
  task.answer.put(write_mask(task, Mask::given, mask), has_grey_levels(given));
  for (const Projection& projection : project(task.context, mask).along)
    task.answer.put(std::vector<std::uint8_t>(projection.values.begin(), projection.values.end()));
}

Analysis analyze_mask(const Context& context, Workers& workers, const Cutting& cutting,
                      const std::vector<Vec3>& roots) {
  check(cutting);
  Analysis analysis;
  const Geometry& geometry = cutting.geometry;
  analysis.mask = Image(geometry, PixelType::uint8, 1, Device::cpu, nullptr);
  // Bad roots should not wait for the end to be noticed.
  measure_graph(context, analysis.graph, {.roots = roots});
  Job job(workers, cutting, block_for(cutting));

  std::vector<Index> set_counts(job.layout().count());
  Index set = 0;
  bool is_grey = false;
  Shadows shadows(geometry);
  job.run("reading", pack_mask, job.layout().all(), {}, [&](Index block, Packet& answer) {
    set += set_counts[block] = answer.take<Index>();
    is_grey |= answer.take<bool>();
    for (int axis = 0; axis < 3; ++axis)
      shadows.add(job.layout().core(block), axis, answer.take<std::vector<std::uint8_t>>());
  });
  if (is_grey) {
    analysis.warnings.emplace_back(
        "the mask has many grey values, and all but 0 were taken as set; if it is a scan, threshold it "
        "first");
  }

  fill_holes(job, set_counts);
  const Mask solid = geometry.dimension() == 3 ? fill_cavities(job, set_counts) : Mask::patched;
  const Skeleton skeleton = thin(job, solid, set_counts);
  Network network = rough_network(context, geometry, skeleton.voxels, skeleton.radii);
  measure_mask(context, remote_sections(job, solid), std::move(network), shadows.projections(), analysis);
  analysis.graph.image = {.mask_voxels = set};
  add_measures(context, analysis, roots);
  analysis.device = job.device();
  return analysis;
}

}  // namespace tubula::blocks
