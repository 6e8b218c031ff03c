// From a retina's centerlines to its named trees and landmarks.
#pragma once

#include "tubula/pipeline/analyze.hpp"
#include "tubula/segment/learned/learned.hpp"

namespace tubula {

/// Finds the landmarks, tells arteries from veins unless the branches have labels, and grades the photograph,
/// which lies where the graph does. `pixel` is as in anatomy/retina/profiles.hpp.
void name_retina(const Context& context, const Image& photograph, const FundusSurvey& survey, double pixel,
                 Analysis& analysis);

/// That, for a graph that a mask gave, once its layers have been put together.
void name_given_retina(const Context& context, const Image& image, Analysis& analysis);

/// Makes a retina of a 2D graph that has a given disc, or arteries and veins. `disc` is in the image's
/// pixels.
void settle_disc(const std::optional<Disc>& disc, Analysis& analysis);

/// Throws a usage error unless the disc, in pixels, can belong to such an image.
void check_disc(const Disc& disc, const Geometry& geometry);

/// Replaces the warnings about a measured retina's disc and quality.
void warn_of_retina(Analysis& analysis);

/// For training: a photograph's graph before arteries and veins are parted, with its disc, and that `pixel`.
std::pair<Graph, double> unparted_vessels(const Context& context, const Image& photograph);

}  // namespace tubula
