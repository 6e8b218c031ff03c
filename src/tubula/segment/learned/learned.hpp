// Segmentation by a trained network.
#pragma once

#include <cmath>

#include "tubula/compute/grid.hpp"
#include "tubula/nn/unet.hpp"

namespace tubula {

/// What a network finds, on the grid at which it works and on the context's device.
struct Prediction {
  Image logits;   ///< Above 0 in the lumen.
  Image classes;  ///< Floats, the number of each voxel's class from 0. Empty if the network tells none.
};

/// Throws an input error unless the network takes such an image.
void check_suits(const nn::UNet& network, const Geometry& geometry);

/// The grid over `box` of the image for a network that has a spacing.
Geometry working_grid(const nn::UNet& network, const Geometry& geometry, const VoxelBox& box);

/// `image` is on any device, and `grid` has its axes.
Prediction find_lumen(const Context& context, const nn::UNet& network, const Image& image,
                      const Geometry& grid);

/// What a small view of a whole 2D picture shows.
struct FundusSurvey {
  /// Vessels are sought where `field` is above this, since its dim edge still has some.
  static constexpr float kRimLogit = -3;

  float retina_logit = -INFINITY;  ///< The median over the field.
  bool shows_disc = false;
  double pixels = 0;    ///< The field's area, in those of its grid.
  Image field;          ///< On the host and a coarse grid: floats that are above 0 in the field of view.
  VoxelBox box;         ///< Around the field, in the picture's pixels.
  double diameter = 0;  ///< The field's longest chord, in the picture's unit.
};

/// If it finds no field of view, that is the whole frame.
FundusSurvey survey_fundus(const Context& context, const Image& picture);

enum class IsFundus { no, perhaps, yes };

/// Where the survey is unsure, an optic disc and a tree of dark vessels decide.
IsFundus is_fundus(const Context& context, const Image& picture, const FundusSurvey& survey);

/// The embedded network for a fundus photograph's vessels.
const nn::UNet& fundus_network();

}  // namespace tubula
