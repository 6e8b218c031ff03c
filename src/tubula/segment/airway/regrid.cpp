#include "tubula/segment/airway/stages.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <span>

#include "tubula/compute/memory.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/parallel.hpp"

namespace tubula::airway {
namespace {

constexpr struct IsotropicGridParameters {
  float min_voxel_mm = 0.65F;    ///< About a scanner's resolution. Finer only costs time.
  float max_voxel_mm = 0.95F;    ///< Coarser cannot hold a small bronchus and its wall.
  float margin_mm = 120;         ///< How far bronchi are seen past the initial tree.
  float own_blur_share = 0.17F;  ///< With these two, resampling a scan changes its tree least.
  float scan_blur_share = 0.05F;
} kIsotropic;

/// The variance, in square millimetres, of the blur that voxels add: those of the isotropic grid, beyond what
/// the finest do, and those of the scan.
float blur_of(float voxel, float spacing) {
  return kIsotropic.own_blur_share * (voxel * voxel - kIsotropic.min_voxel_mm * kIsotropic.min_voxel_mm) +
         kIsotropic.scan_blur_share * spacing * spacing;
}

constexpr float kPureAir = -1000;  ///< In Hounsfield units.
constexpr float kLobes = 3;

float lanczos(float x) {
  const float angle = std::numbers::pi_v<float> * x;
  if (std::abs(x) >= kLobes) return 0;
  return std::abs(x) < 1e-4F ? 1 : kLobes * std::sin(angle) * std::sin(angle / kLobes) / (angle * angle);
}

/// Lanczos interpolation along one axis, sharpened by as much as the voxels blur.
class Kernel {
 public:
  Kernel(Index voxels, float spacing, float start, float voxel, Index count) : firsts_(count) {
    const float unit = std::max(voxel, spacing);
    const float reach = (kLobes + 0.5F) * unit / spacing;
    const auto full = static_cast<Index>(std::ceil(2 * reach));
    // A second difference over half a unit has a variance of half a square unit.
    const float sharpening = 2 * blur_of(voxel, spacing) / (unit * unit);
    taps_ = std::min(full, voxels);
    weights_.resize(count * taps_);
    for (Index i = 0; i < count; ++i) {
      const float at = (start + static_cast<float>(i) * voxel) / spacing;
      const auto low = static_cast<Index>(std::floor(at - reach)) + 1;
      firsts_[i] = std::clamp<Index>(low, 0, voxels - taps_);
      float* weights = &weights_[i * taps_];
      for (Index k = low; k < low + full; ++k) {
        const float x = (static_cast<float>(k) - at) * spacing / unit;
        weights[std::clamp<Index>(k, 0, voxels - 1) - firsts_[i]] +=
            lanczos(x) + sharpening * (2 * lanczos(x) - lanczos(x - 0.5F) - lanczos(x + 0.5F));
      }
      const float sum = std::accumulate(weights, weights + taps_, 0.0F);
      for (Index k = 0; k < taps_; ++k) weights[k] /= sum;
    }
  }

  /// The voxels of the scan that it reads.
  Index first() const { return firsts_.front(); }
  Index span() const { return firsts_.back() + taps_ - first(); }

  /// Row `i` of the result, from rows that lie `stride` apart. `rows` is the `first()` of them.
  void blend(Index i, const float* rows, Index stride, Index length, float* __restrict result) const {
    std::fill_n(result, length, 0.0F);
    for (Index k = 0; k < taps_; ++k) {
      const float weight = weights_[i * taps_ + k];
      const float* row = rows + (firsts_[i] - first() + k) * stride;
      for (Index x = 0; x < length; ++x) result[x] += weight * row[x];
    }
  }

