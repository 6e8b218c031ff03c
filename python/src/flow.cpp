// Surfaces, flow models, and what the DICOM export needs.

#include "tubula/pipeline/flow.hpp"
#include "python/src/binding.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/pipeline/flow/files.hpp"

namespace tubula::python {
namespace {

using Paths = std::vector<std::filesystem::path>;

Inputs inputs_of(const Paths& paths) {
  Inputs inputs;
  for (const auto& path : paths) inputs.add(path);
  return inputs;
}

nb::tuple arrays_of(const Mesh& mesh) {
  return nb::make_tuple(bytes_of(mesh.vertices), bytes_of(mesh.triangles), name(mesh.units), mesh.area(),
                        mesh.volume());
}

template <class Source>
nb::tuple run_surfaces(Worker& worker, const Source& source, const nb::kwargs& given) {
  SurfaceOptions options;
  Options(given)
      .read("subvoxel", options.subvoxel)
      .read("scan", options.scan)
      .read("each_label", options.each_label)
      .read("label", options.labelling.labels);
  const Surfaces surfaces =
      worker.run([&](const Context& context) { return surfaces_of(context, source, options); });
  nb::dict meshes;
  for (const Surfaces::Part& part : surfaces.parts)
    meshes[nb::int_(part.label.value_or(0))] = arrays_of(part.mesh);
  return nb::make_tuple(meshes, surfaces.warnings);
}

FlowModel run_flow(Worker& worker, const Analysis& analysis, const nb::kwargs& given) {
  FlowOptions options;
  Options(given)
      .read("scan", options.scan)
      .read("inlet", options.inlets)
      .read("min_diameter", options.min_diameter)
      .read("extension", options.extension)
      .read("surface", options.surface)
      .read("inflow", options.conditions.inflow)
      .read("pressure", options.conditions.pressure)
      .read("resistance", options.conditions.resistance)
      .read("viscosity", options.conditions.viscosity)
      .read("density", options.conditions.density);
  return worker.run([&](const Context& context) { return flow_model(context, analysis, options); });
}

/// For each point, the branch whose axis is nearest. The graph has some.
nb::bytes nearest_branches(const Graph& graph, const nb::bytes& points) {
  const std::vector<TubeSegment> segments = segments_of(graph);
  std::vector<Index> owners;
  for (Index id = 0; id < std::ssize(graph.branches); ++id)
    owners.insert(owners.end(), graph.branches[id].points.size() - 1, id);
  const SegmentIndex index(segments);
  std::vector<Index> nearest;
  for (const Vec3& point : values_in<Vec3>(points)) nearest.push_back(owners[index.nearest(point).segment]);
  return bytes_of(nearest);
}

/// All or none. Of what is there, only the `earlier` files are replaced.
void write_files(const std::filesystem::path& path, const std::map<std::string, nb::bytes>& files,
                 const std::vector<std::string>& earlier, const Paths& inputs) {
  OutputFolder folder(path, {}, Overwrite::allow,
                      {inputs_of(inputs), FileNames(earlier.begin(), earlier.end())});
  for (const auto& [name, content] : files) {
    folder.check(name);
    write_file(folder.stage(name), {{content.c_str(), content.size()}});
  }
  folder.commit();
}

const Binder kFlowBinder([](nb::module_& core) {
  nb::class_<FlowModel>(core, "FlowModel")
      .def_ro("warnings", &FlowModel::warnings)
      .def("surface", [](const FlowModel& model) { return arrays_of(model.surface); })
      .def("face_ids", [](const FlowModel& model) { return bytes_of(model.face_ids); })
      .def(
          "flow_csv", [](const FlowModel& model) { return valid_utf8(flow_csv(model)); }, WithoutGil())
      .def("faces_csv", &faces_csv)
      .def("solver_json", &solver_json, WithoutGil())
      .def("summary", [](const FlowModel& model) { return report_of(model).json(); })
      .def(
          "write",
          [](const FlowModel& model, const std::filesystem::path& folder, const Paths& inputs) {
            ModelFolder(folder, !model.face_ids.empty(), Overwrite::allow, inputs_of(inputs)).write(model);
          },
          WithoutGil());
  core.def("model_files_in", [](const std::filesystem::path& folder) {
    const FileNames names = model_files_in(folder);
    return std::vector(names.begin(), names.end());
  });
  core.def("flow", &run_flow);
  core.def("surfaces", &run_surfaces<Image>);
  core.def("surfaces", &run_surfaces<Analysis>);
  core.def("nearest_branches", &nearest_branches);
  core.def("write_files", &write_files);
});

}  // namespace
}  // namespace tubula::python
