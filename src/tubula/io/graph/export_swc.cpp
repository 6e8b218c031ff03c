#include <fmt/format.h>

#include <algorithm>

#include "tubula/io/export_formats.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/text.hpp"

namespace tubula {
namespace {

constexpr Index kNoSample = -1;

/// The rows of the file, each after its parent.
class Samples {
 public:
  Samples(const Graph& graph, const Measures& measures)
      : graph_(graph),
        measures_(measures),
        daughters_(graph.branches.size()),
        at_nodes_(graph.nodes.size()),
        roots_(graph.nodes.size(), kNoSample) {
    for (Index id = 0; id < std::ssize(graph.branches); ++id) {
      if (const auto parent = measures.branches[id].parent) daughters_.at(*parent).push_back(id);
    }
    for (Index id = 0; id < std::ssize(graph.branches); ++id) {
      if (!measures.branches[id].parent) add_tree(id);
    }
    for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
      if (at_nodes_[node].empty()) add_sample(graph.nodes[node].position, 0, kNoSample, 0);
    }
  }

  const std::string& rows() const { return rows_; }
  /// More than one where the graph was cut. One at which the tree goes on comes first.
  const std::vector<Index>& at_node(std::size_t node) const { return at_nodes_[node]; }

 private:
  Index add_sample(const Vec3& position, double radius, Index parent, Index type) {
    rows_ += fmt::format("{} {} ", ++count_, type);
    append_position(rows_, position, 3, ' ');
    append_decimal(rows_ += ' ', radius);
    rows_ += fmt::format(" {}\n", parent);
    return count_;
  }

  void note_sample(Index node, Index sample, bool goes_on) {
    std::vector<Index>& samples = at_nodes_.at(node);
    if (std::ranges::find(samples, sample) == samples.end())
      samples.insert(goes_on ? samples.begin() : samples.end(), sample);
  }

  /// Returns the last sample.
  Index add_branch(Index id, Index parent) {
    const Branch& branch = graph_.branches[id];
    const Index start = measures_.branches[id].upstream_node;
    const bool forward = start == branch.nodes[0];
    const auto add_point = [&](std::size_t step) {
      const std::size_t i = forward ? step : branch.points.size() - 1 - step;
      return add_sample(branch.points[i], branch.radii[i], parent, branch.label.value_or(0));
    };
    if (parent == kNoSample) {
      if (roots_.at(start) == kNoSample) roots_[start] = add_point(0);
      parent = roots_[start];
      note_sample(start, parent, true);
    }
    for (std::size_t step = 1; step < branch.points.size(); ++step) parent = add_point(step);
    note_sample(branch.nodes[forward ? 1 : 0], parent, !daughters_[id].empty());
    return parent;
  }

  void add_tree(Index trunk) {
    std::vector<std::pair<Index, Index>> waiting{{trunk, kNoSample}};
    while (!waiting.empty()) {
      const auto [id, parent] = waiting.back();
      waiting.pop_back();
      const Index last = add_branch(id, parent);
      for (const Index daughter : daughters_[id]) waiting.emplace_back(daughter, last);
    }
  }

  const Graph& graph_;
  const Measures& measures_;
  std::vector<std::vector<Index>> daughters_;
  std::vector<std::vector<Index>> at_nodes_;
  std::vector<Index> roots_;  ///< By node.
  std::string rows_;
  Index count_ = 0;
};

}  // namespace

SwcCuts write_swc(const Graph& graph, const Measures& measures, const std::filesystem::path& path) {
  check_consistent(graph);
  if (measures.branches.size() != graph.branches.size())
    throw Error(ErrorKind::usage, "the measures are of another graph; call measure_graph on this one");
  const Samples samples(graph, measures);
  std::vector<bool> is_crossing(graph.nodes.size());
  for (const JunctionMeasures& junction : measures.junctions)
    is_crossing.at(junction.node) = junction.is_crossing;

  SwcCuts cuts;
  std::string list;
  for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
    const std::vector<Index>& here = samples.at_node(node);
    for (std::size_t i = 1; i < here.size(); ++i) {
      const bool crosses = is_crossing[node] && i == 1;
      ++(crosses ? cuts.crossings : cuts.loops);
      list += fmt::format("# {} cut at node {}: sample {} joins sample {}\n", crosses ? "crossing" : "loop",
                          node, here[i], here[0]);
    }
  }
  for (const LabelMeasures& group : measure_labels(graph, measures)) {
    if (group.label && !group.name.empty())
      list += fmt::format("# type {}: {}\n", *group.label, on_one_line(group.name));
  }
  write_text(fmt::format("# Tubula centerlines\n# space: LPS\n# units: {}\n# loops cut: {}\n{}"
                         "# id type x y z radius parent\n{}",
                         name(graph.units), cuts.loops, list, samples.rows()),
             path);
  return cuts;
}

}  // namespace tubula
