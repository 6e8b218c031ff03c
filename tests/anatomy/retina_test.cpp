#include "tubula/anatomy/retina.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "tubula/anatomy/retina/beliefs.hpp"
#include "tubula/anatomy/retina/kinds.hpp"
#include "tubula/anatomy/retina/landmarks.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::anatomy_retina_test {

constexpr double kPi = std::numbers::pi;

struct Drawing {
  Graph graph{.dimension = 2, .units = Units::pixels, .retina = RetinaRecord{.disc = Disc{{0, 0, 0}, 100}}};

  Index node_at(const Vec3& place) {
    const auto found = std::ranges::find(graph.nodes, place, &Node::position);
    if (found == graph.nodes.end()) {
      graph.nodes.push_back({NodeKind::end, place});
      return std::ssize(graph.nodes) - 1;
    }
    found->kind = NodeKind::junction;
    return found - graph.nodes.begin();
  }

  /// `aside` gives its offset from the straight line, by the distance along that.
  void add(const Vec3& from, const Vec3& to, double width, std::string_view name = "",
           const std::function<double(double)>& aside = {}) {
    Branch branch{.nodes = {node_at(from), node_at(to)}, .name = std::string(name)};
    const auto steps = static_cast<int>(distance(from, to));
    for (int i = 0; i <= steps; ++i) {
      const Vec3 run = (to - from) * (static_cast<double>(i) / steps);
      branch.points.push_back(from + run +
                              perpendicular(normalized(to - from)) * (aside ? aside(norm(run)) : 0));
    }
    branch.points.back() = to;
    branch.radii.assign(steps + 1, width / 2);
    graph.branches.push_back(branch);
  }

  RetinaMeasures measured() const { return measure_retina(graph, measure_graph(Context(), graph)); }
};

Vec3 toward(double degrees, double reach) {
  return Vec3{std::cos(degrees * kDegree), std::sin(degrees * kDegree), 0} * reach;
}

TEST(CentralEquivalent, PairsTheWidestWithTheThinnest) {
  // Worked by hand: 139.1, 134.7 and 130.8; then 168.1 and 134.7.
  EXPECT_NEAR(*central_equivalent({100, 130, 90, 110, 120, 95, 40}, false), 189.5, 0.1);
  EXPECT_NEAR(*central_equivalent({3, 12, 4}, true), 0.95 * std::hypot(0.95 * std::hypot(12, 3), 4), 1e-9);
  EXPECT_FALSE(central_equivalent({10, 10}, true));
}

TEST(RetinaMeasures, OfSpokesAreExact) {
  Drawing eye;
  for (int i = 0; i < 6; ++i) {
    eye.add(toward(60 * i, 20), toward(60 * i, 400), 6, kArteryName);
    eye.add(toward(60 * i + 30, 20), toward(60 * i + 30, 400), 9, kVeinName);
  }
  // Outside zone B, so it must not count there.
  eye.add(toward(15, 170), toward(15, 400), 20, kVeinName);
  const RetinaMeasures measures = eye.measured();
  const auto of_six = [](double width, double k) { return width * k * k * std::sqrt(4 * k * k + 2); };
  EXPECT_NEAR(*measures.arteries.calibre, of_six(6, 0.88), 1e-4);
  EXPECT_NEAR(*measures.veins.calibre, of_six(9, 0.95), 1e-4);
  EXPECT_NEAR(*measures.avr, of_six(6, 0.88) / of_six(9, 0.95), 1e-4);
  EXPECT_NEAR(*measures.arteries.zone_b.density / (6 * 6 * 50 / (kPi * (150 * 150 - 100 * 100))), 1, 0.04);
  EXPECT_NEAR(*measures.veins.zone_c.density / ((6 * 9 * 150 + 20 * 80) / (kPi * (250 * 250 - 100 * 100))), 1,
              0.02);
  EXPECT_NEAR(*measures.veins.whole.tortuosity, 1, 1e-9);
  EXPECT_EQ(measures.veins.whole.tortuosity_density, 0);

  eye.graph.retina->flaw = "it is blurred";
  EXPECT_FALSE(eye.measured().avr);
  EXPECT_FALSE(eye.measured().veins.whole.tortuosity);
}

