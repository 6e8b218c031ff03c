#pragma once

// The meaning of a mask whose values are shades: probabilities, logits, or what resampling or JPEG leaves.

#include <string>

#include "tubula/pipeline/masks/census.hpp"

namespace tubula {

struct Shades {
  Image lumen;    ///< float32 from 0 to 1 on the host, with the wall at one half. Empty if there is a doubt.
  Index top = 1;  ///< The value of a voxel that is wholly inside.
  Index set_voxels = 0;
  std::string remark;  ///< Where the wall was put.
  std::string doubt;   ///< Why the image is no mask, and what to give.
};

/// Of a host image with one channel.
Shades meaning_of_shades(const Context& context, const Image& image, const Census& census);

/// uint8 1 where such a lumen is above one half, on the host.
Image inside_wall(const Context& context, const Image& lumen);

}  // namespace tubula
