// Images, graphs and analyses, and their files.

#include <nanobind/ndarray.h>

#include "python/src/binding.hpp"
#include "tubula/io/encode.hpp"
#include "tubula/io/export_formats.hpp"
#include "tubula/io/graph_export.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image_format.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/image_writer.hpp"
#include "tubula/io/markups.hpp"
#include "tubula/io/mesh_io.hpp"
#include "tubula/pipeline/results.hpp"

namespace tubula::python {
namespace {

namespace fs = std::filesystem;
using Voxels = nb::ndarray<nb::ro, nb::c_contig>;
using WithoutGil = nb::call_guard<ReleasedGil>;

/// In the order of `PixelType`.
constexpr std::array kDtypes{nb::dtype<std::uint8_t>(),  nb::dtype<std::int8_t>(),
                             nb::dtype<std::uint16_t>(), nb::dtype<std::int16_t>(),
                             nb::dtype<std::uint32_t>(), nb::dtype<std::int32_t>(),
                             nb::dtype<float>(),         nb::dtype<double>()};

Units units_named(std::string_view word) {
  return word == name(Units::mm) ? Units::mm : Units::pixels;
}

/// `grid` is the tuple that `grid_of` makes. The voxels are shared.
void make_image(Image* place, const Voxels& voxels, const nb::tuple& grid) {
  const Geometry geometry{nb::cast<Index3>(grid[0]), nb::cast<Vec3>(grid[1]), nb::cast<Vec3>(grid[2]),
                          nb::cast<std::array<Vec3, 3>>(grid[3]),
                          units_named(nb::cast<std::string>(grid[4]))};
  if (!has_right_angles(geometry))
    throw Error(ErrorKind::input, "the image's axes are not at right angles; resample it to a regular grid");
  const auto* dtype = std::find(kDtypes.begin(), kDtypes.end(), voxels.dtype());
  const Index count = geometry.voxel_count();
  if (dtype == kDtypes.end() || count < 1 || voxels.size() % count != 0)
    throw Error(ErrorKind::usage, "the array's type or shape has changed since the image was made");
  const bool is_on_host = voxels.device_type() == nb::device::cpu::value;
  new (place) Image(geometry, static_cast<PixelType>(dtype - kDtypes.begin()),
                    static_cast<int>(voxels.size() / count), is_on_host ? Device::cpu : Device::cuda,
                    {std::make_shared<Voxels>(voxels), const_cast<void*>(voxels.data())});
}

nb::tuple grid_of(const Image& image) {
  const Geometry& grid = image.geometry();
  const auto& [x, y, z] = grid.direction;
  return nb::make_tuple(grid.size, grid.spacing, grid.origin, nb::make_tuple(x, y, z), name(grid.units));
}

/// An object for DLPack and the buffer protocol, of shape z, y, x, channels. The voxels are shared.
nb::ndarray<nb::array_api> voxels_of(Image& image, const Worker& worker) {
  const Vector3<std::size_t> size = image.geometry().size.as<std::size_t>();
  const bool is_on_host = image.device() == Device::cpu;
  return {image.bytes(),
          {size.z, size.y, size.x, static_cast<std::size_t>(image.channels())},
          worker.lend(image),
          {},
          kDtypes.at(static_cast<std::size_t>(image.type())),
          is_on_host ? nb::device::cpu::value : nb::device::cuda::value,
          is_on_host ? 0 : worker.gpu().value()};
}

nb::tuple read_file(const fs::path& path, int threads, const std::string& series,
                    std::optional<Index> frame) {
  std::vector<std::string> notices;
  Image image;
  {
    const ReleasedGil released;
    image =
        read_image(path, {threads, series, frame, [&](const std::string& text) { notices.push_back(text); }});
  }
  nb::list texts;
  for (const std::string& notice : notices) texts.append(text_of(notice));
  return nb::make_tuple(image, texts);
}

void bind_images(nb::module_& core) {
  nb::class_<Image>(core, "Image")
      .def("__init__", &make_image, nb::arg().noconvert(), nb::arg())
      .def_prop_ro("grid", &grid_of)
      .def_prop_ro("on_gpu", [](const Image& image) { return image.device() == Device::cuda; })
      .def("voxels", &voxels_of)
      .def("png", [](const Image& picture) {
        const std::string bytes = encode_png(picture);
        return nb::bytes(bytes.data(), bytes.size());
      });
  core.def("to_host", [](Worker& worker, const Image& image) {
    return worker.run([&](const Context& context) { return to_host(context, image); });
  });
  core.def(
      "format_of", [](const fs::path& path) { return name(input_format_of(path)); }, WithoutGil());
  core.def("read_image", &read_file, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  core.def("write_image", &write_image, WithoutGil());
  core.def("write_mask", &write_mask, WithoutGil());
  core.def("write_segmentation", &write_segmentation, WithoutGil());
  core.def("read_markups", &read_markups);
}

/// Dimension, units, and as bytes: the nodes' kinds and positions; each branch's nodes and number of points;
/// all points; all radii.
nb::tuple parts_of(const Graph& graph) {
  std::vector<Index> kinds;
  std::vector<Vec3> positions;
  for (const Node& node : graph.nodes) {
    kinds.push_back(static_cast<Index>(node.kind));
    positions.push_back(node.position);
  }
  std::vector<Index3> links;
  std::vector<Vec3> points;
  std::vector<double> radii;
  for (const Branch& branch : graph.branches) {
    links.push_back({branch.nodes[0], branch.nodes[1], std::ssize(branch.points)});
    points.insert(points.end(), branch.points.begin(), branch.points.end());
    radii.insert(radii.end(), branch.radii.begin(), branch.radii.end());
  }
  return nb::make_tuple(graph.dimension, name(graph.units), bytes_of(kinds), bytes_of(positions),
                        bytes_of(links), bytes_of(points), bytes_of(radii));
}

void restore_graph(Graph* place, const nb::tuple& parts) {
  Graph graph{nb::cast<int>(parts[0]), units_named(nb::cast<std::string>(parts[1]))};
  const auto positions = values_in<Vec3>(nb::cast<nb::bytes>(parts[3]));
  for (const Index kind : values_in<Index>(nb::cast<nb::bytes>(parts[2])))
    graph.nodes.push_back({static_cast<NodeKind>(kind), positions.at(graph.nodes.size())});
  const auto points = values_in<Vec3>(nb::cast<nb::bytes>(parts[5]));
  const auto radii = values_in<double>(nb::cast<nb::bytes>(parts[6]));
  std::size_t next = 0;
  for (const auto& [start, end, count] : values_in<Index3>(nb::cast<nb::bytes>(parts[4]))) {
    Branch& branch = graph.branches.emplace_back(Branch{{start, end}});
    for (Index i = 0; i < count; ++i, ++next) {
      branch.points.push_back(points.at(next));
      branch.radii.push_back(radii.at(next));
    }
  }
  new (place) Graph(std::move(graph));
}

std::vector<std::string> tables_of(const Graph& graph, const Measures& measures) {
  return {branches_csv(graph, measures), junctions_csv(graph, measures)};
}

void bind_graphs(nb::module_& core) {
  nb::class_<Graph>(core, "Graph")
      .def("__getstate__", &parts_of)
      .def("__setstate__", &restore_graph)
      .def_prop_ro("total_length", &Graph::total_length)
      .def(
          "tables", [](const Graph& graph) { return tables_of(graph, measure_graph(Context(), graph)); },
          WithoutGil());
  core.def("read_graph", &read_graph, WithoutGil());
  core.def("write_graph", &write_graph, WithoutGil());
  core.def("write_vtp", &write_centerlines_vtp, WithoutGil());
  core.def("write_markups", &write_markups, WithoutGil());
  core.def("write_graphml", &write_graphml, WithoutGil());
  core.def(
      "write_swc",
      [](const Graph& graph, const fs::path& path, const std::vector<Vec3>& roots) {
        const SwcCuts cuts = write_swc(graph, measure_graph(Context(), graph, {.roots = roots}), path);
        return cuts.loops + cuts.crossings;
      },
      WithoutGil());
  core.def("write_mesh", [](const nb::bytes& vertices, const nb::bytes& triangles, const std::string& units,
                            const fs::path& path) {
    const Mesh mesh{units_named(units), values_in<Vec3f>(vertices), values_in<Triangle>(triangles)};
    const ReleasedGil released;
    write_mesh(mesh, path);
  });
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
      .def_ro("mask", &Analysis::mask)
      .def_ro("overview", &Analysis::overview)
      .def("summary", [](const Analysis& analysis) { return summary_of(analysis); })
      .def(
          "tables", [](const Analysis& analysis) { return tables_of(analysis.graph, analysis.measures); },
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

const Binder kDataBinder([](nb::module_& core) {
  bind_images(core);
  bind_graphs(core);
  bind_results(core);
});

}  // namespace
}  // namespace tubula::python
