#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <utility>

#include "tubula/graph/fit/node_placement.hpp"
#include "tubula/graph/path_loops.hpp"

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

/// What a path's own stretch, outside its junctions, shows.
struct Support {
  float diameters = 0;        ///< The length that is vessel, counted in diameters.
  float clear_diameters = 0;  ///< The part of that which reaches the high threshold.
  float clean_diameters = 0;  ///< The part of that which has no bone near.
  float known_diameters = 0;  ///< The length in a wide lumen that the segmenter confirmed.
  float share = 0;            ///< Of the stretch.

  /// At least 1 for a path that is a vessel by its own sections.
  float score() const {
    return std::max(clear_diameters / kEvidence.clear_diameters,
                    std::min(diameters / kEvidence.faint_diameters, share / kEvidence.faint_share));
  }
};

Support weigh(const Network& network, const Path& path, const Core& core, const VesselLimits& limits) {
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

std::vector<Support> weigh(const Context& context, const Network& network, const VesselLimits& limits) {
  const std::vector<Core> cores = find_cores(context, network);
  std::vector<Support> supports(cores.size());
  for_each_path(context, network,
                [&](Index id) { supports[id] = weigh(network, network.paths[id], cores[id], limits); });
  return supports;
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

/// Takes long stretches without a vessel out of paths. A free end is allowed less than a crossing, where a
/// vessel may have touched bone or another vessel.
bool cut_gaps(Network& network, const VesselLimits& limits) {
  const auto ends = network.ends_at_nodes();
  const float voxel = network.voxel();
  std::vector<bool> marked(network.paths.size());
  std::vector<Path> remains;
  for (std::size_t i = 0; i < marked.size(); ++i) {
    const Path& path = network.paths[i];
    const Gap gap = worst_gap(path, limits);
    if (static_cast<float>(gap.weight) < kEvidence.min_tail_radii) continue;
    const std::array<bool, 2> reaches{gap.begin == 0, gap.end == path.size()};
    float radius = path.median_radius();
    bool is_tail = false;
    for (const int side : {0, 1}) {
      if (!reaches[side]) continue;
      is_tail = is_tail || ends[path.nodes[side]].size() == 1;
      radius = std::max(radius, network.radius_at(ends[path.nodes[side]]));
    }
    // A stub with no vessel in it is left to be weighed against its siblings.
    if (is_tail && reaches[0] && reaches[1]) continue;
    if (static_cast<float>(gap.weight) * voxel <
        (is_tail ? kEvidence.min_tail_radii : kEvidence.min_gap_radii) * (radius + voxel))
      continue;
    marked[i] = true;
    for (const int side : {0, 1}) {
      const int kept = side == 0 ? gap.begin : path.size() - gap.end;
      if (kept < 2) continue;
      Path& part = remains.emplace_back(path);
      part.shorten(1 - side, path.size() - kept);
      part.nodes[1 - side] = network.node_count++;
    }
  }
  network.paths.insert(network.paths.end(), remains.begin(), remains.end());
  marked.resize(network.paths.size());
  return network.remove(marked);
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

/// One per junction at a time: with it gone, its sibling may prove to be the rest of the parent.
bool drop_weakest_twigs(Network& network, const std::vector<Support>& supports, const VesselLimits& limits) {
  const auto ends = network.ends_at_nodes();
  std::vector<bool> marked(network.paths.size());
  for (const Ends at_node : ends) {
    int weakest = -1;
    const auto rank = [&](int path) {
      return std::pair(supports[path].score(), network.paths[path].median_radius());
    };
    for (const auto& [path, side] : at_node) {
      const bool is_twig = at_node.size() > 2 && ends[network.paths[path].nodes[1 - side]].size() == 1 &&
                           !is_cut_off(network, network.paths[path].from(1 - side), limits);
      if (!is_twig || supports[path].score() >= 1 || continues_trunk(network, at_node, {path, side}) ||
          continues_lumen(network, at_node, {path, side}))
        continue;
      if (weakest < 0 || rank(path) < rank(weakest)) weakest = path;
    }
    if (weakest >= 0) marked[weakest] = true;
  }
  return network.remove(marked);
}

/// Opens the small loops that have a side with no vessel in it, at the slenderest such side.
bool drop_shortcuts(Network& network, const std::vector<Support>& supports) {
  const auto ends = network.ends_at_nodes();
  std::vector<Shortcut> shortcuts;
  for (int i = 0; i < std::ssize(supports); ++i) {
    if (supports[i].score() >= 1) continue;
    const Path& path = network.paths[i];
    const float length = path.length();
    const float radius =
        std::max(network.radius_at(ends[path.nodes[0]]), network.radius_at(ends[path.nodes[1]]));
    const float own_radius = path.median_radius();
    shortcuts.push_back({.rank = own_radius / length,
                         .path = i,
                         .longest_detour = 2 * length + kEvidence.detour_radii * radius,
                         .least_radius = kEvidence.detour_radius_ratio * own_radius});
  }
  return open_loops(network, std::move(shortcuts));
}

void drop_faint_components(Network& network, const std::vector<Support>& supports) {
  DisjointSets components = network.pieces();
  std::vector<float> clear(network.node_count);
  std::vector<float> clean(network.node_count);
  for (std::size_t i = 0; i < supports.size(); ++i) {
    const int component = components.find(network.paths[i].nodes[0]);
    clear[component] += supports[i].clear_diameters;
    clean[component] += std::max(supports[i].clean_diameters, supports[i].known_diameters / 2);
  }
  std::vector<bool> marked;
  for (const Path& path : network.paths) {
    // What crosses the whole image cannot show more of itself.
    const bool crosses = crosses_image(network, path) && path.length() > 2 * path.median_radius();
    const int component = components.find(path.nodes[0]);
    marked.push_back(clean[component] <
                     std::max(crosses ? kEvidence.crossing_diameters : kEvidence.component_diameters,
                              kEvidence.component_clean_share * clear[component]));
  }
  network.remove(marked);
}

}  // namespace

void drop_unsupported(const Context& context, Network& network, const VesselLimits& limits) {
  for (;;) {
    const std::vector<Support> supports = weigh(context, network, limits);
    if (!drop_weakest_twigs(network, supports, limits) && !drop_shortcuts(network, supports) &&
        !cut_gaps(network, limits)) {
      return drop_faint_components(network, supports);
    }
  }
}

}  // namespace tubula
