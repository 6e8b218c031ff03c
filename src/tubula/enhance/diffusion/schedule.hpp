#pragma once

// Long times take cycles of fast explicit diffusion (Grewenig, Weickert and Bruhn, DAGM 2010).

#include "tubula/compute/tiling.hpp"
#include "tubula/enhance/diffusion/backend.hpp"
#include "tubula/enhance/ved.hpp"

namespace tubula {

/// A step adds `rate` times div(D grad u), and `momentum` times the change that the step before it made.
struct Stage {
  double rate = 0;
  double momentum = 0;
};

/// How diffusion covers its time: in equal cycles. A cycle of one stage is a forward Euler step.
struct Schedule {
  int cycles = 0;
  int stages = 1;
  double cycle_time = 0;
  Stencil stencil = Stencil::published;

  Stage stage(int index) const;
};

/// Throws a usage error if the options' times contradict each other, or cannot be met on this grid.
Schedule schedule_for(const Geometry& geometry, const VedOptions& options);

/// What `ved` asks of its tiles.
TileNeeds ved_needs(const Context& context, const Geometry& geometry, const VedOptions& options);

/// What `ved` would return, but for the image and an automatic gamma. Each refresh is one pass.
Ved ved_outline(const Geometry& geometry, const VedOptions& options);

/// One pass over a part of an image, or of what the pass before made of it. Without a gamma in `options`,
/// there are no vessels.
Image ved_pass(const Context& context, const Image& part, const Geometry& whole, const VedOptions& options,
               int pass);

}  // namespace tubula
