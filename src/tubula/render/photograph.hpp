#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// The RGB view of a 2D host image, in its own colours and true proportions.
Image photograph_view(const Context& context, const Image& photograph);

}  // namespace tubula
