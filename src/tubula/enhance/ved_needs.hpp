#pragma once

#include "tubula/compute/tiling.hpp"
#include "tubula/enhance/ved.hpp"

namespace tubula {

/// What `ved` asks of its tiles, for options whose `sigmas` are given and ascend.
TileNeeds ved_needs(const Context& context, const Geometry& geometry, const VedOptions& options);

}  // namespace tubula