TEST(RetinaMeasures, TortuosityDensityIsThatOfASineWave) {
  constexpr int kBends = 6;
  constexpr double kChord = 100;
  const auto wave = [](double along) { return 15 * std::sin(kPi * along / kChord); };
  double arc = 0;
  for (int i = 0; i < 1000; ++i) arc += std::hypot(0.1, wave(0.1 * (i + 1)) - wave(0.1 * i));
  Drawing eye;
  eye.add({20, 0, 0}, {20 + kBends * kChord, 0, 0}, 5, kArteryName, wave);
  const double expected = (kBends - 1.0) / kBends * (arc / kChord - 1) / arc;
  EXPECT_NEAR(*eye.measured().arteries.whole.tortuosity_density / expected, 1, 0.05);
}

TEST(RetinaMeasures, AVIsTwoStraightVesselsButAMeanderIsOneTortuousVessel) {
  const auto wave = [](double along) { return 30 * std::sin(kPi * along / 50); };
  double arc = 0;
  for (int i = 0; i < 1000; ++i) arc += std::hypot(0.1, wave(0.1 * (i + 1)) - wave(0.1 * i));
  Drawing eye;
  eye.add({20, 0, 0}, {620, 0, 0}, 5, kArteryName, wave);
  eye.add({20, 100, 0}, {220, 100, 0}, 5, kVeinName,
          [](double along) { return 2 * std::min(along, 200 - along); });
  const RetinaMeasures measures = eye.measured();
  EXPECT_NEAR(*measures.arteries.whole.tortuosity, arc / 100, 0.02);
  EXPECT_NEAR(*measures.veins.whole.tortuosity, 1, 0.01);
}

TEST(RetinaMeasures, BranchingAnglesBelongToTheirKindAndZone) {
  Drawing eye;
  for (const auto& [fork, half, name] : {std::tuple(120.0, 25.0, kArteryName), {-200.0, 40.0, kVeinName}}) {
    const Vec3 place{fork, 0, 0};
    eye.add(place / 10.0, place, 8, name);
    for (const double turn : {-half, half}) eye.add(place, place + toward(turn, fork), 6, name);
  }
  const RetinaMeasures measures = eye.measured();
  EXPECT_NEAR(*measures.arteries.zone_b.branching_angle, 50, 0.5);
  EXPECT_NEAR(*measures.veins.zone_c.branching_angle, 80, 0.5);
  EXPECT_FALSE(measures.veins.zone_b.branching_angle);
}

TEST(RetinaRoots, AreAtTheDiscThoughAVesselWidensOrRunsThroughIt) {
  Drawing eye;
  eye.add({0, -300, 0}, {0, 200, 0}, 6);
  eye.add({0, 200, 0}, {80, 300, 0}, 12);
  eye.add({0, 200, 0}, {-80, 300, 0}, 5);
  eye.add({400, 0, 0}, {300, 0, 0}, 3);
  retina::cut_at_disc(eye.graph);
  const Measures measures = measure_graph(Context(), eye.graph);
  ASSERT_EQ(measures.roots.size(), 2);
  EXPECT_LT(norm(eye.graph.nodes[measures.roots[0]].position), 1);
  EXPECT_EQ(measures.branches[0].upstream_node, measures.roots[0]);
  EXPECT_EQ(measures.branches[1].generation, 1);
  EXPECT_EQ(eye.graph.nodes[measures.branches[3].upstream_node].position.x, 300);
  EXPECT_FALSE(measures.branches[3].generation);
}

