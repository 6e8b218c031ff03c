#pragma once

#include "tubula/compute/tiling.hpp"
#include "tubula/enhance/ved.hpp"

namespace tubula {

/// What `ved` asks of its tiles.
TileNeeds ved_needs(const Context& context, const Geometry& geometry, const VedOptions& options);

/// What `ved` would return, but for the image and an automatic gamma. Each refresh is one pass.
Ved ved_outline(const Geometry& geometry, const VedOptions& options);

/// One pass over a part of an image, or of what the pass before made of it. Without a gamma in `options`,
/// there are no vessels.
Image ved_pass(const Context& context, const Image& part, const Geometry& whole, const VedOptions& options,
               int pass);

}  // namespace tubula
