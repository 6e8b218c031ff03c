// From a mask to its graph. Whatever reads voxels runs on the blocks. The thinned voxels are few, and come
// together here, so linking, pruning and fitting see one network, with no seams to mend.

#include <algorithm>
#include <map>
#include <utility>

#include "tubula/cluster/masks.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/message.hpp"
#include "tubula/graph/link/labels.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/masks/census.hpp"
#include "tubula/pipeline/masks/label_rule.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula::cluster {
namespace {

/// Enough for a block's labels and distances, and for the lists of a window of which a third is set.
constexpr std::size_t kGraphBytesPerVoxel = 48;

Index3 block_for(const Cutting& cutting) {
  const std::vector<Index3> sizes = block_sizes(cutting.geometry, {});
  return *std::find_if(sizes.begin(), sizes.end() - 1, [&](const Index3& size) {
    return Geometry{size}.voxel_count() * kGraphBytesPerVoxel <= cutting.memory;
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

void put_rule(const LabelRule& rule, Packet& packet) {
  packet.put(rule.picked, rule.background, rule.rounds);
}

LabelRule take_rule(Packet& packet) {
  LabelRule rule;
  packet.take(rule.picked, rule.background, rule.rounds);
  return rule;
}

/// What is known once every block is packed.
struct Packed {
  std::vector<Index> set_counts;
  Shadows shadows;
  Census census;
  Voids voids;
};

Packed pack_blocks(Job& job, const LabelRule& rule) {
  const TileLayout& layout = job.layout();
  Packed packed{std::vector<Index>(layout.count()), Shadows(job.geometry())};
  const auto receive = [&](Index block, Packet& answer) {
    Census census;
    answer.take(packed.set_counts[block], census.zeros, census.tallies);
    packed.census.add(census);
    packed.voids.add(answer.take<Voids>());
    for (int axis = 0; axis < 3; ++axis)
      packed.shadows.add(layout.core(block), axis, answer.take<std::vector<std::uint8_t>>());
  };
  job.run(
      "reading", pack_mask, job.blocks(), [&](Index, Packet& arguments) { put_rule(rule, arguments); },
      receive);
  return packed;
}

/// Packs the blocks by the likeliest rule, and again if the census calls for another.
std::pair<Packed, LabelMeaning> interpret_blocks(Job& job, const Labelling& labelling) {
  LabelRule likeliest{labelling.labels};
  std::ranges::sort(likeliest.picked);
  Packed packed = pack_blocks(job, likeliest);
  const std::optional<LabelMeaning> meaning = meaning_of_labels(packed.census, labelling);
  if (!meaning) {
    throw input_error(
        "the mask has many grey values, from {:.5g} to {:.5g}, and a cluster takes only labels; give a "
        "threshold, such as 0.5 for probabilities",
        packed.census.lowest(), packed.census.highest());
  }
  if (!meaning->ambiguity.empty()) throw Error(ErrorKind::input, meaning->ambiguity);
  if (!labelling.labels.empty()) return {std::move(packed), *meaning};
  if (!meaning->rule.is_plain()) packed = pack_blocks(job, meaning->rule);
  if (looks_inverted(packed.voids, job.geometry()))
    throw Error(ErrorKind::input, inversion_message(packed.census));
  return {std::move(packed), *meaning};
}

std::vector<std::optional<Index>> remote_labels(Job& job, const LabelRule& rule,
                                                const std::vector<Index>& offsets) {
  const TileLayout& layout = job.layout();
  // For each block, places in `offsets`, and the same voxels as offsets into the block.
  std::map<Index, std::pair<std::vector<std::size_t>, std::vector<Index>>> asked;
  std::vector<Index> blocks;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const Index3 voxel = Grid<void*>{nullptr, layout.size}.voxel(offsets[i]);
    const Index block = layout.tile_at(voxel);
    if (!asked.contains(block)) blocks.push_back(block);
    const Index3 inside = voxel - layout.core(block).begin;
    const Index3 size = layout.core(block).size();
    asked[block].first.push_back(i);
    asked[block].second.push_back((inside.z * size.y + inside.y) * size.x + inside.x);
  }
  std::vector<std::optional<Index>> labels(offsets.size());
  job.run(
      "labelling", read_labels, blocks,
      [&](Index block, Packet& arguments) { put_rule(rule, arguments.put(asked.at(block).second)); },
      [&](Index block, Packet& answer) {
        const auto found = answer.take<std::vector<std::optional<Index>>>();
        for (std::size_t i = 0; i < found.size(); ++i) labels[asked.at(block).first.at(i)] = found[i];
      });
  return labels;
}

}  // namespace

void pack_mask(Task& task) {
  const Image given = task.read(kInput, task.core());
  const Census census = take_census(task.host, given);
  const Image mask = apply(task.host, take_rule(task.arguments), given);
  const Image on_device = to_device(task.context, mask);
  task.answer.put(write_mask(task, Mask::given, on_device), census.zeros, census.tallies,
                  find_voids(mask, task.core().begin, task.geometry.size));
  for (const Projection& projection : project(task.context, on_device).along)
    task.answer.put(std::vector<std::uint8_t>(projection.values.begin(), projection.values.end()));
}

void read_labels(Task& task) {
  const auto offsets = task.arguments.take<std::vector<Index>>();
  task.answer.put(labels_at(take_rule(task.arguments), task.read(kInput, task.core()), offsets));
}

Analysis analyze_mask(const Context& context, Workers& workers, const Cutting& cutting,
                      const std::vector<Vec3>& roots, const Labelling& labelling) {
  check(cutting);
  Analysis analysis;
  const Geometry& geometry = cutting.geometry;
  analysis.mask = Image(geometry, PixelType::uint8, 1, Device::cpu, nullptr);
  // Bad roots should not wait for the end to be noticed.
  measure_graph(context, analysis.graph, {.roots = roots});
  Job job(workers, cutting, block_for(cutting));

  auto interpreted = interpret_blocks(job, labelling);
  Packed& packed = interpreted.first;
  const LabelMeaning& meaning = interpreted.second;
  if (!meaning.remark.empty()) analysis.warnings.push_back(meaning.remark);

  fill_holes(job, packed.set_counts);
  const Mask solid = geometry.dimension() == 3 ? fill_cavities(job, packed.set_counts) : Mask::patched;
  const Skeleton skeleton = thin(job, solid, packed.set_counts);
  Network network = rough_network(context, geometry, skeleton.voxels, skeleton.radii);
  measure_mask(context, remote_sections(job, solid), std::move(network), packed.shadows.projections(),
               analysis);
  if (meaning.labels.size() > 1) {
    label_branches(analysis.graph, geometry, [&](const std::vector<Index>& offsets) {
      return remote_labels(job, meaning.rule, offsets);
    });
  } else if (!meaning.labels.empty()) {
    for (Branch& branch : analysis.graph.branches) branch.label = meaning.labels.front();
  }
  name_branches(analysis.graph, labelling.names, analysis.warnings);

  analysis.graph.image = {.mask_voxels = meaning.set_voxels};
  add_measures(context, analysis, roots);
  analysis.device = job.device();
  return analysis;
}

}  // namespace tubula::cluster
