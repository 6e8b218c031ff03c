#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <utility>

#include "tubula/graph/fit/node_placement.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/pruner.hpp"

namespace tubula {
namespace {

constexpr struct EvidenceParameters {
  float clear_diameters = 0.4F;         ///< A branch needs this length above the high threshold,
  float faint_diameters = 1.5F;         ///< or this length above the low one
  float faint_share = 0.5F;             ///< over this share of itself.
  float min_section_weight = 0.3F;      ///< A section that is not round still counts for this.
  int vessel_weight = -3;               ///< In a gap, against 1 for a sample that shows nothing.
  int bone_weight = 6;                  ///< Running through bone is stronger evidence.
  float min_tail_radii = 3;             ///< Of a gap that is cut off a free end,
  float min_gap_radii = 8;              ///< and out of a path, which may have touched bone.
  float detour_radii = 8;               ///< A loop within this is two walls touching,
  float detour_radius_ratio = 0.7F;     ///< if the other side is about as wide.
  float component_diameters = 1.2F;     ///< A piece needs this length that is clear and far from bone,
  float crossing_diameters = 0.45F;     ///< or this if it crosses the whole image,
  float component_clean_share = 0.25F;  ///< and this share of its clear length.
} kEvidence;

/// Clear vessels may be oval or dented. Faint ones must be round to be told from the texture of tissue.
bool shows_vessel(const Sample& sample, const VesselLimits& limits) {
  const Section& section = sample.section;
  if (!sample.locates_axis() || !limits.admit(section)) return false;
  return limits.is_clear(section) || section.is_round();
}

Support weigh_path(const Network& network, const Path& path, const Core& core, const VesselLimits& limits) {
  const float voxel = network.voxel();
  Support support;
  for (const Sample& sample : path.samples) {
    // Inside its junctions too: the skeleton of a flat or rough lumen has little else.
    if (sample.depth > limits.undimmed_radius()) support.known_diameters += voxel / (2 * sample.depth);
  }
  for (int k = core.skipped[0]; k < path.size() - core.skipped[1]; ++k) {
    const Sample& sample = path.samples[k];
    if (!shows_vessel(sample, limits)) {
      if (!sample.is_known_lumen()) continue;
      support.diameters += voxel / (2 * sample.lumen.radius);
      support.share += 1 / static_cast<float>(core.size(path));
      continue;
    }
    const float diameters = std::max(sample.section.evidence(network.blur), kEvidence.min_section_weight) *
                            voxel / (2 * sample.section.radius);
    support.diameters += diameters;
    if (limits.is_clear(sample.section)) {
      support.clear_diameters += diameters;
      if (limits.is_clean(sample.section)) support.clean_diameters += diameters;
    }
    support.share += 1 / static_cast<float>(core.size(path));
  }
  return support;
}

/// The run of samples in which those that show no vessel outweigh the others by most.
struct Gap {
  int begin = 0;
  int end = 0;
  int weight = 0;
};

Gap worst_gap(const Path& path, const VesselLimits& limits) {
  Gap worst;
  for (Gap gap; gap.end < path.size();) {
    const Sample& sample = path.samples[gap.end++];

    gap.weight += sample.is_known_lumen() || shows_vessel(sample, limits) ? kEvidence.vessel_weight
                  : limits.is_too_bright(sample.section)                  ? kEvidence.bone_weight
                                                                          : 1;
    if (gap.weight <= 0) gap = {gap.end, gap.end, 0};
    if (gap.weight > worst.weight) worst = gap;
  }
  return worst;
}

/// The gap that is long enough to be taken out of a path. A free end is allowed less than a crossing, where a
/// vessel may have touched bone or another vessel.
std::optional<Gap> gap_to_cut(const Network& network, const NodeEnds& ends, const Path& path,
                              const VesselLimits& limits) {
  const Gap gap = worst_gap(path, limits);
  if (static_cast<float>(gap.weight) < kEvidence.min_tail_radii) return std::nullopt;
  const std::array<bool, 2> reaches{gap.begin == 0, gap.end == path.size()};
  float radius = path.median_radius();
  bool is_tail = false;
  for (const int side : {0, 1}) {
    if (!reaches[side]) continue;
    is_tail = is_tail || ends[path.nodes[side]].size() == 1;
    radius = std::max(radius, network.radius_at(ends[path.nodes[side]]));
  }
  // A stub with no vessel in it is left to be weighed against its siblings.
  if (is_tail && reaches[0] && reaches[1]) return std::nullopt;
  const float voxel = network.voxel();
  const float least = (is_tail ? kEvidence.min_tail_radii : kEvidence.min_gap_radii) * (radius + voxel);
  return static_cast<float>(gap.weight) * voxel < least ? std::nullopt : std::optional(gap);
}

/// A bright twig that runs out of the image shows too little of itself to be judged by its shape.
bool is_cut_off(const Network& network, const Sample& tip, const VesselLimits& limits) {
  const Geometry& geometry = network.geometry;
  if (!tip.is_known_lumen() && (!limits.is_clear(tip.section) || limits.is_bone(tip.section))) return false;
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    const auto far_side =
        static_cast<float>(static_cast<double>(geometry.size[axis] - 1) * geometry.spacing[axis]);
    if (std::min(tip.position[axis], far_side - tip.position[axis]) < edge_reach(network, tip)) return true;
  }
  return false;
}

/// Whether a twig is the rest of a known lumen: nearly all of it is about as wide as its junction, and it is
/// long or the only way on. A chamber has short ones in every direction.
bool continues_lumen(const Network& network, Ends junction, const PathEnd& twig) {
  const float depth = network.paths[twig.path].from(twig.side).depth;
  const auto is_wide = [&](const PathEnd& end) {
    const Path& path = network.paths[end.path];
    const auto count =
        std::ranges::count_if(path.samples, [&](const Sample& sample) { return sample.depth > depth / 2; });
    return 3 * count > 2 * Index{path.size()};
  };
  return depth > 0 && is_wide(twig) &&
         (network.paths[twig.path].length() > 3 * depth || std::ranges::count_if(junction, is_wide) <= 2);
}

}  // namespace

