#pragma once

// What `AnalyzeOptions::within` and `AnalyzeOptions::seeds` leave of an image's vessels.

#include <string>
#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// Throws an input error unless `within` is empty, or on the image's grid in any order of axes.
void check_within(const Image& within, const Geometry& geometry);

/// Throws an input error that names the first seed outside the image.
void check_seeds(const std::vector<Vec3>& seeds, const Geometry& geometry);

/// Keeps the connected pieces that hold a seed, or pass within two voxels of one. Without seeds it keeps all.
/// A seed that touches nothing gets a warning, and it is an input error if none does.
void keep_seeded(const Context& context, const Image& image, Network& network, const std::vector<Vec3>& seeds,
                 std::vector<std::string>& warnings);

}  // namespace tubula
