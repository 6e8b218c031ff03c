#pragma once

#include <filesystem>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/image.hpp"

namespace tubula {

/// Interpolates parallel slices, whose first pixels lie at `positions` in ascending order, onto a grid with
/// right angles and even steps that holds them all. What no slice covers gets the lowest value. An input
/// error names `source` if the grid would be out of all proportion.
Image resample_slices(const Context& context, const std::filesystem::path& source, const Image& slices,
                      const std::vector<Vec3>& positions);

}  // namespace tubula
