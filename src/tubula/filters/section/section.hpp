#pragma once

#include <functional>
#include <span>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/memory.hpp"

namespace tubula {

/// Where to cut a tube. Positions are lengths along the image's index axes, from voxel 0,0,0.
struct Cut {
  Vec3f centre;
  Vec3f axis;    ///< A unit vector.
  float radius;  ///< A guess, good to a factor of about 1.5.
};

/// A line along which to seek a lumen's wall.
struct Ray {
  Vec3f from;
  Vec3f direction;  ///< A unit vector.
  float level;
  float reach;
};

/// A bright tube's cross-section, outlined at half maximum above its surroundings.
struct Section {
  Vec3f centre;
  float radius = 0;  ///< Of the circle with the outline's area. 0 when there is no outline.
  float longest_ray = 0;
  float peak = 0;
  float background = 0;
  float rim = 0;           ///< The mean over the rays of the brightest value on each, up to its wall.
  float brightest = 0;     ///< Of all values on the rays and around them.
  float open = 1;          ///< The share of directions in which the grey value does not fall.
  float hidden = 0;        ///< The share in which something brighter, or the image's edge, comes first.
  float irregularity = 0;  ///< The outline's RMS departure from a circle, over the radius.
  float aspect = 1;        ///< The longest diameter over the shortest. Open rays count as far as they went.
  /// The ratio of the axes of the ellipse that was fitted in place of a circle. The irregularity and
  /// `on_circle` then refer to it.
  float flatness = 1;
  float least_width = 0;  ///< Through the centre.
  float greatest_width = 0;
  float on_circle = 0;   ///< The share of directions in which the outline follows one circle.
  float edge_width = 0;  ///< From three quarters of the contrast down to a quarter.
  float ahead = 0;       ///< How far the lumen goes on along the axis, up to kLookAhead radii.
  float behind = 0;

  static constexpr float kLookAhead = 4;
  /// In units of the blur: from here up, a vessel shows its true shape and brightness.
  static constexpr float kUndimmedRadius = 3.5F;

  constexpr float contrast() const { return peak - background; }
  /// The standard deviation of the Gaussian that would give a straight edge this width.
  constexpr float edge_blur() const { return edge_width / 1.349F; }
  constexpr float half_maximum() const { return (peak + background) / 2; }

  /// Brighter around its centre than in it, as a bone is around its marrow.
  bool is_hollow(float noise) const;
  /// Closer to a tube's than to a plate's. Only a wide one may be flat, since blur rounds a thin one.
  bool is_compact(float blur) const;

  /// No cut through a ball passes this: one way or the other, its surface is within the cut's radius.
  constexpr bool is_elongated() const { return ahead > 1.4F * radius && behind > 1.4F * radius; }
  /// Closed and roughly round, which plates and junctions are not.
  constexpr bool is_round() const {
    return radius > 0 && open == 0 && hidden == 0 && aspect < 1.45F && on_circle > 0.8F;
  }

  /// The evidence for a vessel, from 0 to 1. Veins are often oval or three-cornered, so a closed
  /// outline counts for something; a narrow one for little, since blur closes the outline of any sliver of
  /// bone.
  float evidence(float blur) const;
};

/// An image as cross-sections are measured in it.
struct SectionImage {
  Image floats;     ///< On the context's device.
  float blur = 0;   ///< The least width that its edges can have, as a Gaussian's standard deviation.
  float noise = 0;  ///< The spread of its second differences.
  double oversampling = 1;
  bool is_mask = false;  ///< Its background is 0.
  /// If the voxels are with other processes, these ask them, and `floats` has only their geometry.
  std::function<std::vector<Section>(const std::vector<Cut>&)> remote_sections;
  std::function<std::vector<float>(const std::vector<Ray>&)> remote_rays;
};

/// Smooths just enough for outlines to be traced through noise and voxel steps. It takes the voxels to be
/// `oversampling` times as large as they are. It may overwrite `floats`.
SectionImage prepare_sections(const Context& context, Image floats, double oversampling = 1);

/// The standard deviation of that smoothing.
double section_smoothing(const Geometry& geometry);

/// The `blur` that it leaves.
float section_blur(const Geometry& geometry);

/// What an outline may be taken for. Seeking an ellipse takes longer, and needs a cut that is known to be
/// through a vessel.
enum class Outlines { circles, ellipses };

UnsetVector<Section> measure_sections(const Context& context, const SectionImage& image,
                                      std::span<const Cut> cuts, Outlines outlines = Outlines::circles);

/// How far each ray goes before the grey value falls below its level, and at most its reach. Beyond the
/// image, the values of its edge go on.
std::vector<float> cast_rays(const Context& context, const SectionImage& image, std::span<const Ray> rays);

using VoxelReader = std::function<float(const Index3&)>;

/// What the CPU back end finds, to the bit and with ellipses, in an image that has only its geometry. It runs
/// on the calling thread, and asks `voxel` only for places inside the image.
std::vector<Section> measure_sections(const SectionImage& image, const VoxelReader& voxel,
                                      const std::vector<Cut>& cuts);
std::vector<float> cast_rays(const SectionImage& image, const VoxelReader& voxel,
                             const std::vector<Ray>& rays);

/// The image's values between its voxels.
std::vector<float> sample_values(const Context& context, const SectionImage& image,
                                 const std::vector<Vec3f>& places);

}  // namespace tubula
