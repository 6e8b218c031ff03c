#include "tubula/pipeline/surfaces.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/filters/binary/holes.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/graph/measure/hierarchy.hpp"
#include "tubula/pipeline/flow/shapes.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/pipeline/results/results.hpp"
#include "tubula/render/surface.hpp"

namespace tubula {
namespace {

/// Around a label, so that its sections see background.
constexpr Index kLabelMargin = 8;

/// Where each label of a host image lies, with a margin.
std::map<Index, VoxelBox> boxes_of_labels(const Image& image, const LabelRule& rule) {
  std::map<Index, VoxelBox> boxes;
  const Index3 size = image.geometry().size;
  visit_pixel_type(image.type(), [&]<class T>(T) {
    for (Index row = 0; row < size.y * size.z; ++row) {
      const T* values = image.data<T>() + row * size.x;
      for (Index x = 0, end = 0; x < size.x; x = end) {
        for (end = x + 1; end < size.x && values[end] == values[x];) ++end;
        const std::optional<Index> label = rule.label_of(static_cast<double>(values[x]));
        if (!label) continue;
        const VoxelBox run{{x, row % size.y, row / size.y}, {end, row % size.y + 1, row / size.y + 1}};
        boxes.try_emplace(*label, run).first->second.take_in(run);
      }
    }
  });
  for (auto& [label, box] : boxes) {
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = std::max<Index>(box.begin[axis] - kLabelMargin, 0);
      box.end[axis] = std::min(box.end[axis] + kLabelMargin, size[axis]);
    }
  }
  return boxes;
}

/// `lumen` is as in a `GivenMask`.
Mesh surface_of_lumen(const Context& context, const Image& lumen, bool is_soft,
                      const SurfaceOptions& options) {
  if (!options.subvoxel && options.scan.empty())
    return mesh_mask(context, is_soft ? inside_wall(context, lumen) : lumen);
  require_volume(lumen.geometry().dimension());
  require_remeshing();
  const Context host = host_context(context);
  const Context cpu = context.device() == Device::cpu ? context : Context({.threads = context.threads()});
  const Image shares = is_soft ? lumen : to_mask(cpu, to_host(context, lumen));
  const Analysis analysis = mask_to_graph(cpu, shares);
  VesselShape shape = shape_of(host, analysis, analysis.graph,
                               options.scan.empty() ? Image() : to_host(context, options.scan));
  if (is_soft && options.scan.empty()) shape.occupancy = occupancy_of(shares);
  shape.keeps_loose_pieces = true;
  return vessel_surface(host, shape).mesh;
}

/// A branch that leaves a vessel of another label starts at that one's wall, and not on its axis.
Graph parted_at_walls(const Graph& graph) {
  const Meetings meetings = meetings_at_nodes(graph);
  Graph parted = graph;
  for (int arm = 0; arm < 2 * std::ssize(graph.branches); ++arm) {
    const std::span<const int> here = meetings.at(meetings.place_of(arm));
    Branch& branch = parted.branches[arm / 2];
    double wall = 0;
    int alike = 0;
    for (const int other : here) {
      const Branch& parent = graph.branches[other / 2];
      if (parent.label == branch.label) {
        ++alike;
      } else {
        wall = std::max(wall, other % 2 == 0 ? parent.radii.front() : parent.radii.back());
      }
    }
    if (here.size() < 3 || alike > 1) continue;
    const Vec3 start = point_along(parted, arm, std::min(wall, branch.length() / 3));
    const auto cut = static_cast<int>(std::ranges::find(branch.points, start) - branch.points.begin());
    const int last = static_cast<int>(branch.points.size()) - 1;
    if (cut == 0 || cut == last) continue;
    const Index node = std::ssize(parted.nodes);
    parted.nodes.push_back({NodeKind::end, start});
    branch = arm % 2 == 0 ? part_of(branch, cut, last, {node, branch.nodes[1]})
                          : part_of(branch, 0, cut, {branch.nodes[0], node});
  }
  return parted;
}

std::string name_among(const LabelNames& names, Index label) {
  return names.contains(label) ? names.at(label) : "";
}

}  // namespace

