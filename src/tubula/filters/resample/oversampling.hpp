#pragma once

#include "tubula/compute/context.hpp"

namespace tubula {

/// How many times finer an image's voxels are than the detail in them, along every axis, from 1 to 1.55.
/// Interpolation, in the scanner or afterwards, adds voxels but leaves the highest frequencies empty.
/// `floats` is on the context's device.
double oversampling(const Context& context, const Image& floats);

}  // namespace tubula