TEST(Beliefs, OnATreeAreTheExactMarginals) {
  using retina::kStates;
  std::vector<retina::Belief> priors(3);
  std::vector<retina::Factor> factors{{{0, 1}}, {{1, 2}}};
  for (int i = 0; i < kStates * kStates; ++i) {
    priors[i % 3][i / kStates] = 1 + i * 7 % 5;
    for (int id = 0; id < 2; ++id) {
      factors[id].states.push_back(i / kStates);
      factors[id].states.push_back(i % kStates);
      factors[id].weights.push_back(1 + i * i * (id + 3) % 11);
    }
  }
  retina::Belief last{};
  double total = 0;
  for (int i = 0; i < kStates * kStates * kStates; ++i) {
    const double weight = priors[0][i / (kStates * kStates)] * priors[1][i / kStates % kStates] *
                          priors[2][i % kStates] * factors[0].weights[i / kStates] *
                          factors[1].weights[i % (kStates * kStates)];
    last[i % kStates] += weight;
    total += weight;
  }
  const retina::Belief found = retina::propagate_beliefs(priors, factors, false)[2];
  for (int state = 0; state < kStates; ++state) EXPECT_NEAR(found[state], last[state] / total, 1e-5);
}

/// Parts a drawing whose branches look as `looks` say: above 0 like a vein.
Graph parted(Drawing eye, const std::vector<float>& looks) {
  retina::KindEvidence evidence{retina::stations_of(eye.graph, 1)};
  for (const retina::Station& station : evidence.stations)
    evidence.logits.push_back(looks.at(station.branch));
  retina::part_arteries_and_veins(Context(), eye.graph, evidence, 1);
  return eye.graph;
}

std::string name_at(const Graph& graph, const Vec3& end) {
  for (const Branch& branch : graph.branches) {
    if (branch.points.front() == end || branch.points.back() == end) return branch.name;
  }
  return "no end";
}

TEST(ArteriesAndVeins, PassStraightThroughACrossingAgainstTheirLook) {
  // The two overlap for a while, as they do at a flat angle.
  for (const double overlap : {0, 10}) {
    Drawing eye;
    const Vec3 first{150, 0, 0};
    const Vec3 second{150 + overlap, 0, 0};
    eye.add({20, -60, 0}, first, 6);
    eye.add({20, 60, 0}, first, 6);
    eye.add(second, {300, 70, 0}, 6);
    eye.add(second, {300, -70, 0}, 6);
    if (overlap > 0) eye.add(first, second, 9);
    const Graph graph = parted(eye, {-3, 3, 0.3F, -0.3F, 0});
    EXPECT_EQ(name_at(graph, {300, 70, 0}), "artery");
    EXPECT_EQ(name_at(graph, {300, -70, 0}), "vein");
    const Measures measures = measure_graph(Context(), graph);
    EXPECT_EQ(measures.junctions.size(), 1);
    EXPECT_EQ(measures.crossings, 1);
    EXPECT_EQ(measures.roots.size(), 2);
  }
}

TEST(ArteriesAndVeins, ATwigJoinsItsTreeAcrossAGapAndLeavesTheVesselThatItTouches) {
  Drawing eye;
  eye.add({10, -30, 0}, {400, -30, 0}, 8);
  eye.add({10, 30, 0}, {200, 60, 0}, 8);
  eye.add({200, 60, 0}, {400, 90, 0}, 8);
  eye.add({160, -20, 0}, {200, 60, 0}, 3);
  eye.add({300, -42, 0}, {340, -150, 0}, 3);
  const Graph graph = parted(eye, {-3, 3, 3, -2, 0.2F});
  EXPECT_EQ(name_at(graph, {200, 60, 0}), "artery");
  EXPECT_EQ(name_at(graph, {340, -150, 0}), "artery");
  EXPECT_EQ(std::ranges::count(graph.branches, "vein", &Branch::name), 1);
  EXPECT_EQ(measure_graph(Context(), graph).components, 2);
}

}  // namespace tubula::test::anatomy_retina_test
