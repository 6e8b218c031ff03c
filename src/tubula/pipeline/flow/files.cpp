#include "tubula/pipeline/flow/files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tubula/core/version.hpp"
#include "tubula/flow/units.hpp"
#include "tubula/graph/measure/hierarchy.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/mesh_io.hpp"
#include "tubula/pipeline/flow/shapes.hpp"

namespace tubula {
namespace {

constexpr const char* kSolverName = "model.json";
constexpr const char* kFlowName = "flow.csv";
constexpr const char* kFacesName = "faces.csv";
constexpr std::array kSurfaceNames{"surface.vtp", "surface.stl"};

// Each file is known again by its start.
constexpr std::string_view kSolverStart = R"({"description": {"format": "tubula-flow", )";
constexpr std::string_view kFlowColumns =
    "id,name,upstream_node,downstream_node,length,mean_diameter,resistance,flow,pressure,pressure_drop,"
    "wall_shear,max_wall_shear\n";
constexpr std::string_view kFaceColumns =
    "id,kind,name,x,y,z,normal_x,normal_y,normal_z,area,branch,node,extension\n";

constexpr double kBaryesPerMmHg = 10 * kPascalsPerMmHg;

bool is_own_surface(const std::filesystem::path& path) {
  return start_of(path).find("Tubula surface. SPACE=") != std::string::npos;
}

/// The entries of the solver's lists.
struct SolverInput {
  std::vector<std::string> conditions;
  std::vector<std::string> junctions;
  std::vector<std::string> vessels;

  explicit SolverInput(const FlowModel& model) {
    const Meetings meetings = meetings_at_nodes(model.tree);
    const std::vector<std::string> condition_names = add_conditions(model, meetings);
    for (Index node = 0; node < meetings.count(); ++node) {
      if (meetings.at(node).size() > 1) add_junction(model, node, meetings.at(node));
    }
    for (std::size_t id = 0; id < model.tree.branches.size(); ++id) add_vessel(model, id, condition_names);
  }

  /// Returns the name of each node's, if it has one.
  std::vector<std::string> add_conditions(const FlowModel& model, const Meetings& meetings) {
    std::vector<std::string> names(model.tree.nodes.size());
    const auto add = [&](Index node, const std::string& name, const char* type, const std::string& values) {
      names[node] = name;
      conditions.push_back(
          fmt::format(R"({{"bc_name": "{}", "bc_type": "{}", "bc_values": {{{}}}}})", name, type, values));
    };
    const auto steady = [](char key, double value) {
      return fmt::format(R"("{0}": [{1}, {1}], "t": [0.0, 1.0])", key, value);
    };
    auto resistance = model.network.outlet_resistances.begin();
    for (const ModelFace& face : std::span(model.faces).subspan(1)) {
      if (face.kind == FaceKind::outlet) {
        add(face.node, face.name, "RESISTANCE",
            fmt::format(R"("R": {}, "Pd": 0.0)", *resistance++ * kBaryesPerMmHg));
      } else if (model.conditions.pressure) {
        add(face.node, face.name, "PRESSURE", steady('P', model.network.pressure * kBaryesPerMmHg));
      } else {
        add(face.node, face.name, "FLOW",
            steady('Q', model.network.branches[meetings.at(face.node)[0] / 2].flow));
      }
    }
    for (Index node = 0; node < meetings.count(); ++node) {
      if (meetings.at(node).size() == 1 && names[node].empty())
        add(node, fmt::format("closed_{}", model.branch_ids[meetings.at(node)[0] / 2]), "FLOW",
            steady('Q', 0));
    }
    return names;
  }

  void add_junction(const FlowModel& model, Index node, std::span<const int> arms) {
    std::vector<int> entering;
    std::vector<int> leaving;
    for (const int arm : arms) {
      const BranchFlow& branch = model.network.branches[arm / 2];
      const bool enters =
          branch.upstream_node == branch.downstream_node ? arm % 2 == 1 : branch.downstream_node == node;
      (enters ? entering : leaving).push_back(arm / 2);
    }
    junctions.push_back(fmt::format(
        R"({{"junction_name": "J{}", "junction_type": "NORMAL_JUNCTION", "inlet_vessels": [{}], "outlet_vessels": [{}]}})",
        node, fmt::join(entering, ", "), fmt::join(leaving, ", ")));
  }

