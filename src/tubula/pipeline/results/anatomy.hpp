#pragma once

// What a liver, the lungs, the airways and named trees add to a result.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "tubula/io/files/output_folder.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

// Fields of summary.json. Each has the same keys for any graph.
nlohmann::ordered_json liver_summary(const Graph& graph, const Measures& measures);
nlohmann::ordered_json lung_summary(const LungMeasures& lung);
nlohmann::ordered_json airway_summary(const Graph& graph, const Measures& measures);

/// The content of one of the volumes in `kExtraNames`. Empty if the analysis has none.
Image anatomy_volume(const Analysis& analysis, std::string_view file_name);

/// Stages those of `kExtraNames` that the analysis has, and returns their names.
std::vector<std::string> write_anatomy(const Analysis& analysis, OutputFolder& folder);

}  // namespace tubula
