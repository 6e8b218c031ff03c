#include <gmock/gmock.h>

#include <algorithm>

#include "support/curves.hpp"
#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula::test::bronchus_names_test {

using testing::ElementsAre;
using testing::HasSubstr;

struct Bronchus {
  Vec3 from;
  Vec3 to;
  double radius;
  std::string name;
  std::string lobe;
};

/// The textbook's tree, down to two segments of each lobe.
std::vector<Bronchus> usual_tree() {
  const Vec3 carina{0, 0, 0};
  const Vec3 right{-20, 0, -16};
  const Vec3 intermediate{-30, 2, -42};
  const Vec3 left{40, 6, -28};
  std::vector<Bronchus> tree{{{0, -15, 100}, carina, 9, "trachea", ""},
                             {carina, right, 7, "RMB", ""},
                             {right, intermediate, 5.5, "BI", ""},
                             {carina, left, 6, "LMB", ""}};
  const auto add_lobe = [&](const char* lobe, const Vec3& from, const Vec3& fork, const Vec3& first,
                            const Vec3& second) {
    tree.push_back({from, fork, 4, lobe, lobe});
    for (const Vec3& way : {first, second}) tree.push_back({fork, fork + way, 2.5, "", lobe});
  };
  add_lobe("RUL", right, {-36, 0, -12}, {-6, 0, 28}, {-20, -20, 4});
  add_lobe("RML", intermediate, {-40, -12, -50}, {-22, -6, -10}, {-6, -24, -12});
  add_lobe("RLL", intermediate, {-33, 7, -50}, {-8, 26, 4}, {-12, 12, -40});
  add_lobe("LUL", left, {54, 0, -26}, {8, 0, 30}, {18, -20, -12});
  add_lobe("LLL", left, {46, 14, -38}, {8, 26, 2}, {14, 10, -40});
  return tree;
}

std::vector<std::string> expect_named(const std::vector<Bronchus>& tree) {
  Graph graph{.dimension = 3, .units = Units::mm, .roots = {tree[0].from}};
  for (const Bronchus& bronchus : tree)
    add_branch(graph, line(bronchus.from, bronchus.to), even(bronchus.radius));
  std::vector<std::string> warnings = name_bronchi(Context(), graph);
  for (std::size_t id = 0; id < tree.size(); ++id) {
    EXPECT_EQ(graph.branches[id].name, tree[id].name) << id;
    EXPECT_EQ(graph.branches[id].lobe, tree[id].lobe) << id;
  }
  return warnings;
}

TEST(BronchusNames, FollowTheTextbook) {
  EXPECT_THAT(expect_named(usual_tree()), ElementsAre());
}

TEST(BronchusNames, RunOnPastATwig) {
  std::vector<Bronchus> tree = usual_tree();
  const Vec3 midway = (tree[3].from + tree[3].to) / 2.0;
  tree.push_back({midway, tree[3].to, 6, "LMB", ""});
  tree[3].to = midway;
  tree.push_back({midway, midway + Vec3{4, 0, 8}, 1, "", ""});
  EXPECT_THAT(expect_named(tree), ElementsAre());
}

TEST(BronchusNames, SayWhichLobeWasNotReached) {
  std::vector<Bronchus> tree = usual_tree();
  std::erase_if(tree, [](const Bronchus& bronchus) { return bronchus.lobe == "RML"; });
  tree[2].to = tree[7].to;
  tree.erase(tree.begin() + 7);
  tree[8].name = "RLL";
  EXPECT_THAT(expect_named(tree), ElementsAre(HasSubstr("reached in RML,")));
}

TEST(BronchusNames, NeedNoTrachea) {
  const std::vector<Bronchus> tree = usual_tree();
  Graph graph{.dimension = 3, .units = Units::mm};
  add_branch(
      graph, [&](double t) { return t < 0.5 ? tree[1].to * (1 - 2 * t) : tree[3].to * (2 * t - 1); },
      even(6.5));
  for (std::size_t id = 2; id < tree.size(); ++id) {
    if (id != 3) add_branch(graph, line(tree[id].from, tree[id].to), even(tree[id].radius));
  }
  EXPECT_THAT(name_bronchi(Context(), graph), ElementsAre());
  EXPECT_EQ(graph.branches.front().name, "RMB");
  EXPECT_EQ(graph.branches.back().name, "LMB");
  EXPECT_LT(norm(graph.roots.at(0)), 1);
}