 private:
  std::vector<Index> firsts_;
  Index taps_;
  std::vector<float> weights_;
};

void transpose(const float* values, Index rows, Index columns, float* __restrict result) {
  constexpr Index kBand = 16;
  for (Index band = 0; band < rows; band += kBand) {
    for (Index column = 0; column < columns; ++column) {
      for (Index row = band; row < std::min(band + kBand, rows); ++row)
        result[column * rows + row] = values[row * columns + column];
    }
  }
}

/// The box of `size` even voxels whose first lies at `corner`, on the host.
Image resampled(const Context& context, const Scan& scan, const Vec3f& corner, float voxel,
                const Index3& size) {
  const Context host = host_context(context);
  Image image = allocate_image(host, {.size = size, .spacing = {voxel, voxel, voxel}}, PixelType::float32);
  const Grid<float> result = write_grid<float>(image);
  const Index3& from = scan.values.size;
  const Kernel along_x(from.x, scan.spacing.x, corner.x, voxel, size.x);
  const Kernel along_y(from.y, scan.spacing.y, corner.y, voxel, size.y);
  const Kernel along_z(from.z, scan.spacing.z, corner.z, voxel, size.z);
  parallel_for(host, size.z, 6, [&](Index begin, Index end) {
    const Index width = along_x.span();
    std::vector<float> a(std::max(width, size.x) * std::max(along_y.span(), size.y));
    std::vector<float> b(a.size());
    for (Index z = begin; z < end; ++z) {
      for (Index y = 0; y < along_y.span(); ++y) {
        along_z.blend(z, &scan.values(along_x.first(), along_y.first() + y, along_z.first()), from.x * from.y,
                      width, &a[y * width]);
      }
      for (Index y = 0; y < size.y; ++y) along_y.blend(y, a.data(), width, width, &b[y * width]);
      transpose(b.data(), size.y, width, a.data());
      for (Index x = 0; x < size.x; ++x) along_x.blend(x, a.data(), size.y, size.y, &b[x * size.y]);
      // Nothing is darker than air. Beside a wall, what seems so would pass for a lumen.
      for (float& value : std::span(b).first(size.x * size.y))
        value = value > kPadding ? std::max(value, kPureAir) : value;
      transpose(b.data(), size.x, size.y, &result(0, 0, z));
    }
  });
  return image;
}

/// A segment of the isotropic grid that starts at `corner`, on the scan's. `tree` holds its parent there.
Segment moved_to(const Scan& scan, const Tree& tree, const Segment& segment, const Vec3f& corner,
                 float voxel) {
  Segment moved{.parent = segment.parent};
  const auto voxel_of = [&](std::size_t i) {
    return scan.nearest_voxel(corner + segment.path[i].as<float>() * voxel);
  };
  // The parent's lumen may end a little sooner on this grid, and the segment must still touch it.
  Index3 from = voxel_of(0);
  if (segment.parent >= 0) {
    const Vec3f start = scan.place_of(from);
    const Index3 inside = std::ranges::min(tree.segments[segment.parent].path, {}, [&](const Index3& other) {
      return distance(scan.place_of(other), start);
    });
    while (tree.reached.owner(from) < 0) {
      for (int axis = 0; axis < 3; ++axis) from[axis] += std::clamp<Index>(inside[axis] - from[axis], -1, 1);
    }
  }
  for (std::size_t i = 0; i < segment.path.size(); ++i) {
    CrossSection section = segment.sections[i];
    section.centre += corner;
    const Index3 shift = voxel_of(i) - from;
    const auto count = std::max<Index>({std::abs(shift.x), std::abs(shift.y), std::abs(shift.z), 1});
    for (Index k = 1; k <= count; ++k) {
      const float share = static_cast<float>(k) / static_cast<float>(count);
      moved.path.push_back(from + scan.voxel_at(scan.place_of(shift) * share));
      moved.sections.push_back(section);
      moved.steps.push_back(segment.steps[i] / static_cast<float>(count));
    }
    from += shift;
  }
  return moved;
}

}  // namespace

// The brightest voxel stays where it is in the patient, however the scan is padded.
IsotropicGrid::IsotropicGrid(const Context& context, const Scan& scan)
    : context_(context),
      scan_(scan),
      voxel_(std::clamp(std::cbrt(scan.spacing.x * scan.spacing.y * scan.spacing.z), kIsotropic.min_voxel_mm,
                        kIsotropic.max_voxel_mm)) {
  const Grid<const float>& values = scan.values;
  std::vector<const float*> of_slice(values.size.z);
  parallel_for(context, values.size.z, 1, [&](Index z, Index) {
    const float* first = values.row(0, z);
    float most = *first;
    for (const float* value = of_slice[z] = first; value != values.row(0, z + 1); ++value) {
      if (*value > most) [[unlikely]] {
        most = *value;
        of_slice[z] = value;
      }
    }
  });
  const float* brightest = std::ranges::max(of_slice, {}, [](const float* value) { return *value; });
  anchor_ = scan.place_of(values.voxel(brightest - values.data));
}

Tree IsotropicGrid::grow(const Tree& initial_tree, const Vec3f& seed, const StopPlane& stop_plane) const {
  const Vec3f extent = scan_.place_of(scan_.values.size - Index3{1, 1, 1});
  Vec3f corner;
  Index3 size;
  Index3 start;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::ranges::minmax(initial_tree.reached.voxels(), {},
                                                 [&](const Index3& voxel) { return voxel[axis]; });
    const float first = std::max(scan_.place_of(low)[axis] - kIsotropic.margin_mm, 0.0F);
    const float last = std::min(scan_.place_of(high)[axis] + kIsotropic.margin_mm, extent[axis]);
    corner[axis] = anchor_[axis] + voxel_ * std::ceil((first - anchor_[axis]) / voxel_);
    size[axis] = static_cast<Index>((last - corner[axis]) / voxel_) + 1;
    start[axis] = std::clamp<Index>(std::lround((seed[axis] - corner[axis]) / voxel_), 0, size[axis] - 1);
  }
  const Image floats = resampled(context_, scan_, corner, voxel_, size);
  const Scan even(floats, scan_.min_wall_contrast);
  Tree grown = grow_tree(context_, even, start, {stop_plane.place - corner, stop_plane.outward});
  add_flooded_segments(context_, even, grown);

  Tree tree{scan_.nearest_voxel(seed), {}, LumenMask(context_, scan_, stop_plane), grown.lung_length};
  for (const Segment& segment : grown.segments)
    tree.reached.add(tree.segments.emplace_back(moved_to(scan_, tree, segment, corner, voxel_)));
  return tree;
}

}  // namespace tubula::airway
