#include "tubula/pipeline/anatomy/trees.hpp"

#include <algorithm>

#include <iterator>
#include "tubula/anatomy/liver/liver.hpp"
#include "tubula/anatomy/trees/trees.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/pipeline/prepare/scan.hpp"

namespace tubula {
namespace {

double bridgeable_gap(const Graph& graph) {
  constexpr double kDiameters = 4;
  if (graph.anatomy == Anatomy::liver) return kLiverGap;
  std::vector<float> diameters;
  diameters.reserve(graph.branches.size());
  for (const Branch& branch : graph.branches) diameters.push_back(static_cast<float>(branch.mean_diameter()));
  return kDiameters * quantile(diameters, 0.5);
}

}  // namespace

std::vector<float> brightness_of(const Context& context, const Image& floats, const Graph& graph) {
  const Geometry& grid = floats.geometry();
  std::vector<Index> offsets;
  for (const Branch& branch : graph.branches) {
    for (const Vec3& point : branch.points)
      offsets.push_back(nearest_voxel(grid, sampler_position(grid, point)));
  }
  if (offsets.empty()) return {};
  const std::vector<float> values = gather(context, floats, Buffer<Index>(context, offsets));
  std::vector<float> medians;
  auto first = values.begin();
  for (const Branch& branch : graph.branches) {
    medians.push_back(quantile({first, first + std::ssize(branch.points)}, 0.5));
    first += std::ssize(branch.points);
  }
  return medians;
}

void name_trees(const Context& context, const Image& scan, const std::vector<Vec3>& roots,
                const std::vector<std::string>& names, Analysis& analysis) {
  if (!names.empty() && names.size() != roots.size())
    throw usage_error("there are {} <roots> and {} names for them; give one name for each", roots.size(),
                      names.size());
  Graph& graph = analysis.graph;
  TreeEvidence evidence;
  std::vector<std::string> trees;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    if (std::ranges::count(trees, names[i]) == 0) trees.push_back(names[i]);
    evidence.roots.push_back({roots[i], std::ranges::find(trees, names[i]) - trees.begin() + 1});
  }
  if (trees.empty()) return;
  if (trees.size() > UINT8_MAX) throw usage_error("<roots> has {} names; give 255 at most", trees.size());
  check_consistent(graph);
  evidence.max_gap = bridgeable_gap(graph);
  // Whoever gives several hepatic roots has marked each vein.
  if (graph.anatomy == Anatomy::liver && std::ranges::count(names, kHepaticName) == 1 &&
      std::ranges::count(names, kPortalName) > 0) {
    const auto place_of = [&](std::string_view name) {
      return roots[std::ranges::find(names, name) - names.begin()];
    };
    const TreeRoot hepatic{place_of(kHepaticName),
                           std::ranges::find(trees, kHepaticName) - trees.begin() + 1};
    std::ranges::copy(mouths_near(graph, hepatic, place_of(kPortalName)), std::back_inserter(evidence.roots));
  }
  std::vector<std::string> given_already;
  if (!scan.empty())
    evidence.brightness =
        brightness_of(context, to_float(context, placed_for_measuring(scan, given_already)), graph);
  split_trees(graph, evidence);
  for (Branch& branch : graph.branches) branch.name = branch.label ? trees[*branch.label - 1] : "";
  for (const std::string& tree : trees) {
    if (std::ranges::count(graph.branches, tree, &Branch::name) > 0) continue;
    analysis.warnings.push_back(fmt::format(
        "no branch is named {}, as its root has no vessel of its own; move it onto the tree's trunk", tree));
  }
  if (graph.anatomy == Anatomy::none) graph.anatomy = Anatomy::trees;
  analysis.overview = {};
  end_stage(context, "naming");
}

}  // namespace tubula
