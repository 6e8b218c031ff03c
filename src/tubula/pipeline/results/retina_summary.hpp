#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// The field `retina` of summary.json. It has the same keys for any graph.
nlohmann::ordered_json retina_summary(const Graph& graph, const Measures& measures);

}  // namespace tubula
