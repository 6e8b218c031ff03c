#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// An 8-bit grey or RGB host picture as RGB on another grid with the same directions, interpolated linearly
/// and dimmed to `brightness`. What lies outside the picture is black.
Image resample_picture(const Context& context, const Image& picture, const Geometry& grid,
                       float brightness = 1);

}  // namespace tubula
