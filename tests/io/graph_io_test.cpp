#include "tubula/io/graph_io.hpp"

#include <cmath>

#include "io/files.hpp"
#include "support/data.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/pipeline/results/tables.hpp"

namespace tubula::test::graph_io_test {

using testing::AllOf;
using testing::HasSubstr;

/// A bent stalk with a ring on its end.
Graph lollipop(int dimension) {
  const Vec3 foot{-3, -4, dimension == 3 ? 0.000125 : 0};
  const Vec3 knee{-3, 0, foot.z};
  const Vec3 neck{0, 0, foot.z};
  return {dimension,
          dimension == 3 ? Units::mm : Units::pixels,
          {{NodeKind::end, foot}, {NodeKind::junction, neck}},
          {{{0, 1}, {foot, knee, neck}, {1, 1, 1}},
           {{1, 1}, {neck, {3, 0, foot.z}, {3, 4, foot.z}, neck}, {0.25, 0.25, 0.25, 0.25}}}};
}

std::string written(void (*write)(const Graph&, const std::filesystem::path&), const Graph& graph) {
  const ScratchFolder folder;
  write(graph, folder / "file");
  return content_of(folder / "file");
}

Graph parsed(const std::string& text) {
  const ScratchFolder folder;
  put(folder / "graph.json", text);
  return read_graph(folder / "graph.json");
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST(GraphIo, ReadsWhatItWrites) {
  for (const Graph& graph : {lollipop(2), lollipop(3), Graph{}}) {
    const Graph read = parsed(written(write_graph, graph));
    EXPECT_EQ(read.dimension, graph.dimension);
    EXPECT_EQ(read.units, graph.units);
    ASSERT_EQ(read.nodes.size(), graph.nodes.size());
    ASSERT_EQ(read.branches.size(), graph.branches.size());
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      EXPECT_EQ(read.nodes[i].kind, graph.nodes[i].kind);
      EXPECT_EQ(read.nodes[i].position, graph.nodes[i].position);
    }
    for (std::size_t i = 0; i < graph.branches.size(); ++i) {
      EXPECT_EQ(read.branches[i].nodes, graph.branches[i].nodes);
      EXPECT_EQ(read.branches[i].points, graph.branches[i].points);
      EXPECT_EQ(read.branches[i].radii, graph.branches[i].radii);
    }
  }
}

TEST(GraphIo, ReadsBackEverythingAsItWasRounded) {
  Graph graph = lollipop(3);
  Branch& stalk = graph.branches[0];
  stalk.points[1].x = -3 - 1.0 / 3;
  stalk.min_diameters = {1, 1.0 / 7, 1};
  stalk.max_diameters = {2, 3, 4};
  stalk.label = 12;
  stalk.name =
      "A. \"c\xC3\xA9r\xC3\xA9"
      "brale\"\n\xFF";
  graph.nodes[0].kind = NodeKind::border;
  graph.sacs = {{{1, 2, 3}, {4, 5, 6}, 7, 8, 9, 10, 2.0 / 3}};
  graph.roots = {{0.1, 0.2, 1.0 / 9}};
  graph.image = {{.size = {4, 5, 6}, .spacing = {1.0 / 3, 0.39F, 2}, .origin = {1e-9, 2, 3}}, 100.0 / 7, 42};
  round_as_stored(Context(), graph);
  const std::string text = written(write_graph, graph);
  const Graph read = parsed(text);
  EXPECT_EQ(written(write_graph, read), text);
  EXPECT_EQ(read.branches[0].points, stalk.points);
  EXPECT_THAT(read.branches[0].min_diameters, testing::ElementsAre(1, 0.142857, 1));
  EXPECT_EQ(read.branches[0].label, 12);
  EXPECT_EQ(read.branches[0].name,
            "A. \"c\xC3\xA9r\xC3\xA9"
            "brale\"\n\xEF\xBF\xBD");
  EXPECT_EQ(read.sacs.at(0).confidence, 0.666667);
  EXPECT_EQ(read.roots, graph.roots);
  const ImageRecord image = read.image.value_or(ImageRecord());
  EXPECT_EQ(image.grid.spacing, (Vec3{1.0 / 3, 0.39F, 2}));
  EXPECT_EQ(image.examined, 100.0 / 7);
  EXPECT_EQ(image.mask_voxels, 42);
}

TEST(GraphIo, ReadsVersion1WithoutWhatCameLater) {
  const Graph graph = parsed(R"({"format": "tubula-graph", "version": 1, "space": "LPS", "units": "mm",
 "nodes": [
  {"id": 0, "kind": "end", "position": [0.0,0.0,0.0]},
  {"id": 1, "kind": "end", "position": [3.0,4.0,0.0]}],
 "branches": [
  {"id": 0, "nodes": [0, 1], "length": 7.0, "mean_diameter": 2.0, "tortuosity": 1.4, "label": "the user's",
   "points": [[0.0,0.0,0.0],[3.0,0.0,0.0],[3.0,4.0,0.0]],
   "radii": [1.0,1.0,0.5]}]})");
  const Measures measures = measure_graph(Context(), graph);
  EXPECT_THAT(branches_csv(graph, measures), testing::EndsWith(",0,0,,0,1,,,,,,,,\n"));
  EXPECT_EQ(sections_csv(graph, measures),
            "branch,distance,x,y,z,area,diameter,min_diameter,max_diameter,confidence,units\n"
            "0,0.0,0.0,0.0,0.0,3.141593,2.0,,,,mm\n0,3.0,3.0,0.0,0.0,3.141593,2.0,,,,mm\n"
            "0,7.0,3.0,4.0,0.0,0.785398,1.0,,,,mm\n");
}