float Support::score() const {
  return std::max(clear_diameters / kEvidence.clear_diameters,
                  std::min(diameters / kEvidence.faint_diameters, share / kEvidence.faint_share));
}

void Pruner::weigh(const VesselLimits& limits) {
  const std::vector<int> changed = changes_.supports.paths(network_);
  const std::vector<Core> cores = find_cores(context_, network_, ends_at_nodes(), changed);
  supports_.resize(network_.last_stamp + 1 - first_stamp_);
  for_each_of(context_, changed, [&](int id) {
    const Path& path = network_.paths[id];
    supports_[path.stamp - first_stamp_] = weigh_path(network_, path, cores[id], limits);
  });
}

bool Pruner::cut_gaps(const VesselLimits& limits) {
  const std::vector<int> changed = changes_.gaps.paths(network_);
  const NodeEnds& ends = ends_at_nodes();
  std::vector<Path>& paths = network_.paths;
  std::vector<std::optional<Gap>> gaps(paths.size());
  for_each_of(context_, changed, [&](int id) { gaps[id] = gap_to_cut(network_, ends, paths[id], limits); });
  std::vector<bool> marked(paths.size());
  for (const int id : changed) {
    if (!gaps[id]) continue;
    marked[id] = true;
    for (const int side : {0, 1}) {
      const int kept = side == 0 ? gaps[id]->begin : paths[id].size() - gaps[id]->end;
      if (kept < 2) continue;
      Path part = paths[id];
      part.shorten(1 - side, part.size() - kept);
      part.nodes[1 - side] = network_.node_count++;
      paths.push_back(std::move(part));
    }
  }
  marked.resize(paths.size());
  return network_.remove(context_, marked);
}

/// One per junction at a time: with it gone, its sibling may prove to be the rest of the parent.
bool Pruner::drop_weakest_twigs(const VesselLimits& limits) {
  const auto rank = [&](int path) {
    return std::pair(support_of(path).score(), network_.paths[path].median_radius());
  };
  return drop_at_junctions(changes_.weak_twigs,
                           [&](const NodeEnds& ends, Ends at_node, std::vector<int>& dropped) {
                             int weakest = -1;
                             for (const auto& [path, side] : at_node) {
                               const Path& twig = network_.paths[path];
                               if (ends[twig.nodes[1 - side]].size() != 1 || support_of(path).score() >= 1 ||
                                   is_cut_off(network_, twig.from(1 - side), limits) ||
                                   continues_trunk(network_, at_node, {path, side}) ||
                                   continues_lumen(network_, at_node, {path, side}))
                                 continue;
                               if (weakest < 0 || rank(path) < rank(weakest)) weakest = path;
                             }
                             if (weakest >= 0) dropped.push_back(weakest);
                           });
}

/// Opens the small loops that have a side with no vessel in it, at the slenderest such side.
bool Pruner::drop_shortcuts() {
  return open_loops(changes_.shortcuts, [&](const NodeEnds& ends, int id) -> std::optional<Shortcut> {
    if (support_of(id).score() >= 1) return std::nullopt;
    const Path& path = network_.paths[id];
    const float length = path.length();
    const float radius =
        std::max(network_.radius_at(ends[path.nodes[0]]), network_.radius_at(ends[path.nodes[1]]));
    const float own_radius = path.median_radius();
    return Shortcut{.rank = own_radius / length,
                    .path = id,
                    .longest_detour = 2 * length + kEvidence.detour_radii * radius,
                    .least_radius = kEvidence.detour_radius_ratio * own_radius};
  });
}

void Pruner::drop_faint_components() {
  DisjointSets components = network_.pieces();
  std::vector<float> clear(network_.node_count);
  std::vector<float> clean(network_.node_count);
  for (int id = 0; id < std::ssize(network_.paths); ++id) {
    const int component = components.find(network_.paths[id].nodes[0]);
    const Support& support = support_of(id);
    clear[component] += support.clear_diameters;
    clean[component] += std::max(support.clean_diameters, support.known_diameters / 2);
  }
  std::vector<bool> marked;
  for (const Path& path : network_.paths) {
    const int component = components.find(path.nodes[0]);
    const auto has_less_than = [&](float diameters) {
      return clean[component] < std::max(diameters, kEvidence.component_clean_share * clear[component]);
    };
    // What crosses the whole image cannot show more of itself.
    marked.push_back(has_less_than(kEvidence.component_diameters) &&
                     (has_less_than(kEvidence.crossing_diameters) || !crosses_image(network_, path) ||
                      path.length() <= 2 * path.median_radius()));
  }
  network_.remove(context_, marked);
}

void Pruner::drop_unsupported(const VesselLimits& limits) {
  do {
    weigh(limits);
  } while (drop_weakest_twigs(limits) || drop_shortcuts() || cut_gaps(limits));
  drop_faint_components();
}

}  // namespace tubula
