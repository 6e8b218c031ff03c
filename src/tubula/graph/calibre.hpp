#pragma once

#include "tubula/graph/blur_model.hpp"

namespace tubula {

/// The network in the patient frame, with true radii and widths, and how sure they are.
Graph to_graph(const Context& context, const Network& network, const BlurModel& model);

}  // namespace tubula
