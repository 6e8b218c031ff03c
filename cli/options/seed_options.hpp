#pragma once

#include "cli/options/arguments.hpp"
#include "tubula/pipeline/jobs/given_points.hpp"

namespace tubula::cli {

/// The options by which a user points at places in an image. Each may be repeated, and several points may
/// follow one option.
struct SeedOptions : GivenSeeds {
  void declare(Arguments& arguments);
};

}  // namespace tubula::cli
