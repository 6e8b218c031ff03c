#include "tubula/phantom/tree/shapes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"

namespace tubula {
namespace {

constexpr double kBackground = 200;
constexpr double kContrast = 400;

/// One bit for each of the points at which a voxel is sampled.
using Samples = std::uint64_t;
constexpr int kSamples = 64;

/// Fills one slice with the share of each voxel that solids take up, times their contrast.
class SlicePainter {
 public:
  SlicePainter(const Geometry& geometry, Index z, float* values)
      : size_(geometry.size), spacing_(geometry.spacing), z_(z), values_(values), taken_(size_.x * size_.y) {
    // A lattice with 64 distinct coordinates on each axis, where a 4x4x4 grid has four.
    for (int i = 0; i < kSamples; ++i) {
      const Vec3 cell = Index3{i, i * 25 % kSamples, i * 29 % kSamples}.as<double>();
      offsets_[i] = (cell - Vec3{1, 1, 1} * ((kSamples - 1) / 2.0)) / kSamples * spacing_;
    }
  }

  /// Also sets the voxels of `mask`, if there is one, whose centres are inside.
  template <class Shape>
  void paint(const Shape& shape, double contrast, std::uint8_t* mask = nullptr) {
    const Box box = bounds(shape);
    const auto first = [&](int axis) {
      return std::max<Index>(0, std::lround(box.low[axis] / spacing_[axis]));
    };
    const auto last = [&](int axis) {
      return std::min<Index>(size_[axis] - 1, std::lround(box.high[axis] / spacing_[axis]));
    };
    if (z_ < first(2) || z_ > last(2)) return;
    // A tapering tube's distance changes slightly faster than the position does.
    const double reach = 0.51 * norm(spacing_);
    for (Index y = first(1), last_y = last(1); y <= last_y; ++y) {
      for (Index x = first(0), last_x = last(0); x <= last_x; ++x) {
        const Index voxel = y * size_.x + x;
        const Vec3 centre = Index3{x, y, z_}.as<double>() * spacing_;
        const double outside = signed_distance(shape, centre);
        if (outside > reach) continue;
        if (mask != nullptr && outside <= 0) mask[voxel] = 1;
        const Samples free = ~taken_[voxel];
        const Samples won = outside < -reach ? free : samples_inside(shape, centre, free);
        taken_[voxel] |= won;
        values_[voxel] += static_cast<float>(contrast * std::popcount(won) / kSamples);
      }
    }
  }

 private:
  template <class Shape>
  Samples samples_inside(const Shape& shape, const Vec3& centre, Samples candidates) const {
    Samples inside = 0;
    for (; candidates != 0; candidates &= candidates - 1) {
      const int i = std::countr_zero(candidates);
      inside |= Samples{signed_distance(shape, centre + offsets_[i]) <= 0} << i;
    }
    return inside;
  }

