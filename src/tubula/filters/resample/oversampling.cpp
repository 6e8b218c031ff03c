#include "tubula/filters/resample/regrid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <vector>

#include "tubula/filters/values/scatter.hpp"
#include "tubula/filters/values/scatter_backend.hpp"

namespace tubula {
namespace {

constexpr struct OversamplingParameters {
  float roll_off = 0.3F;      ///< A fall of the power to this share in an octave is a cut-off.
  double shift_factor = 1.3;  ///< A shift by half a voxel empties this much, and adds no voxel.
  double sure_factor = 1.42;  ///< From here the factor counts in full.
  double max_factor = 1.55;   ///< Beyond this, the scanner's own blur outweighs the voxels'.
} kOversampling;

constexpr int kLongestProfile = 32;
constexpr int kShortestLine = 12;
constexpr Index kLines = 256;
constexpr int kNyquist = 32;  // Its bin.
using Spectrum = std::array<float, kNyquist + 1>;

/// The power in the steps along scattered lines. Each line counts alike, or a few edges would decide.
Spectrum spectrum_along(const Context& context, const Image& floats, int axis) {
  const Index3& size = floats.geometry().size;
  const Index3 strides{1, size.x, size.x * size.y};
  const auto length = static_cast<int>(std::min<Index>(kLongestProfile, size[axis]));
  Index3 starts = size;
  starts[axis] -= length - 1;
  std::vector<Index> offsets;
  for (Index line = 0; line < kLines; ++line) {
    const Index first = dot(scattered_voxel(starts, line), strides);
    for (int i = 0; i < length; ++i) offsets.push_back(first + i * strides[axis]);
  }
  const std::vector<float> values = values_at(context, floats, offsets);

  std::array<std::array<std::complex<float>, kNyquist + 1>, kLongestProfile> waves;
  for (int i = 1; i < length; ++i) {
    const double window = std::pow(std::sin(std::numbers::pi * i / length), 2);
    for (int bin = 0; bin <= kNyquist; ++bin)
      waves[i][bin] = std::complex<float>(std::polar(window, std::numbers::pi * i * bin / kNyquist));
  }
  Spectrum sum{};
  for (const float* line = values.data(); line != values.data() + values.size(); line += length) {
    std::array<std::complex<float>, kNyquist + 1> amplitudes{};
    for (int i = 1; i < length; ++i) {
      for (int bin = 0; bin <= kNyquist; ++bin) amplitudes[bin] += waves[i][bin] * (line[i] - line[i - 1]);
    }
    Spectrum power;
    std::ranges::transform(amplitudes, power.begin(), [](std::complex<float> a) { return std::norm(a); });
    const float total = std::accumulate(power.begin(), power.end(), 0.0F);
    if (!std::isnormal(total)) continue;
    for (int bin = 0; bin <= kNyquist; ++bin) sum[bin] += power[bin] / total;
  }
  return sum;
}

/// The Nyquist frequency over the first at which the power has fallen steeply within an octave.
double oversampling_of(const Spectrum& power) {
  constexpr int kFirstBin = kNyquist / 3;
  const auto excess = [&](int bin) {
    return power[bin] - kOversampling.roll_off * (power[bin / 2] + power[(bin + 1) / 2]) / 2;
  };
  for (int bin = kFirstBin; bin <= kNyquist; ++bin) {
    if (excess(bin) >= 0) continue;
    const double back = bin == kFirstBin ? 0 : excess(bin) / (excess(bin) - excess(bin - 1));
    return kNyquist / (bin - back);
  }
  return 1;
}

}  // namespace

double oversampling(const Context& context, const Image& floats) {
  double factor = kOversampling.max_factor;
  const Geometry& geometry = floats.geometry();
  for (int axis = geometry.dimension() - 1; axis >= 0 && factor > kOversampling.shift_factor; --axis) {
    if (geometry.size[axis] < kShortestLine) return 1;
    factor = std::min(factor, oversampling_of(spectrum_along(context, floats, axis)));
  }
  return std::lerp(1.0, factor,
                   std::clamp((factor - kOversampling.shift_factor) /
                                  (kOversampling.sure_factor - kOversampling.shift_factor),
                              0.0, 1.0));
}

}  // namespace tubula
