#include <fmt/format.h>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/pipeline/flow/files.hpp"

namespace tubula::cli {
namespace {

class FlowCommand : public Command {
 public:
  std::string name() const override { return "flow"; }
  std::string summary() const override { return "Make a capped surface and a network for flow simulation"; }

  void declare(Arguments& arguments) override {
    FlowConditions& conditions = options_.conditions;
    arguments.path({"RESULT", "", "A result folder, or a graph.json"}, input_);
    arguments.output_folder(folder_);
    arguments.path({"--scan", "SCAN", "Place the wall on the grey values of this scan"}, scan_);
    arguments.number_lists({"--inlet", "X,Y[,Z]",
                            "Feed the tree at the end nearest to this point, in mm (LPS) (default the "
                            "longest tree's widest end)"},
                           inlets_, {2, 3});
    arguments.number({"--min-diameter", "MM", "Leave out thinner branches, and all that they feed"},
                     options_.min_diameter, kNotNegative);
    arguments.number({"--extension", "N", "The length of the tube at each end, in diameters"},
                     options_.extension, kNotNegative);
    arguments.number({"--inflow", "ML/S",
                      "The flow through all inlets (default what gives the outlets a wall shear of 1 Pa)"},
                     conditions.inflow, kPositive);
    arguments.number({"--pressure", "MMHG", "The pressure at the inlets, in place of --inflow"},
                     conditions.pressure, kPositive);
    arguments.number({"--resistance", "R",
                      "Of all outlets in parallel, in mmHg s/mL (default 100 mmHg over the default inflow)"},
                     conditions.resistance, kNotNegative);
    arguments.number({"--viscosity", "MPAS", "The fluid's viscosity, in mPa s"}, conditions.viscosity,
                     kPositive);
    arguments.number({"--density", "G/ML", "The fluid's density"}, conditions.density, kNotNegative);
    arguments.flag("--no-surface", "Write only the network and its flow", skips_surface_);
  }

  Report run(const Session& session) override {
    if (scan_.empty()) session.refuse_image_options("a result without --scan");
    check(options_.conditions);
    options_.surface = !skips_surface_;
    const std::filesystem::path graph = graph_of_result(session, input_);
    if (!has_ending(graph, ".json") && std::filesystem::exists(graph))
      throw input_error("{} is no result; make one with <analyze()>, or of a mask with <graph()>",
                        graph.string());
    ModelFolder folder(folder_, options_.surface, session.overwrite(), session.inputs);
    const Analysis analysis = read_result(graph);
    options_.inlets = points_in(analysis.graph, worded("<inlet>"), inlets_);
    if (!scan_.empty()) options_.scan = session.read(scan_);
    const FlowModel model = flow_model(session.computing.open(0, 0), analysis, options_);
    folder.write(model);
    for (const std::string& warning : model.warnings) session.note("warning: " + warning);
    Report report = report_of(model);
    session.note(fmt::format("wrote {}: branches {}, outlets {}, {:.4g} mL/s at {:.4g} mmHg",
                             folder_.string(), report.field("/branches"), report.field("/outlets"),
                             model.network.inflow, model.network.pressure));
    return report.text("output", folder_.string());
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path folder_;
  std::filesystem::path scan_;
  PointLists inlets_;
  bool skips_surface_ = false;
  FlowOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_flow_command() {
  return std::make_unique<FlowCommand>();
}

}  // namespace tubula::cli
