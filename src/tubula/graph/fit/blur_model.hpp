#pragma once

#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// Undoes what blur does to a half-maximum outline: it widens thin vessels and slightly narrows thick ones.
/// The model is a uniform disc (in 2D, a bar) under a Gaussian.
class BlurModel {
 public:
  BlurModel(int dimension, float blur);

  /// With the blur that the edges of the network's vessels show, and no less than `least_blur`.
  static BlurModel fitted(const Context& context, const Network& network, float least_blur);

  float blur() const { return blur_; }
  float true_radius(float outline_radius) const;
  /// The grey value at `offset` from the axis, for offsets near the wall.
  float level_at(const Lumen& lumen, float offset) const;
  /// How much of its contrast a vessel of this true radius keeps on its axis, and the inverse.
  float shown_share(double radius) const;
  float radius_showing(float share) const;

 private:
  /// A blurred vessel, with lengths in units of the blur.
  struct Profile {
    float radius;
    float outline_radius;
    float edge_width;
  };

  static std::vector<Profile> tabulate(int dimension);
  Profile profile_at(float outline_radius) const;
  /// In units of the blur, the outline radius of the vessel in which that is `shape` times the edge width.
  float outline_of_shape(float shape) const;

  const std::vector<Profile>* table_;
  int dimension_;
  float blur_;
};

}  // namespace tubula