  void add_vessel(const FlowModel& model, std::size_t id, const std::vector<std::string>& condition_names) {
    const BranchFlow& branch = model.network.branches[id];
    std::vector<std::string> ends;
    for (const auto& [side, node] :
         {std::pair("inlet", branch.upstream_node), std::pair("outlet", branch.downstream_node)}) {
      if (!condition_names[node].empty())
        ends.push_back(fmt::format(R"("{}": "{}")", side, condition_names[node]));
    }
    vessels.push_back(fmt::format(
        R"({{"vessel_id": {}, "vessel_name": "branch{}_seg0", "vessel_length": {}, "zero_d_element_type": "BloodVessel", )"
        R"("zero_d_element_values": {{"R_poiseuille": {}, "L": {}, "C": 0.0, "stenosis_coefficient": 0.0}}{}}})",
        id, model.branch_ids[id], model.tree.branches[id].length() / 10, branch.resistance * kBaryesPerMmHg,
        branch.inertance * kBaryesPerMmHg,
        ends.empty() ? "" : fmt::format(R"(, "boundary_conditions": {{{}}})", fmt::join(ends, ", "))));
  }
};

std::vector<std::string> model_names(const std::filesystem::path& folder, bool with_surface) {
  FileNames names = model_files_in(folder);
  names.insert({kSolverName, kFlowName});
  if (with_surface) names.insert({kFacesName, kSurfaceNames[0], kSurfaceNames[1]});
  return {names.begin(), names.end()};
}

}  // namespace

std::string flow_csv(const FlowModel& model) {
  std::string text(kFlowColumns);
  for (std::size_t i = 0; i < model.branch_ids.size(); ++i) {
    const Branch& branch = model.tree.branches[i];
    const BranchFlow& flow = model.network.branches[i];
    fmt::format_to(
        std::back_inserter(text), "{},{},{},{},{}\n", model.branch_ids[i], csv_cell(branch.name),
        flow.upstream_node, flow.downstream_node,
        fmt::join(std::array{branch.length(), branch.mean_diameter(), flow.resistance, flow.flow,
                             flow.pressure, flow.pressure_drop, flow.wall_shear, flow.max_wall_shear},
                  ","));
  }
  return text;
}

std::string faces_csv(const FlowModel& model) {
  const Meetings meetings = meetings_at_nodes(model.tree);
  std::string text(kFaceColumns);
  for (std::size_t i = 0; i < model.faces.size() && !model.face_ids.empty(); ++i) {
    const auto& [kind, own_name, node, centre, normal, area, extension] = model.faces[i];
    text += fmt::format("{},{},{},{:.6f},{:.6f},{:.6f},", i + 1, name(kind), own_name, centre.x, centre.y,
                        centre.z);
    text += kind == FaceKind::wall
                ? fmt::format(",,,{:.7g},,,\n", area)
                : fmt::format("{:.6f},{:.6f},{:.6f},{:.7g},{},{},{:.6f}\n", normal.x, normal.y, normal.z,
                              area, model.branch_ids[meetings.at(node)[0] / 2], node, extension);
  }
  return text;
}

std::string solver_json(const FlowModel& model) {
  const SolverInput input(model);
  const auto listed = [](const std::vector<std::string>& entries) { return fmt::join(entries, ",\n  "); };
  return fmt::format(R"({}"tubula": "{}", "units": "cgs"}},
 "simulation_parameters": {{"number_of_cardiac_cycles": 1, "number_of_time_pts_per_cardiac_cycle": 11, "density": {}, "viscosity": {}}},
 "boundary_conditions": [
  {}],
 "junctions": [
  {}],
 "vessels": [
  {}]}}
)",
                     kSolverStart, version(), model.conditions.density, model.conditions.viscosity / 100,
                     listed(input.conditions), listed(input.junctions), listed(input.vessels));
}

Report report_of(const FlowModel& model) {
  const std::vector<int> degrees = model.tree.degrees();
  Report report;
  report.count("branches", std::ssize(model.branch_ids))
      .count("loops", loops_in(model.tree))
      .count("inlets", std::ranges::count(model.faces, FaceKind::inlet, &ModelFace::kind))
      .count("outlets", std::ranges::count(model.faces, FaceKind::outlet, &ModelFace::kind))
      .count("closed_ends", std::ranges::count(degrees, 1) + 1 - std::ssize(model.faces))
      .number("inflow", model.network.inflow)
      .number("pressure", model.network.pressure)
      .number("resistance", model.network.resistance);
  if (model.face_ids.empty()) return report;
  return report.count("triangles", std::ssize(model.face_ids))
      .count("handles", model.handles)
      .number("area", model.surface.area())
      .number("volume", model.surface.volume());
}

FileNames model_files_in(const std::filesystem::path& folder) {
  FileNames names;
  for (const auto& [name, start] : {std::pair(kSolverName, kSolverStart), std::pair(kFlowName, kFlowColumns),
                                    std::pair(kFacesName, kFaceColumns)}) {
    if (start_of(folder / name).starts_with(start)) names.insert(name);
  }
  // `mesh` writes such files too.
  for (const char* name : kSurfaceNames) {
    if (names.contains(kFacesName) && is_own_surface(folder / name)) names.insert(name);
  }
  return names;
}

ModelFolder::ModelFolder(const std::filesystem::path& folder, bool with_surface, Overwrite overwrite,
                         const Inputs& inputs)
    : OutputFolder(folder, model_names(folder, with_surface), overwrite, {inputs, model_files_in(folder)}) {
  for (const std::string& name : model_files_in(folder)) drop(name);
}

void ModelFolder::write(const FlowModel& model) {
  write_file(stage(kSolverName), {solver_json(model)});
  write_file(stage(kFlowName), {flow_csv(model)});
  if (!model.face_ids.empty()) {
    write_file(stage(kFacesName), {faces_csv(model)});
    for (const char* name : kSurfaceNames) write_mesh(model.surface, model.face_ids, stage(name));
  }
  commit();
}

void save(const FlowModel& model, const std::filesystem::path& folder, bool overwrite) {
  ModelFolder(folder, !model.face_ids.empty(), overwrite ? Overwrite::allow : Overwrite::refuse).write(model);
}

std::vector<std::filesystem::path> write_each_label(const Surfaces& surfaces,
                                                    const std::filesystem::path& path, Overwrite overwrite,
                                                    const Inputs& inputs) {
  std::vector<std::string> names;
  std::vector<std::filesystem::path> paths;
  FileNames earlier;
  for (const Surfaces::Part& part : surfaces.parts) {
    names.push_back(
        fmt::format("{}_{}{}", path.stem().string(), part.label.value_or(1), path.extension().string()));
    paths.push_back(path.parent_path() / names.back());
    if (is_own_surface(paths.back())) earlier.insert(names.back());
  }
  OutputFolder folder(path.parent_path(), names, overwrite, {inputs, earlier});
  for (std::size_t i = 0; i < names.size(); ++i) write_mesh(surfaces.parts[i].mesh, folder.stage(names[i]));
  folder.commit();
  return paths;
}

}  // namespace tubula
