#include "tubula/flow/poiseuille.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "tubula/core/error.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/pipeline/flow.hpp"
#include "tubula/surface/vessel/crossings.hpp"

namespace tubula {
namespace {

void add_pipe(Graph& graph, Index from, Index to, double radius) {
  graph.branches.push_back(
      {{from, to}, {graph.nodes[from].position, graph.nodes[to].position}, {radius, radius}});
}

TEST(Flow, AMeshOfVeryUnlikePipesObeysBothOfKirchhoffsLaws) {
  constexpr Index kSide = 9;
  constexpr Index kNodes = kSide * kSide * kSide;
  Graph graph;
  for (Index node = 0; node < kNodes + 2; ++node)
    graph.nodes.push_back(
        {.position = Index3{node % kSide, node / kSide % kSide, node / kSide / kSide}.as<double>()});
  std::mt19937 random(1);
  for (Index node = 0; node < kNodes; ++node) {
    for (const Index step : {Index{1}, kSide, kSide * kSide}) {
      if (node / step % kSide < kSide - 1)
        add_pipe(graph, node, node + step, 0.01 * static_cast<double>(1 + random() % 30));
    }
  }
  add_pipe(graph, kNodes, 0, 1);
  add_pipe(graph, kNodes - 1, kNodes + 1, 1);
  const NetworkFlow network = solve_flow(graph, {kNodes}, {kNodes + 1}, {.inflow = 1, .resistance = 0});

  std::vector<double> balances(kNodes + 2);
  std::vector<double> pressures(kNodes + 2);
  for (const BranchFlow& branch : network.branches) {
    balances[branch.upstream_node] -= branch.flow;
    balances[branch.downstream_node] += branch.flow;
    pressures[branch.upstream_node] = branch.pressure;
  }
  EXPECT_NEAR(balances[kNodes + 1], 1, 1e-7);
  for (Index node = 0; node < kNodes; ++node) EXPECT_NEAR(balances[node], 0, 1e-7);
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const BranchFlow& branch = network.branches[id];
    const double pascals = 8 * 4 * graph.branches[id].length() * branch.flow / std::numbers::pi /
                           std::pow(graph.branches[id].radii[0], 4);
    EXPECT_NEAR(branch.pressure - pressures[branch.downstream_node], pascals / 133.322387415,
                1e-10 * network.pressure);
  }
  EXPECT_THROW(solve_flow(graph, {kNodes}, {0}), Error);
}

TEST(Flow, TheChecksOfASurfaceFindItsFaults) {
  const Context context({.threads = 1});
  Graph graph{.nodes = {{.position = {0, 0, 0}},
                        {.position = {9, 2, 1}},
                        {.position = {16, 8, 0}},
                        {.position = {17, -4, 2}}}};
  add_pipe(graph, 0, 1, 2);
  add_pipe(graph, 1, 2, 1.5);
  add_pipe(graph, 1, 3, 1.4);
  Mesh mesh = flow_model(context, {.graph = graph}, {.extension = 1}).surface;
  EXPECT_TRUE(crossing_triangles(context, mesh).empty());
  EXPECT_TRUE(topology_of(mesh).is_closed);
  EXPECT_EQ(topology_of(mesh).handles, 0);

  // A vertex of the trunk is pushed out through the far side.
  Vec3f& vertex = *std::ranges::min_element(mesh.vertices, {}, [](const Vec3f& place) {
    return distance(place, Vec3f{4, 1, 3});
  });
  vertex.z -= 5;
  EXPECT_FALSE(crossing_triangles(context, mesh).empty());
  mesh.triangles.pop_back();
  EXPECT_FALSE(topology_of(mesh).is_closed);
}

}  // namespace
}  // namespace tubula
