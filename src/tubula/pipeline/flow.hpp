#pragma once

// From a result to a model for flow simulation.
//
//     save(flow_model(context, analyze(context, scan), {.scan = scan}), "model");

#include "tubula/core/mesh.hpp"
#include "tubula/flow/poiseuille.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

struct FlowOptions {
  Image scan;  ///< If it is given, the wall is placed on its grey values.
  /// Each picks the end that it is nearest to, and all must be of one tree. Without any, the longest tree is
  /// fed at its given roots, or else at its widest end.
  std::vector<Vec3> inlets;
  double min_diameter = 0;  ///< Branches of a smaller mean diameter are left out, with all that they feed.
  double extension = 3;     ///< The length of the tube at each end, in its diameters.
  bool surface = true;      ///< Without it, only the network is made.
  FlowConditions conditions;
};

enum class FaceKind { wall, inlet, outlet };

std::string_view name(FaceKind kind);

/// A part of a model's surface. Its id is its place among the faces, plus 1.
struct ModelFace {
  FaceKind kind = FaceKind::wall;
  std::string name;  ///< Also that of its boundary condition.
  Index node = -1;   ///< The end that it stands for. The wall has none.
  Vec3 centre;
  Vec3 normal;  ///< Outward. The wall's is 0.
  double area = 0;
  double extension = 0;  ///< From the cut to the cap.
};

struct FlowModel {
  Graph tree;                     ///< The chosen branches. All nodes are still there, so they keep their ids.
  std::vector<Index> branch_ids;  ///< Those of its branches in the result.
  FlowConditions conditions;
  NetworkFlow network;
  /// The wall, the inlets, and the outlets from the widest down. Without a surface they have no geometry.
  std::vector<ModelFace> faces;
  Mesh surface;                        ///< One closed piece that does not cross itself.
  std::vector<std::int32_t> face_ids;  ///< For each triangle.
  Index handles = 0;                   ///< Of the surface.
  std::vector<std::string> warnings;
};

/// Works on the context's CPU threads, whatever its device. It takes the graph, the mask if there is one, and
/// the blur.
FlowModel flow_model(const Context& context, const Analysis& analysis, const FlowOptions& options = {});

/// Writes model.json, flow.csv, and with a surface also surface.vtp, surface.stl and faces.csv, all or none.
/// Without `overwrite`, it is an error if one exists.
void save(const FlowModel& model, const std::filesystem::path& folder, bool overwrite = false);

}  // namespace tubula
