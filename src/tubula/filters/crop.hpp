#pragma once

#include "tubula/core/image.hpp"

namespace tubula {

/// The voxels from `begin` up to, but not including, `end`, each at its old world position. It works on the
/// host, so that only the part that is kept goes to a GPU.
Image crop(const Image& host_image, const Index3& begin, const Index3& end);

}  // namespace tubula
