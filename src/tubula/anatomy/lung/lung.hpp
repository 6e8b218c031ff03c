#pragma once

#include "tubula/graph/measures.hpp"
#include "tubula/segment/organs/parts.hpp"

namespace tubula {

/// Sizes the thin vessels by how much denser than lung they make their section. Blur does not change that,
/// though it gives them all one outline. `hounsfield` has floats, on the host.
void weigh_lung_vessels(const Context& context, const Image& hounsfield, double blur, Graph& graph);

/// `lungs` has `kRightLung` and `kLeftLung`, on the host. The small vessels' volumes are those of Estépar and
/// others (AJRCCM 188(2), 2013).
LungMeasures measure_lungs(const Context& context, const Graph& graph, const Image& lungs);

}  // namespace tubula
