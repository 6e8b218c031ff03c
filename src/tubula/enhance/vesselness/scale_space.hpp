#pragma once

#include <optional>
#include <vector>

#include "tubula/compute/tiling.hpp"
#include "tubula/enhance/vesselness/backend.hpp"
#include "tubula/filters/smooth/gaussian.hpp"

namespace tubula {

/// Throws a usage error if the scales or gamma cannot be used.
void check_options(const VesselnessOptions& options);

/// The root of a view's largest strength, and the bound on its rounding error, in grey values.
struct ScalePeak {
  double height = 0;
  double error = 0;

  /// The height, or 0 if it means nothing.
  double significant() const;
};

/// The smoothed versions of an image, one at a time.
class ScaleSpace {
 public:
  /// It begins at the first of the options' sigmas.

  ScaleSpace(const Context& context, const Image& image, const VesselnessOptions& options);

  /// The grey value that a view's Hessian counts as 1.
  double unit() const { return unit_; }

  /// Valid until the next call. Ascending sigmas are the fastest.
  ScaleView view(double sigma);

  /// The root of a view's largest strength, in units, or 0 if that is within the rounding error.
  double peak(const ScaleView& view) const;
  ScalePeak peak_within(const ScaleView& view, const VoxelBox& box) const;

 private:
  void smooth_to(double sigma);

  const Context& context_;
  VesselnessMethod method_;
  Image floats_;
  double magnitude_ = 0;
  double unit_ = 1;
  double gain_ = 1;
  Smoother smoother_{Border::slope};
  Image smoothed_;
  double sigma_ = 0;
};

/// The halo and memory of a tile's `ScaleSpace` and its Hessians, for scales up to `sigma`. A stage adds its
/// name and its own needs.
TileNeeds scale_space_needs(const Context& context, const Geometry& geometry, double sigma);

/// The wider halo with which the Hessians in a tile's core are the whole image's to the last bit, when
/// `sigmas` are viewed in order.
Index3 exact_halo(const Geometry& geometry, const std::vector<double>& sigmas);

/// Each scale's peak in the core of the tile of `space`. It reports `span` of the tile's progress.
std::vector<ScalePeak> peaks_in_core(ScaleSpace& space, const Tile& tile, const std::vector<double>& sigmas,
                                     const ProgressSpan& span);

/// Each scale's peak over the whole image, in one pass through the tiles.
std::vector<ScalePeak> peaks_over_tiles(const Tiling& tiling, const Image& image,
                                        const VesselnessOptions& options, const std::vector<double>& sigmas,
                                        const ProgressSpan& span);

/// Half the largest Hessian norm over the scales. A flat image has none.
std::optional<double> automatic_gamma(const std::vector<ScalePeak>& peaks);

/// See `ScaleView::contrast`. It is 0 if the scale holds nothing to respond to.
double contrast_of(const ScaleSpace& space, const ScaleView& view, double gamma);
/// Jerman's, for a scale whose peak is known.
double jerman_contrast(const ScaleSpace& space, const ScalePeak& peak);

// The steps of `vesselness`, for a caller that holds only a part of the image at a time.

/// Checked, and with the ascending sigmas that an image of this geometry gets.
VesselnessOptions settled_options(const Geometry& whole, const VesselnessOptions& options);

TileNeeds vesselness_needs(const Context& context, const Geometry& whole, const VesselnessOptions& settled);

/// The response of a part. Frangi's method finds nothing without a gamma, and Jerman's needs the whole
/// image's `peaks`.
Image vesselness_of_part(const Context& context, const Image& part, const VesselnessOptions& settled,
                         const std::vector<ScalePeak>& peaks);

}  // namespace tubula