/// One lung, whose main bronchus is one branch with the trachea. That stands for `tree[0]` and `tree[1]`.
Graph one_lung(char side, std::vector<Bronchus>& tree) {
  tree = usual_tree();
  std::erase_if(tree, [&](const Bronchus& bronchus) {
    return bronchus.name != "trachea" && (bronchus.to.x < 0) != (side == 'R');
  });
  Graph graph{.dimension = 3, .units = Units::mm, .roots = {tree[0].from}};
  add_branch(
      graph, [&](double t) { return t < 0.5 ? tree[0].from * (1 - 2 * t) : tree[1].to * (2 * t - 1); },
      even(tree[0].radius));
  Branch& trunk = graph.branches[0];
  for (std::size_t i = 0; i < trunk.points.size(); ++i) {
    if (trunk.points[i].z < -3) trunk.radii[i] = tree[1].radius;
  }
  for (std::size_t id = 2; id < tree.size(); ++id)
    add_branch(graph, line(tree[id].from, tree[id].to), even(tree[id].radius));
  return graph;
}

TEST(BronchusNames, NeedOnlyOneLung) {
  for (const char side : {'R', 'L'}) {
    std::vector<Bronchus> tree;
    Graph graph = one_lung(side, tree);
    EXPECT_THAT(name_bronchi(Context(), graph),
                ElementsAre(HasSubstr(side == 'R' ? "reached in LUL, LLL," : "reached in RUL, RML, RLL,")));
    EXPECT_EQ(graph.branches.front().name, "trachea");
    EXPECT_LT(norm(graph.branches.front().points.back()), 6);
    EXPECT_EQ(graph.branches.back().name, tree[1].name);
    for (std::size_t id = 2; id < tree.size(); ++id) {
      EXPECT_EQ(graph.branches[id - 1].name, tree[id].name) << id;
      EXPECT_EQ(graph.branches[id - 1].lobe, tree[id].lobe) << id;
    }
  }
}

TEST(BronchusNames, EndTheTracheaAtAThinStump) {
  std::vector<Bronchus> tree = usual_tree();
  std::erase_if(tree, [](const Bronchus& bronchus) { return bronchus.to.x > 0; });
  tree.push_back({{0, 0, 0}, {8, 1, -6}, 1.5, "", ""});
  EXPECT_THAT(expect_named(tree), ElementsAre(HasSubstr("reached in LUL, LLL,")));
}

TEST(BronchusNames, TakeNoMainBronchusForTheTrachea) {
  for (const double side : {-1, 1}) {
    std::vector<Bronchus> tree = usual_tree();
    std::erase_if(tree, [&](const Bronchus& bronchus) { return side * bronchus.to.x <= 0; });
    for (Bronchus& bronchus : tree) bronchus.name = bronchus.lobe = "";
    EXPECT_THAT(expect_named(tree), ElementsAre(HasSubstr("carina")));
  }
}

TEST(BronchusNames, SayThatATreeBehindAPlugHasNone) {
  std::vector<Bronchus> tree = usual_tree();
  for (Bronchus& bronchus : tree) {
    if (bronchus.to.x <= 0) continue;
    if (bronchus.name == "LMB") bronchus.from = bronchus.to * 0.7;
    bronchus.name = bronchus.lobe = "";
  }
  EXPECT_THAT(expect_named(tree),
              ElementsAre(testing::AllOf(HasSubstr("from the trachea in LUL, LLL,"), HasSubstr("cut off"))));
}

TEST(BronchusNames, NeedTheCarina) {
  EXPECT_THAT(expect_named({{{0, 0, 100}, {0, 0, 0}, 9, "", ""}}), ElementsAre(HasSubstr("carina")));
}

}  // namespace tubula::test::bronchus_names_test
