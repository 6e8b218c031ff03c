#include "tubula/graph/prune/prune.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/prune/pruner.hpp"

namespace tubula {
namespace {

constexpr struct WallTwigParameters {
  float min_flatness = 1.5F;    ///< A rounder lumen thins to a single line.
  float width_margin = 1.15F;   ///< Of a flat lumen's half-width, for its rough edge.
  float min_even_share = 0.7F;  ///< The crotch of a fork is flat too, but widens more.
  float max_sac_radii = 3.2F;   ///< A longer blind end is a branch.
  float max_flat_radii = 8;     ///< Of the junction: across a flat lumen, and at a slant.
  float max_rough_radii = 6;    ///< A rough wall leaves no longer twig.
} kTwig;

/// A flat section near a junction, as if it went on straight.
struct Trunk {
  int path;
  Vec3f centre;
  Vec3f axis;
  float half_width;

  bool holds(const Vec3f& place) const {
    return norm(cross(place - centre, axis)) < kTwig.width_margin * half_width;
  }
};

std::optional<Trunk> trunk_at(const Network& network, Ends ends, float radius) {
  std::optional<Trunk> widest;
  for (const auto& [id, side] : ends) {
    const Path& path = network.paths[id];
    const int reach = std::min(static_cast<int>(8 * radius / network.voxel()), path.size());
    const Section* first = nullptr;
    const Section* last = nullptr;
    std::vector<float> widths;
    for (int k = 0; k < reach; ++k) {
      const Sample& sample = path.from(side, k);
      if (!sample.trusted || sample.section.flatness < kTwig.min_flatness) continue;
      last = &sample.section;
      if (first == nullptr) first = last;
      widths.push_back(last->longest_ray);
    }
    if (first == nullptr || 3 * std::ssize(widths) < reach) continue;
    const float half_width = quantile(widths, 0.7);

    if (quantile(std::move(widths), 0.25) < kTwig.min_even_share * half_width) continue;
    if (distance(first->centre, last->centre) > half_width / 2 &&
        (!widest || half_width > widest->half_width))
      widest = {id, first->centre, normalized(first->centre - last->centre), half_width};
  }
  return widest;
}

bool has_flat_sections(const Path& path) {
  return 3 * std::ranges::count_if(path.samples,
                                   [](const Sample& sample) { return sample.section.flatness > 2; }) >
         path.size();
}

/// Blind, at most twice as long as it is wide, and wider than its neck.
bool is_sac(const Network& network, Ends junction, const PathEnd& end) {
  const Path& path = network.paths[end.path];
  const float voxel = network.voxel();
  if (path.size() > 64) return false;
  float neck = INFINITY;
  float bulge = 0;
  float widest = 0;
  for (int k = 0; k < path.size(); ++k) {
    const float radius = path.from(end.side, k).lumen.radius;
    neck = std::min(neck, radius);
    bulge = std::max(bulge, radius - neck);
    if (2 * k >= path.size()) widest = std::max(widest, radius);
  }
  if (bulge <= 0.1F * widest + voxel / 2 || widest <= 2 * voxel) return false;
  float parent = 0;
  for (const PathEnd& other : junction) {
    if (other.path != end.path) parent = std::max(parent, network.paths[other.path].median_radius());
  }
  return path.length() < parent + kTwig.max_sac_radii * widest && !way_out(network, path, 1 - end.side);
}

bool is_wall_twig(const Network& network, const PathEnd& end, float radius,
                  const std::optional<Trunk>& trunk) {
  const float voxel = network.voxel();
  const Path& path = network.paths[end.path];
  const float length = path.length();
  if (length > kTwig.max_flat_radii * radius) return false;
  const auto is_own = [&](const Sample& sample) {
    const Section& section = sample.section;
    return sample.trusted &&
           distance(section.centre, sample.position) < 0.4F * section.least_width + voxel / 2 &&
           distance(section.centre, path.from(end.side).position) > std::max(radius, section.longest_ray);
  };
  float own = 0;
  float unlike_trunk = 0;
  for (const Sample& sample : path.samples) {
    if (!is_own(sample)) continue;
    own += voxel;
    const bool is_narrower = trunk && sample.section.longest_ray < kTwig.min_even_share * trunk->half_width;
    unlike_trunk += sample.section.is_round() || is_narrower ? voxel : 0;
  }
  // The sections of a twig in a flat lumen's end are those of that end.
  if (trunk && trunk->path != end.path && length < 2.5F * trunk->half_width && unlike_trunk < radius / 2 &&
      trunk->holds(path.from(1 - end.side).position))
    return true;
  return own < radius / 3 && own < 2 * path.median_radius() &&
         !(length > radius && way_out(network, path, 1 - end.side));
}

}  // namespace

bool drop_twigs(const Context& context, Network& network, float length) {
  const auto ends = network.ends_at_nodes();
  const auto span = [&](int path) {
    return distance(network.paths[path].from(0).position, network.paths[path].from(1).position);
  };
  std::vector<bool> marked(network.paths.size());
  for (const Ends at_node : ends) {
    if (at_node.size() < 3) continue;
    const float least = network.radius_at(at_node) + length;
    int others = 0;
    int longest = -1;
    for (const auto& [path, side] : at_node) {
      if (ends[network.paths[path].nodes[1 - side]].size() != 1 || span(path) >= least) {
        ++others;
        continue;
      }
      marked[path] = true;
      if (longest < 0 || span(path) > span(longest)) longest = path;
    }
    if (others < 2) marked[longest] = false;
  }
  return network.remove(context, marked);
}

void drop_unmeasured_twigs(const Context& context, Network& network) {
  const NodeEnds ends = network.ends_at_nodes();
  std::vector<bool> marked(network.paths.size());
  for (const Ends at_node : ends) {
    if (at_node.size() < 3) continue;
    const float radius = network.radius_at(at_node);
    int wide_others = 0;
    int longest = -1;
    for (const PathEnd& end : at_node) {
      const Path& path = network.paths[end.path];
      const auto is_own = [&](const Sample& sample) {
        return sample.trusted &&
               distance(sample.position, path.from(end.side).position) > radius + sample.section.radius;
      };
      if (ends[path.nodes[1 - end.side]].size() != 1 || path.length() > kTwig.max_rough_radii * radius ||
          5 * std::ranges::count_if(path.samples, is_own) >= path.size()) {
        wide_others += path.median_radius() > radius / 2 ? 1 : 0;
        continue;
      }
      marked[end.path] = true;
      if (longest < 0 || path.size() > network.paths[longest].size()) longest = end.path;
    }
    // It is the rest of the wide vessel.
    if (longest >= 0 && wide_others < 2) marked[longest] = false;
  }
  network.remove(context, marked);
}

/// A hole through the thin edge of a flat lumen makes a loop within it.
bool Pruner::open_loops_in_walls() {
  return open_loops(changes_.wall_loops, [&](const NodeEnds& ends, int id) -> std::optional<Shortcut> {
    const Path& path = network_.paths[id];
    if (ends[path.nodes[0]].size() < 3 || ends[path.nodes[1]].size() < 3) return std::nullopt;
    for (const int node : path.nodes) {
      const float radius = network_.radius_at(ends[node]);
      const std::optional<Trunk> trunk =
          radius < 3 * network_.voxel() ? std::nullopt : trunk_at(network_, ends[node], radius);
      if (trunk && trunk->path != id && path.length() <= 4 * trunk->half_width &&
          std::ranges::all_of(path.samples,
                              [&](const Sample& sample) { return trunk->holds(sample.position); }))
        return Shortcut{path.median_radius(), id, path.length() + 2 * trunk->half_width};
    }
    return std::nullopt;
  });
}

bool Pruner::drop_wall_twigs(const SectionImage& image) {
  const auto pick = [&](const NodeEnds& ends, Ends at_node, std::vector<int>& dropped) {
    const float radius = network_.radius_at(at_node);
    const auto is_free = [&](const PathEnd& end) {
      return ends[network_.paths[end.path].nodes[1 - end.side]].size() == 1;
    };
    if (radius < 1.5F * network_.voxel() || std::ranges::none_of(at_node, is_free)) return;
    const std::optional<Trunk> trunk = trunk_at(network_, at_node, radius);
    // In a scan, bone or a neighbour may also hide a branch's sections.
    const auto is_flat = [&](const PathEnd& end) { return has_flat_sections(network_.paths[end.path]); };
    const bool shows_wall = image.is_mask || trunk || std::ranges::count_if(at_node, is_flat) > 1;
    std::vector<PathEnd> twigs;
    std::vector<PathEnd> others;
    for (const PathEnd& end : at_node) {
      const bool is_twig = is_free(end) && (is_sac(network_, at_node, end) ||
                                            (shows_wall && is_wall_twig(network_, end, radius, trunk)));
      (is_twig ? twigs : others).push_back(end);
    }
    if (twigs.empty()) return;
    for (const PathEnd& twig : twigs) dropped.push_back(twig.path);

    const auto width = [&](const PathEnd& end) { return network_.paths[end.path].median_radius(); };
    if (std::ranges::count_if(others, [&](const PathEnd& end) { return width(end) > radius / 2; }) > 1)
      return;
    // The straightest is the rest of the vessel.
    const PathEnd main = std::ranges::max(others.empty() ? twigs : others, {}, width);
    const auto way = [&](const PathEnd& end) {
      return leaving_direction(network_.paths[end.path], end.side, 3 * radius);
    };
    const PathEnd rest =
        std::ranges::min(twigs, {}, [&](const PathEnd& end) { return dot(way(end), way(main)); });
    std::erase(dropped, main.path);
    if (others.size() < 2 || (width(rest) > radius / 2 && dot(way(rest), way(main)) < -0.5F))
      std::erase(dropped, rest.path);
  };
  return drop_at_junctions(changes_.wall_twigs, pick) || open_loops_in_walls();
}

}  // namespace tubula
