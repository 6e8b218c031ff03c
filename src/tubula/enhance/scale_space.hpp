#pragma once

#include <optional>
#include <vector>

#include "tubula/enhance/vesselness_backend.hpp"
#include "tubula/filters/gaussian.hpp"
#include "tubula/filters/scales.hpp"

namespace tubula {

/// Throws a usage error if the scales or gamma cannot be used.
void check_options(const VesselnessOptions& options);

/// The smoothed versions of an image, one at a time.
class ScaleSpace {
 public:
  ScaleSpace(const Context& context, const Image& image, const VesselnessOptions& options);

  /// The grey value that a view's Hessian counts as 1.
  double unit() const { return unit_; }

  /// Valid until the next call. Ascending sigmas are the fastest.
  ScaleView view(double sigma);

  /// The root of a view's largest strength, in units. It is 0 where rounding error alone could account for
  /// it.
  double peak(const ScaleView& view) const;

 private:
  bool can_continue_to(double sigma) const;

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

/// Half the largest Hessian norm over the scales. A flat image has none.
std::optional<double> automatic_gamma(ScaleSpace& space, const std::vector<double>& sigmas);

/// See `ScaleView::contrast`. It is 0 if the scale holds nothing to respond to.
double contrast_of(const ScaleSpace& space, const ScaleView& view, double gamma);

}  // namespace tubula