TEST(GraphIo, WritesThePromisedFields) {
  EXPECT_THAT(written(write_graph, lollipop(2)),
              AllOf(HasSubstr(R"({"format": "tubula-graph", "version": 2, "space": "LPS", "units": "px",)"),
                    HasSubstr(R"({"id": 0, "kind": "end", "position": [-3.0,-4.0]})"),
                    HasSubstr(R"("length": 7.0, "mean_diameter": 2.0, "tortuosity": 1.4,)"),
                    HasSubstr(R"("length": 12.0, "mean_diameter": 0.5, "tortuosity": null,)")));
}

TEST(GraphIo, ToleratesAByteOrderMarkUnknownFieldsAndOtherIds) {
  const Graph graph = parsed(
      "\xef\xbb\xbf"
      R"({"format": "tubula-graph", "version": 1, "space": "LPS", "by": [],
      "units": "mm", "nodes": [{"id": 9, "kind": "end", "position": [0, 0], "label": "ICA"},
                               {"id": 4, "kind": "end", "position": [1, 0]}],
      "branches": [{"nodes": [4, 9], "points": [[1, 0], [0, 0]], "radii": [1, 1]}]})");
  EXPECT_THAT(graph.branches.at(0).nodes, testing::ElementsAre(1, 0));
}

TEST(GraphIo, NamesWhatIsWrong) {
  const std::string good = written(write_graph, lollipop(2));
  const std::vector<std::array<std::string, 3>> faults{
      {"tubula-graph", "other", "format"},
      {R"("version": 2)", R"("version": 3)", "version must be 1 or 2"},
      {R"("dimension": 2)", R"("dimension": 4)", "dimension must be"},
      {R"("roots": [])", R"("roots": [[1]])", "roots needs"},
      {R"("sacs": [])", R"("sacs": [{"base": [1, 2]}])", "sacs[0].centre is missing"},
      {R"("roots")", R"("image": {"size": [9, 9, 1]}, "roots")", "image.spacing is missing"},
      {R"("points")", R"("label": 1.5, "points")", "branches[0].label holds 1.5"},
      {R"("points")", R"("name": 1, "points")", "branches[0].name must be text"},
      {R"("points")", R"("min_diameters": [1, 1, 1], "points")", "branches[0].max_diameters is missing"},
      {"LPS", "RAS", "space must be"},
      {"px", "inch", "units must be"},
      {"junction", "fork", "nodes[1].kind"},
      {R"("id": 1)", R"("id": 0)", "nodes[1].id is 0"},
      {"[0.0,0.0]", "[0,0,0]", "nodes[1].position has a position of 3"},
      {"[1, 1]", "[1, 7]", "branches[1].nodes names node 7"},
      {"[-3.0,0.0]", "[-3.0,null]", "branches[0].points holds a null"},
      {"[1.0,1.0,1.0]", "[1,1]", "branches[0].radii has 2 values for 3 points"},
      {"[1.0,1.0,1.0]", "[1,-1,1]", "negative"},
      {R"("radii")", R"("radius")", "branches[0].radii is missing"},
      {"]}]}", "", "not valid JSON"}};
  for (const auto& fault : faults) {
    EXPECT_THAT(error_of(ErrorKind::input, [&] { parsed(replaced(good, fault[0], fault[1])); }),
                AllOf(HasSubstr("graph.json"), HasSubstr(fault[2])));
  }
}