  Index3 size_;
  Vec3 spacing_;
  Index z_;
  float* values_;
  std::vector<Samples> taken_;
  std::array<Vec3, kSamples> offsets_;
};

/// Diffuses an impulse to the variance asked for. A sampled Gaussian this narrow would blur too little.
std::vector<float> blur_kernel(double sigma_in_voxels) {
  const double variance = sigma_in_voxels * sigma_in_voxels;
  const auto steps = static_cast<int>(std::ceil(3 * variance));
  std::vector<double> kernel{1};
  for (int step = 0; step < steps; ++step) {
    const double side = variance / steps / 2;
    std::vector<double> wider(kernel.size() + 2);
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      wider[i] += side * kernel[i];
      wider[i + 1] += (1 - 2 * side) * kernel[i];
      wider[i + 2] += side * kernel[i];
    }
    kernel = wider;
  }
  return {kernel.begin(), kernel.end()};
}

/// Run number `run` of `source`, blurred across its `runs` neighbouring runs of `length` values each.
void blur_across(const std::vector<float>& kernel, const float* source, Index run, Index runs, Index length,
                 float* target) {
  const Index radius = std::ssize(kernel) / 2;
  std::fill_n(target, length, 0.0F);
  for (Index other = std::max<Index>(0, run - radius); other <= std::min(runs - 1, run + radius); ++other) {
    const float weight = kernel[other - run + radius];
    for (Index i = 0; i < length; ++i) target[i] += weight * source[other * length + i];
  }
}

void blur_slice(const std::vector<float>& along_x, const std::vector<float>& along_y, const Index3& size,
                float* slice) {
  const std::vector<float> sharp(slice, slice + size.x * size.y);
  const Index radius = std::ssize(along_x) / 2;
  std::vector<float> padded(size.x + 2 * radius);
  for (Index y = 0; y < size.y; ++y) {
    blur_across(along_y, sharp.data(), y, size.y, size.x, padded.data() + radius);
    float* row = slice + y * size.x;
    std::fill_n(row, size.x, 0.0F);
    for (Index tap = 0; tap <= 2 * radius; ++tap) {
      for (Index x = 0; x < size.x; ++x) row[x] += along_x[tap] * padded[x + tap];
    }
  }
}

/// The solids' contrast, blurred within each slice.
Image paint_scene(const Context& context, const PhantomBody& anatomy, double blur, Image& mask) {
  const Geometry& geometry = mask.geometry();
  Image contrast(geometry, PixelType::float32);
  const std::vector<float> along_x = blur_kernel(blur / geometry.spacing.x);
  const std::vector<float> along_y = blur_kernel(blur / geometry.spacing.y);
  parallel_for(context, geometry.size.z, 1, [&](Index z, Index) {
    float* slice = write_grid<float>(contrast).row(0, z);
    std::uint8_t* mask_slice = write_grid<std::uint8_t>(mask).row(0, z);
    SlicePainter painter(geometry, z, slice);
    for (const TubeSegment& vessel : anatomy.vessels) painter.paint(vessel, 1, mask_slice);
    for (const auto& lesion : anatomy.lesions) painter.paint(lesion.shape, lesion.contrast);
    for (const auto& bone : anatomy.bones) painter.paint(bone.shape, bone.contrast);
    blur_slice(along_x, along_y, geometry.size, slice);
  });
  return contrast;
}

}  // namespace

Phantom scan_scene(const Context& context, const PhantomBody& anatomy, const TreeOptions& options,
                   const Random& noise) {
  const Geometry geometry{.size = options.size, .spacing = options.spacing};
  const Index3& size = geometry.size;
  Phantom phantom{Image(geometry, PixelType::int16), Image(geometry, PixelType::uint8)};
  const Image contrast = paint_scene(context, anatomy, options.blur, phantom.mask);

  const std::vector<float> along_z = blur_kernel(options.blur / geometry.spacing.z);
  const double noise_level = options.contrast_to_noise > 0 ? 1 / options.contrast_to_noise : 0;
  const Vec3 middle = (size - Index3{1, 1, 1}).as<double>() / 2;
  const Vec3 ramp_per_voxel = anatomy.ramp * geometry.spacing;
  const auto image = write_grid<std::int16_t>(phantom.image);
  parallel_for(context, size.z, 1, [&](Index z, Index) {
    std::vector<float> slice(size.x * size.y);
    blur_across(along_z, contrast.data<float>(), z, size.z, std::ssize(slice), slice.data());
    Random random = noise.fork(z);
    for (Index y = 0; y < size.y; ++y) {
      for (Index x = 0; x < size.x; ++x) {
        double value = slice[y * size.x + x] + dot(ramp_per_voxel, Index3{x, y, z}.as<double>() - middle);
        if (noise_level > 0) value += noise_level * random.normal();
        image(x, y, z) = static_cast<std::int16_t>(
            std::rint(std::clamp(kBackground + kContrast * value, -32768.0, 32767.0)));
      }
    }
  });
  return phantom;
}

}  // namespace tubula
