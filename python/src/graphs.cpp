// Graphs and results: their parts, tables, files and corrections.

#include <nanobind/stl/pair.h>

#include <algorithm>

#include "python/src/binding.hpp"
#include "tubula/anatomy/retina/label_picture.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/export.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/pipeline/anatomy/retina.hpp"
#include "tubula/pipeline/anatomy/trees.hpp"
#include "tubula/pipeline/jobs/files.hpp"
#include "tubula/pipeline/results/anatomy.hpp"
#include "tubula/pipeline/results/results.hpp"
#include "tubula/pipeline/results/tables.hpp"
#include "tubula/pipeline/revise.hpp"

namespace tubula::python {
namespace {

namespace fs = std::filesystem;

/// What a branch has besides its name and its values at each point.
struct BranchHead {
  std::array<Index, 2> nodes;
  Index points;
  Index widths;       ///< As many, or 0.
  Index confidences;  ///< The same.
  Index walls;        ///< The same.
  Index has_label;
  Index label;
};

/// Arrays are bytes, in which the branches' values follow each other.
nb::dict parts_of(const Graph& graph) {
  std::vector<Index> kinds;
  std::vector<Vec3> positions;
  for (const Node& node : graph.nodes) {
    kinds.push_back(static_cast<Index>(node.kind));
    positions.push_back(node.position);
  }
  std::vector<BranchHead> heads;
  std::vector<std::string> names;
  std::vector<std::string> lobes;
  for (const Branch& branch : graph.branches) {
    heads.push_back({branch.nodes, std::ssize(branch.points), std::ssize(branch.min_diameters),
                     std::ssize(branch.confidences), std::ssize(branch.wall_thicknesses),
                     branch.label ? 1 : 0, branch.label.value_or(0)});
    names.push_back(valid_utf8(branch.name));
    lobes.push_back(valid_utf8(branch.lobe));
  }
  const auto all = [&]<class T>(std::vector<T> Branch::*member) {
    std::vector<T> values;
    for (const Branch& branch : graph.branches)
      values.insert(values.end(), (branch.*member).begin(), (branch.*member).end());
    return bytes_of(values);
  };
  nb::dict parts =
      fields("dimension", graph.dimension, "units", name(graph.units), "kinds", bytes_of(kinds), "positions",
             bytes_of(positions), "heads", bytes_of(heads), "names", names, "points", all(&Branch::points),
             "radii", all(&Branch::radii), "min_diameters", all(&Branch::min_diameters), "max_diameters",
             all(&Branch::max_diameters), "confidences", all(&Branch::confidences), "sacs",
             bytes_of(graph.sacs), "roots", graph.roots, "wall_thicknesses", all(&Branch::wall_thicknesses),
             "lobes", lobes, "anatomy", static_cast<int>(graph.anatomy));
  if (const auto& image = graph.image)
    parts["image"] = nb::make_tuple(grid_of(image->grid), image->examined, image->mask_voxels);
  if (const auto& retina = graph.retina) {
    const auto disc =
        retina->disc
            ? std::optional(Vec3{retina->disc->centre.x, retina->disc->centre.y, retina->disc->diameter})
            : std::nullopt;
    const auto is_left = retina->eye ? std::optional(retina->eye == Eye::left) : std::nullopt;
    parts["retina"] =
        nb::make_tuple(disc, retina->is_disc_guessed, retina->fovea, is_left, retina->quality, retina->flaw);
  }
  return parts;
}

template <class T>
void deal_out(const nb::bytes& bytes, const std::vector<BranchHead>& heads, Index BranchHead::*count,
              std::vector<T> Branch::*member, Graph& graph) {
  const auto values = values_in<T>(bytes);
  std::size_t next = 0;
  for (std::size_t id = 0; id < heads.size(); ++id) {
    for (Index i = 0; i < heads[id].*count; ++i) (graph.branches[id].*member).push_back(values.at(next++));
  }
}

void restore_graph(Graph* place, const nb::dict& parts) {
  const auto bytes = [&](const char* key) { return nb::cast<nb::bytes>(parts[key]); };
  Graph graph{.dimension = nb::cast<int>(parts["dimension"]),
              .units = units_named(nb::cast<std::string>(parts["units"])),
              .sacs = values_in<Sac>(bytes("sacs")),
              .roots = nb::cast<std::vector<Vec3>>(parts["roots"]),
              .anatomy = static_cast<Anatomy>(nb::cast<int>(parts["anatomy"]))};
  const auto positions = values_in<Vec3>(bytes("positions"));
  for (const Index kind : values_in<Index>(bytes("kinds")))
    graph.nodes.push_back({static_cast<NodeKind>(kind), positions.at(graph.nodes.size())});
  const auto heads = values_in<BranchHead>(bytes("heads"));
  const auto names = nb::cast<std::vector<std::string>>(parts["names"]);
  const auto lobes = nb::cast<std::vector<std::string>>(parts["lobes"]);
  for (const BranchHead& head : heads) {
    graph.branches.push_back({.nodes = head.nodes,
                              .label = head.has_label != 0 ? std::optional(head.label) : std::nullopt,
                              .name = names.at(graph.branches.size()),
                              .lobe = lobes.at(graph.branches.size())});
  }
  deal_out(bytes("points"), heads, &BranchHead::points, &Branch::points, graph);
  deal_out(bytes("radii"), heads, &BranchHead::points, &Branch::radii, graph);
  deal_out(bytes("min_diameters"), heads, &BranchHead::widths, &Branch::min_diameters, graph);
  deal_out(bytes("max_diameters"), heads, &BranchHead::widths, &Branch::max_diameters, graph);
  deal_out(bytes("confidences"), heads, &BranchHead::confidences, &Branch::confidences, graph);
  deal_out(bytes("wall_thicknesses"), heads, &BranchHead::walls, &Branch::wall_thicknesses, graph);
  if (parts.contains("image")) {
    const auto image = nb::cast<nb::tuple>(parts["image"]);
    graph.image = {geometry_of(nb::cast<nb::tuple>(image[0])), nb::cast<double>(image[1]),
                   nb::cast<std::optional<Index>>(image[2])};
  }
  if (parts.contains("retina")) {
    const auto retina = nb::cast<nb::tuple>(parts["retina"]);
    graph.retina = {.disc = disc_of(nb::cast<std::optional<Vec3>>(retina[0])),
                    .is_disc_guessed = nb::cast<bool>(retina[1]),
                    .fovea = nb::cast<std::optional<Vec3>>(retina[2]),
                    .quality = nb::cast<std::optional<double>>(retina[4]),
                    .flaw = nb::cast<std::string>(retina[5])};
    if (!retina[3].is_none()) graph.retina->eye = nb::cast<bool>(retina[3]) ? Eye::left : Eye::right;
  }
  new (place) Graph(std::move(graph));
}

std::string table_text(const Graph& graph, const Measures& measures, std::string_view file_name) {
  if (file_name == "generations.csv") return generations_csv(graph, measures);
  if (file_name == "territories.csv") return territories_csv(graph, measures);
  const auto* table = std::ranges::find(kTables, file_name, &Table::file_name);
  return kTables.at(table - kTables.begin()).text(graph, measures);
}

void bind_graphs(nb::module_& core) {
  nb::class_<Graph>(core, "Graph")
      .def("__getstate__", &parts_of)
      .def("__setstate__", &restore_graph)
      .def_prop_ro("total_length", &Graph::total_length)
      .def(
          "table",
          [](const Graph& graph, std::string_view file_name) {
            return table_text(graph, measure_graph(Context(), graph), file_name);
          },
          WithoutGil());
  core.def("read_graph", &read_graph, WithoutGil());
  core.def("write_graph", &write_graph, WithoutGil());
  core.def(
      "export_graph",
      [](const Graph& graph, const fs::path& path, const std::vector<Vec3>& roots) {
        const SwcCuts cuts = export_graph(graph, path, roots);
        return cuts.loops + cuts.crossings;
      },
      WithoutGil());
}

/// A folder whose staged files can be discarded before Python lets go of it. It is not used after that.
struct Staging {
  Staging(const fs::path& path, bool with_report, const std::vector<fs::path>& files_read) {
    const Inputs inputs;
    for (const fs::path& file : files_read) inputs.add(file);
    folder.emplace(path, with_report, Overwrite::allow, inputs);
  }