TEST(GraphIo, RefusesToWriteABrokenGraph) {
  Graph graph = lollipop(3);
  graph.branches[0].radii[1] = std::nan("");
  EXPECT_THAT(error_of(ErrorKind::usage, [&] { written(write_graph, graph); }), HasSubstr("not finite"));
  graph.branches[0].radii.pop_back();
  EXPECT_THAT(error_of(ErrorKind::usage, [&] { written(write_graph, graph); }), HasSubstr("branch 0"));
}

TEST(GraphVtp, EqualsTheFileThatVtkIsTestedOn) {
  EXPECT_EQ(written(write_centerlines_vtp, lollipop(3)), content_of(checkout() / "tests/io/lollipop.vtp"));
}

TEST(GraphTables, HoldARowPerBranchAndJunctionAndLeaveWhatIsUndefinedEmpty) {
  const Measures measures{
      .branches = {{7, 5, 2,  1.5, 2.5, 3.25, 22, 1.4, 90, 0, 0.25, 0.125, 25, 4, Vec3{-3, 0, 1},
                    0, 0, {}, 0,   1,   true},
                   {.length = 12, .upstream_node = 1, .parent = 0, .touches_edge = false}},
      .junctions = {{1, false, {0, 1, 1}, {180, 127, 53}, 0, 1, 1, 53, 0, 53, 1, {}}}};
  Graph named = lollipop(3);
  named.branches[1].label = 4;
  named.branches[1].name = "=A1,\"B\"";
  EXPECT_EQ(
      branches_csv(named, measures),
      "id,start_node,end_node,units,length,chord,mean_diameter,min_diameter,max_diameter,"
      "cross_section_area,volume,tortuosity,sum_of_angles,inflections,curvature,torsion,narrowing,"
      "narrowing_distance,narrowing_x,narrowing_y,narrowing_z,component,upstream_node,parent,generation,"
      "strahler_order,touches_edge,label,name,lobe,wall_thickness,wall_area_percent,tapering,supplied_"
      "volume\n"
      "0,0,1,mm,7.0,5.0,2.0,1.5,2.5,3.25,22.0,1.4,90.0,0,0.25,0.125,25.0,4.0,-3.0,0.0,1.0,0,0,,0,1,1,,,,,,,\n"
      "1,1,1,mm,12.0,0.0,0.0,0.0,0.0,0.0,0.0,,,,,,,,,,,0,1,0,,,0,4,\"'=A1,\"\"B\"\"\",,,,,\n");
  EXPECT_EQ(junctions_csv(lollipop(2), measures),
            "id,units,x,y,z,kind,degree,branches,angles,parent,major,minor,angle,major_angle,minor_angle,"
            "symmetry_ratio,murray_exponent\n"
            "1,px,0.0,0.0,,bifurcation,3,0 1 1,180.0 127.0 53.0,0,1,1,53.0,0.0,53.0,1.0,\n");
  const Measures found{.findings = {{FindingKind::aneurysm, 1, 2, {3, 4, 0}, 5, 6, 7, 8, 0.9, 10, 11}}};
  EXPECT_EQ(
      findings_csv(lollipop(2), found),
      "kind,branch,distance,x,y,z,diameter,reference_diameter,length,volume,confidence,neck,height,units\n"
      "aneurysm,1,2.0,3.0,4.0,,5.0,6.0,7.0,8.0,0.9,10.0,11.0,px\n");
}

}  // namespace tubula::test::graph_io_test
