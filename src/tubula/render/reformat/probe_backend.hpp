#pragma once

#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/filters/values/channel.hpp"

namespace tubula {

struct ProbedVolume {
  Channel first_slice;
  int slices = 1;

  TUBULA_PORTABLE float in_slice(int z, const Vec3f& place) const {
    Channel slice = first_slice;
    slice.first += slice.row_bytes * slice.height * z;
    return slice.between(place.x, place.y);
  }

  TUBULA_PORTABLE float at(const Vec3f& place) const {
    const Vec3f room = Vector3<int>{first_slice.width, first_slice.height, slices}.as<float>() - place;
    if (!(place.x >= -0.5F && place.y >= -0.5F && place.z >= -0.5F && room.x >= 0.5F && room.y >= 0.5F &&
          room.z >= 0.5F))
      return NAN;
    const float z = fmaxf(place.z, 0);
    const int below = static_cast<int>(z);
    const float lower = in_slice(below, place);
    return below + 1 < slices ? lower + (in_slice(below + 1, place) - lower) * (z - static_cast<float>(below))
                              : lower;
  }
};

std::vector<float> probe_cuda(const Context& context, const ProbedVolume& volume,
                              const std::vector<Vec3f>& places);

}  // namespace tubula