  std::optional<ResultFolder> folder;
};

void bind_results(nb::module_& core) {
  nb::class_<Staging>(core, "ResultFolder")
      .def(nb::init<const fs::path&, bool, const std::vector<fs::path>&>())
      .def("stage", [](Staging& output, const std::string& name) { return output.folder->stage(name); })
      .def("commit", [](Staging& output) { output.folder->commit(); })
      .def("discard", [](Staging& output) { output.folder.reset(); });
  core.def("result_files_in", [](const fs::path& folder) {
    const FileNames names = result_files_in(folder);
    return std::vector(names.begin(), names.end());
  });
  nb::class_<Analysis>(core, "Analysis")
      .def_ro("graph", &Analysis::graph)
      .def_prop_ro("mask",
                   [](const Analysis& analysis) {
                     return analysis.mask.empty() ? std::nullopt : std::optional(analysis.mask);
                   })
      .def(
          "volume",
          [](const Analysis& analysis, std::string_view file_name) {
            const Image volume = anatomy_volume(analysis, file_name);
            return volume.empty() ? std::nullopt : std::optional(volume);
          },
          WithoutGil())
      .def_ro("overview", &Analysis::overview)
      .def_rw("warnings", &Analysis::warnings)
      .def("summary", [](const Analysis& analysis) { return summary_of(analysis); })
      .def(
          "table",
          [](const Analysis& analysis, std::string_view file_name) {
            return table_text(analysis.graph, analysis.measures, file_name);
          },
          WithoutGil())
      .def(
          "write",
          [](const Analysis& analysis, Staging& output, bool report) {
            write_results(analysis, *output.folder, {.wanted = report});
          },
          WithoutGil());
  nb::class_<Ridges>(core, "Ridges")
      .def_ro("analysis", &Ridges::analysis)
      .def_ro("candidates", &Ridges::candidates)
      .def("points", [](const Ridges& found) { return bytes_of(found.points); })
      .def("write_points", &write_ridge_points, WithoutGil());
}

Analysis run_edit(Worker& worker, const Analysis& analysis, const nb::kwargs& given) {
  Edits edits;
  Options(given)
      .read("delete", edits.deletions)
      .read("join", edits.joins)
      .read("names", edits.names)
      .read("split", edits.splits)
      .read("path", edits.path)
      .read("subtree", edits.subtree)
      .read("roots", edits.roots);
  return worker.run([&](const Context& context) { return edit(context, analysis, edits); });
}

const Binder kGraphBinder([](nb::module_& core) {
  bind_graphs(core);
  bind_results(core);
  core.def("files_beside_graph", &files_beside_graph);
  core.def("read_result", &read_result, WithoutGil());
  core.def("result_of", [](const Graph& graph) { return Analysis{.graph = graph}; });
  core.def(
      "measure_again",
      [](Worker& worker, Analysis saved, const std::vector<Vec3>& roots,
         const std::vector<std::string>& root_names, const std::optional<Vec3>& disc) {
        if (disc) settle_disc(disc_of(disc), saved);
        return worker.run([&](const Context& context) {
          name_trees(context, {}, roots, root_names, saved);
          return measure_again(context, std::move(saved), roots);
        });
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  core.def("label_picture", &retina::label_picture, WithoutGil());
  core.def("edit", &run_edit);
});

}  // namespace
}  // namespace tubula::python
