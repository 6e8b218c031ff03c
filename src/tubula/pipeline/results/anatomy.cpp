#include "tubula/pipeline/results/anatomy.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/anatomy/trees/trees.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/pipeline/results/results.hpp"
#include "tubula/pipeline/results/tables.hpp"

namespace tubula {

nlohmann::ordered_json liver_summary(const Graph& graph, const Measures& measures) {
  nlohmann::ordered_json fields{{"volume", measures.liver_volume.value_or(0)}};
  for (const std::string_view tree : {kPortalName, kHepaticName}) {
    double length = 0;
    for (std::size_t id = 0; id < graph.branches.size(); ++id)
      length += graph.branches[id].name == tree ? measures.branches[id].length : 0;
    fields[std::string(tree) + "_length"] = length > 0 ? nlohmann::ordered_json(length) : nullptr;
  }
  return fields;
}

nlohmann::ordered_json lung_summary(const LungMeasures& lung) {
  const auto fields_of = [](const LungVolumes& own) {
    return nlohmann::ordered_json{
        {"volume", own.volume}, {"tbv", own.tbv}, {"bv5", own.bv5}, {"bv10", own.bv10}};
  };
  nlohmann::ordered_json fields = fields_of(lung.both);
  fields["right"] = fields_of(lung.right);
  fields["left"] = fields_of(lung.left);
  return fields;
}

nlohmann::ordered_json airway_summary(const Graph& graph, const Measures& measures) {
  const std::optional<double> root_area = pi10(measures);
  return {{"total_airway_count",
           std::ssize(graph.branches) - std::ranges::count(graph.nodes, NodeKind::border, &Node::kind)},
          {"pi10", root_area ? nlohmann::ordered_json(*root_area) : nullptr}};
}

Image anatomy_volume(const Analysis& analysis, std::string_view file_name) {
  if (file_name == kOrganName) return analysis.organ;
  if (file_name == "territories.nii.gz") return analysis.territories;
  const Graph& graph = analysis.graph;
  const bool has_trees =
      graph.anatomy != Anatomy::none &&
      std::ranges::any_of(graph.branches, [](const Branch& branch) { return branch.label.has_value(); });
  if (file_name != "labels.nii.gz" || !has_trees || analysis.mask.empty()) return {};
  std::vector<std::string> given_already;
  return label_volume(Context(), graph, placed_for_measuring(analysis.mask, given_already))
      .with_geometry(analysis.mask.geometry());
}

std::vector<std::string> write_anatomy(const Analysis& analysis, OutputFolder& folder) {
  std::vector<std::string> names;
  const auto stage = [&](const char* name) { return folder.stage(names.emplace_back(name)); };
  for (const char* name : kExtraNames) {
    // The organ that was found may have been corrected, and given back.
    if (name == std::string_view(kOrganName) && folder.is_input(name)) continue;
    if (const Image volume = anatomy_volume(analysis, name); !volume.empty())
      write_image(volume, stage(name));
  }
  if (!analysis.measures.territories.empty())
    write_file(stage("territories.csv"), {territories_csv(analysis.graph, analysis.measures)});
  if (analysis.graph.anatomy == Anatomy::airway)
    write_file(stage("generations.csv"), {generations_csv(analysis.graph, analysis.measures)});
  return names;
}

}  // namespace tubula
