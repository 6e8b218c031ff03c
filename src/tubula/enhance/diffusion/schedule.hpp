#pragma once

// Long times take cycles of fast explicit diffusion (Grewenig, Weickert and Bruhn, DAGM 2010).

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

}  // namespace tubula
