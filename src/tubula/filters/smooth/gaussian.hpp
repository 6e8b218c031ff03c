#pragma once

#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/slabs.hpp"

namespace tubula {

/// How an image continues past its edge.
enum class Border {
  repeat,  ///< f(-i) = f(0).
  slope,   ///< f(-i) = 2 f(0) - f(i). A ramp stays a ramp, and smoothing twice is smoothing once by more.
};

/// A float image smoothed by a Gaussian, as a new image on the context's device; the edge value is repeated.
/// `sigma` is given per axis in the image's length unit. 0 leaves an axis alone, and a 2D image ignores z.
/// The kernel's variance is sigma squared, also below one voxel.
Image gaussian(const Context& context, const Image& floats, const Vec3& sigma);

/// How many voxels a kernel reaches to each side.
Index smoothing_radius(double sigma_in_voxels);

/// The most bytes that smoothing an image of this size takes, besides its two volumes.
std::size_t smoothing_scratch(const Context& context, const Index3& size, const Vec3& sigma_in_voxels);

/// Smooths again and again within the same two volumes of working memory.
class Smoother {
 public:
  explicit Smoother(Border border) : border_(border) {}

  /// As `gaussian`. The next call overwrites the result, and may take it as its input. All images must have
  /// the same geometry.
  Image operator()(const Context& context, const Image& floats, const Vec3& sigma);

 private:
  Border border_;
  Image first_;
  Image second_;
};

/// What any pass of a search for vessels needs per tile: at most, to smooth by two voxels.
TileNeeds search_needs(const Context& context);

/// `gaussian` as such a pass. Along an axis of eight voxels or more, `sigma` is at most two of them.
Image gaussian_pass(const Context& context, const Image& floats, const Vec3& sigma, const ProgressSpan& span);

/// The same for an image that nothing else reads, which it may overwrite.
Image gaussian_pass_over(const Context& context, Image floats, const Vec3& sigma, const ProgressSpan& span);

/// What `gaussian` of the whole volume has in a slab. `floats` has the slices within its reach.
SlabImage gaussian_in(const Context& context, const SlabImage& floats, const Slab& slab, const Vec3& sigma);

// The lists of Gaussian scales that users give.

/// Throws a usage error unless all are positive and finite.
void check_sigmas(const std::vector<double>& sigmas);

/// Sorted, each once.
std::vector<double> ascending(std::vector<double> sigmas);

}  // namespace tubula
