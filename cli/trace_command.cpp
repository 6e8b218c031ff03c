#include <fmt/core.h>

#include <cmath>

#include "cli/command.hpp"
#include "tubula/core/error.hpp"
#include "tubula/pipeline/results.hpp"
#include "tubula/pipeline/trace.hpp"

namespace tubula::cli {
namespace {

// The walk needs the image on the host, so a GPU would add transfers and save little.
constexpr double kNanosecondsPerVoxel = 0;

class TraceCommand : public Command {
 public:
  std::string name() const override { return "trace"; }
  std::string summary() const override { return "Follow one vessel from a seed, and measure it"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output_folder(folder_);
    arguments.numbers({"--seed", "X,Y[,Z]", "A point in the vessel, in mm (LPS) or pixels"}, point_, {},
                      {2, 3});
    arguments.numbers({"--seed-voxel", "I,J[,K]", "The same as indices in the file, x first"}, voxel_, {},
                      {2, 3});
    arguments.flag("--dark", "The vessel is darker than its surroundings", options_.dark);
    arguments.number({"--sigma", "S", "The scale to start at, in mm or pixels (default from the vessel)"},
                     options_.sigma, kPositive);
  }

  Report run(const Session& session) override {
    if (point_.empty() == voxel_.empty())
      throw Error(ErrorKind::usage, "trace needs one seed; give either --seed X,Y,Z or --seed-voxel I,J,K");
    OutputFolder folder(folder_, result_names(), session.overwrite());
    const Image image = session.read(input_);
    options_.seed =
        voxel_.empty() ? given_point(image.geometry()) : given_voxel(image.geometry(), session.first_voxel());
    const Context context = session.open_device(image.geometry().voxel_count(), kNanosecondsPerVoxel);
    if (context.device() == Device::cuda)
      session.note("the walk along the ridge runs on the CPU; the GPU measures, paints and projects");
    const Analysis analysis = trace(context, image, options_);
    write_results(analysis, folder);
    for (const std::string& warning : analysis.warnings) session.note("warning: " + warning);
    session.note(fmt::format("wrote a vessel of {:.1f} {} to {}", analysis.graph.total_length(),
                             tubula::name(analysis.graph.units), folder_.string()));
    return Report(summary_of(analysis)).text("output", folder_.string());
  }

 private:
  Vec3 given_point(const Geometry& geometry) const {
    if (point_.size() == 3) return {point_[0], point_[1], point_[2]};
    const bool is_axial = std::hypot(geometry.direction[0].z, geometry.direction[1].z) < 1e-4;
    if (geometry.dimension() == 2 && is_axial) return {point_[0], point_[1], geometry.origin.z};
    throw Error(ErrorKind::usage,
                fmt::format("--seed has 2 numbers but {} does not lie in one axial plane; give X,Y,Z",
                            input_.string()));
  }

  Vec3 given_voxel(const Geometry& geometry, const Index3& first) const {
    if (voxel_.size() == 2 && geometry.dimension() == 3) {
      throw Error(ErrorKind::usage,
                  fmt::format("--seed-voxel has 2 numbers but {} is 3D; give I,J,K", input_.string()));
    }
    const Index3 voxel = Index3{voxel_[0], voxel_[1], voxel_.size() == 3 ? voxel_[2] : first.z};
    for (int axis = 0; axis < 3; ++axis) {
      const Index last = first[axis] + geometry.size[axis] - 1;
      if (voxel[axis] >= first[axis] && voxel[axis] <= last) continue;
      throw Error(ErrorKind::input,
                  fmt::format("the seed at voxel {},{},{} is outside {}; give {} from {} to {}", voxel.x,
                              voxel.y, voxel.z, input_.string(), "IJK"[axis], first[axis], last));
    }
    return geometry.index_to_world((voxel - first).as<double>());
  }

  std::filesystem::path input_;
  std::filesystem::path folder_;
  std::vector<double> point_;
  std::vector<Index> voxel_;
  TraceOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_trace_command() {
  return std::make_unique<TraceCommand>();
}

}  // namespace tubula::cli
