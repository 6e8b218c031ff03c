#pragma once

#include "tubula/core/mesh.hpp"
#include "tubula/surface/vessel/wall_field.hpp"

namespace tubula {

/// Fills the lumen from its centerlines outward, and returns its surface, in the field's cells. It has no
/// cavities, and no loop that the centerlines lack: a small hole through a vessel is plugged, and vessels
/// that touch are kept a cell apart. The field is changed to match.
Mesh inflate_lumen(const Context& context, WallField& field, bool with_loose_pieces);

}  // namespace tubula
