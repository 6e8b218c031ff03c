#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/io/mesh_io.hpp"
#include "tubula/render/surface.hpp"

namespace tubula::cli {
namespace {

class MeshCommand : public Command {
 public:
  std::string name() const override { return "mesh"; }
  std::string summary() const override { return "Make a watertight, smoothed surface of a mask"; }

  void declare(Arguments& arguments) override {
    arguments.path({"MASK", "", "A mask, a label map or probabilities"}, input_);
    arguments.output({"OUT", "", "The surface, in LPS: .stl, .ply or .vtp"}, output_);
    labels_.declare(arguments, "MASK");
  }

  Report run(const Session& session) override {
    check_mesh_path(output_);
    OutputFolder folder = session.output_file(output_);
    const Image mask = read_mask(session, input_, labels_);
    // A GPU would only pack the mask, which saves no time.
    const Context context = session.computing.open(mask.geometry().voxel_count(), 0);
    if (context.device() == Device::cuda)
      session.note("the GPU packs the mask, and the CPU makes the surface");
    const Mesh mesh = mesh_mask(context, mask);
    write_mesh(mesh, folder.stage(output_.filename()));
    folder.commit();
    session.note(fmt::format("wrote {}{}", output_.string(),
                             mesh.triangles.empty() ? ", without triangles: the mask is empty" : ""));
    return Report()
        .text("output", output_.string())
        .text("device", tubula::name(context.device()))
        .text("units", tubula::name(mesh.units))
        .count("vertices", std::ssize(mesh.vertices))
        .count("triangles", std::ssize(mesh.triangles))
        .number("area", mesh.area())
        .number("volume", mesh.volume());
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path output_;
  LabelOption labels_;
};

}  // namespace

std::unique_ptr<Command> make_mesh_command() {
  return std::make_unique<MeshCommand>();
}

}  // namespace tubula::cli
