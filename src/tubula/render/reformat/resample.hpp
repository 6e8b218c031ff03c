#pragma once

#include <vector>
#include "tubula/compute/context.hpp"

namespace tubula {

/// Evenly spaced points on a line in the patient frame.
struct SampleRow {
  Vec3 first;
  Vec3 step;
};

/// `length` linearly interpolated values for each row, on the host. Points beyond the image get `outside`.
/// `floats` is on the context's device.
std::vector<float> sample_rows(const Context& context, const Image& floats,
                               const std::vector<SampleRow>& rows, Index length, float outside);

/// Appends the rows of a rectangle of points around `centre`. `across` and `down` lead from point to point.
void add_plane(std::vector<SampleRow>& rows, const Vec3& centre, const Vec3& across, const Vec3& down,
               Index width, Index height);

/// Floats whose surface at 0.5 is that of the mask without its steps. Vessels one voxel thin are kept.
Image smooth_mask(const Context& context, const Image& mask);

/// The values of one channel at places in index coordinates, interpolated linearly, and NaN outside. The
/// image is read where it lies, whatever its pixel type, so the cost is that of the places alone.
std::vector<float> probe_channel(const Context& context, const Image& image, int channel,
                                 const std::vector<Vec3f>& places);

}  // namespace tubula