Graph with_only(const Graph& graph, const std::vector<Index>& branch_ids) {
  Graph part{.dimension = graph.dimension, .units = graph.units, .nodes = graph.nodes, .image = graph.image};
  for (const Index id : branch_ids) part.branches.push_back(graph.branches[id]);
  if (graph.sacs.empty() || branch_ids.empty()) return part;
  const std::vector<TubeSegment> segments = segments_of(part);
  const SegmentIndex index(segments);
  std::ranges::copy_if(graph.sacs, std::back_inserter(part.sacs), [&](const Sac& sac) {
    const SegmentIndex::Nearest parent = index.nearest(sac.base);
    return parent.distance <= parent.radius;
  });
  return part;
}

Index loops_in(const Graph& tree) {
  return std::ssize(tree.branches) + 1 -
         std::ranges::count_if(tree.degrees(), [](int degree) { return degree > 0; });
}

VesselShape shape_of(const Context& host, const Analysis& analysis, Graph part, const Image& scan) {
  if (!scan.empty() && analysis.mask.empty())
    throw input_error("<scan> needs the result's mask, which is not there; give the whole result folder");
  if (analysis.mask.empty()) return {std::move(part)};
  const bool is_whole = part.branches.size() == analysis.graph.branches.size();
  // The sections were measured without pinholes too.
  const Image mask =
      fill_holes(host, is_whole ? analysis.mask : edited_mask(host, analysis.mask, analysis.graph, part));
  Occupancy occupancy =
      scan.empty() ? occupancy_of(mask) : occupancy_from_scan(host, mask, part, scan, analysis.blur);
  return {std::move(part), std::move(occupancy)};
}

void require_volume(int dimension) {
  if (dimension != 3)
    throw input_error("vessels in a 2D image have no surface to place below the voxel; give a volume");
}

Surfaces surfaces_of(const Context& context, const Image& mask, const SurfaceOptions& options) {
  const Context host({.threads = context.threads()});
  const bool is_on_host = mask.device() == Device::cpu;
  const GivenMask given =
      interpret_mask(is_on_host ? host : context, mask, MaskRole::shape, options.labelling);
  Surfaces surfaces{.warnings = given.warnings};
  const auto add = [&](std::optional<Index> label, const Image& lumen) {
    surfaces.parts.push_back({label, label ? name_among(given.names, *label) : "",
                              surface_of_lumen(context, lumen, given.is_soft, options)});
  };
  const GivenMask::Layer& first = given.layers[0];
  if (!options.each_label) {
    add(std::nullopt, given.layers.size() > 1 ? given.set_voxels(host) : first.lumen);
  } else if (given.labels.size() <= given.layers.size()) {
    for (std::size_t i = 0; i < given.layers.size(); ++i)
      add(given.labels.empty() ? 1 : given.labels[i], given.layers[i].lumen);
  } else {
    for (const auto& [label, box] : boxes_of_labels(first.values, given.rule)) {
      LabelRule rule = given.rule;
      rule.picked = {label};
      add(label, apply(host, rule, crop(first.values, box.begin, box.end)));
    }
  }
  return surfaces;
}

Surfaces surfaces_of(const Context& context, const Analysis& analysis, const SurfaceOptions& options) {
  const Graph& graph = analysis.graph;
  check_consistent(graph);
  require_volume(graph.dimension);
  const std::vector<Index>& picked = options.labelling.labels;
  for (const Index label : picked) {
    if (std::ranges::count(graph.branches, std::optional(label), &Branch::label) == 0)
      throw input_error("no branch of the result has <label> {}", label);
  }
  std::map<std::optional<Index>, std::vector<Index>> groups;
  if (!options.each_label) groups[std::nullopt];
  for (Index id = 0; id < std::ssize(graph.branches); ++id) {
    const std::optional<Index> label = graph.branches[id].label;
    if (!picked.empty() && std::ranges::count(picked, label) == 0) continue;
    groups[options.each_label ? std::optional(label.value_or(1)) : std::nullopt].push_back(id);
  }
  const Context host = host_context(context);
  const Image scan = options.scan.empty() ? Image() : to_host(context, options.scan);
  Surfaces surfaces;
  if (analysis.mask.empty()) surfaces.warnings.emplace_back(kWithoutMask);
  const Graph parted = options.each_label ? parted_at_walls(graph) : graph;
  for (const auto& [label, ids] : groups) {
    Surfaces::Part& part = surfaces.parts.emplace_back(Surfaces::Part{label, "", {.units = graph.units}});
    if (ids.empty()) continue;
    if (label) part.name = graph.branches[ids[0]].name;
    part.mesh = vessel_surface(host, shape_of(host, analysis, with_only(parted, ids), scan)).mesh;
  }
  return surfaces;
}

}  // namespace tubula
