#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/mesh_io.hpp"
#include "tubula/pipeline/flow/files.hpp"

namespace tubula::cli {
namespace {

class MeshCommand : public Command {
 public:
  std::string name() const override { return "mesh"; }
  std::string summary() const override { return "Make a watertight, smoothed surface of a mask or a result"; }

  void declare(Arguments& arguments) override {
    arguments.path({"MASK", "", "A mask, a label map or probabilities; or a result folder or graph.json"},
                   input_);
    arguments.output({"OUT", "", "The surface, in LPS: .stl, .ply or .vtp"}, output_);
    labels_.declare(arguments, "MASK");
    arguments.flag("--each-label", "Write a surface for each label, with _LABEL after the stem of OUT",
                   options_.each_label);
    arguments.flag("--subvoxel",
                   "Place the wall below the voxel and remesh it, as is always done for a result",
                   options_.subvoxel);
    arguments.path({"--scan", "SCAN", "The same, on the grey values of this scan"}, scan_);
  }

  Report run(const Session& session) override {
    check_mesh_path(output_);
    std::error_code ignored;
    const bool is_result =
        has_ending(input_, ".json") || std::filesystem::exists(input_ / kGraphName, ignored);
    if (is_result) input_ = graph_of_result(session, input_);
    OutputFolder folder = options_.each_label ? session.output_folder(output_.parent_path(), {}, {})
                                              : session.output_file(output_);
    const Surfaces surfaces = is_result ? of_result(session) : of_mask(session);
    for (const std::string& warning : surfaces.warnings) session.note("warning: " + warning);
    if (!options_.each_label) {
      write_mesh(surfaces.parts[0].mesh, folder.stage(output_.filename()));
      folder.commit();
      return written(session, surfaces.parts[0].mesh, output_).text("device", tubula::name(device_));
    }
    const auto paths = write_each_label(surfaces, output_, session.overwrite(), session.inputs);
    std::vector<Report> reports;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      const Surfaces::Part& part = surfaces.parts[i];
      reports.push_back(
          written(session, part.mesh, paths[i]).count("label", *part.label).text("name", part.name));
    }
    return Report().text("device", tubula::name(device_)).sections("surfaces", reports);
  }

 private:
  static Report written(const Session& session, const Mesh& mesh, const std::filesystem::path& path) {
    session.note(fmt::format("wrote {}{}", path.string(),
                             mesh.triangles.empty()
                                 ? ", without triangles: the mask is empty, or the result has no vessels"
                                 : ""));
    return Report()
        .text("output", path.string())
        .text("units", tubula::name(mesh.units))
        .count("vertices", std::ssize(mesh.vertices))
        .count("triangles", std::ssize(mesh.triangles))
        .number("area", mesh.area())
        .number("volume", mesh.volume());
  }

  Surfaces of_result(const Session& session) {
    if (scan_.empty()) session.refuse_image_options("a result without --scan");
    const Analysis analysis = read_result(input_);
    LabelNames names;
    for (const Branch& branch : analysis.graph.branches) {
      if (branch.label && !branch.name.empty()) names.emplace(*branch.label, branch.name);
    }
    options_.labelling.labels = labels_.picked(names);
    if (!scan_.empty()) options_.scan = session.read(scan_);
    return surfaces_of(session.computing.open(0, 0), analysis, options_);
  }

  Surfaces of_mask(const Session& session) {
    const bool needs_names = options_.each_label || !labels_.names().empty();
    const LabelNames names = needs_names ? session.segment_names(input_) : LabelNames();
    options_.labelling = {labels_.picked(names), options_.each_label ? names : LabelNames()};
    const Image mask = session.read(input_);
    if (!scan_.empty()) options_.scan = session.read(scan_);
    // A GPU would only pack the mask, which saves no time.
    const Context context = session.computing.open(mask.geometry().voxel_count(), 0);
    device_ = context.device();
    if (device_ == Device::cuda) session.note("the GPU packs the mask, and the CPU makes the surface");
    return surfaces_of(context, mask, options_);
  }

  std::filesystem::path input_;
  std::filesystem::path output_;
  std::filesystem::path scan_;
  LabelOption labels_;
  SurfaceOptions options_;
  Device device_ = Device::cpu;
};

}  // namespace

std::unique_ptr<Command> make_mesh_command() {
  return std::make_unique<MeshCommand>();
}

}  // namespace tubula::cli
