// The optic disc, the fovea, and the eye's side.
#pragma once

#include <optional>
#include <vector>

#include "tubula/anatomy/retina/profiles.hpp"
#include "tubula/segment/learned/learned.hpp"

namespace tubula::retina {

/// How well the wide vessels fan out from each place, as they do from the disc.
class Convergence {
 public:
  Convergence(const Graph& graph, const std::vector<Station>& stations, double pixel);

  /// Over 1 at a usual disc, but also where two trunks part.
  double at(const Vec3& place) const;
  /// The best place, with the size that a disc has beside such vessels.
  std::optional<Disc> guess() const;
  /// The diameter of the widest vessels.
  double widest() const { return widest_; }

 private:
  struct Trunk {
    Vec3f position;
    Vec3f tangent;
    float weight;
  };

  std::vector<Trunk> trunks_;
  double pixel_;
  double widest_ = 0;
};

/// Fills in `Graph::retina` but for the quality. A disc that is there already stays.
void find_landmarks(const Context& host, const Image& photograph, const FundusSurvey& survey,
                    const std::vector<Station>& stations, double pixel, Graph& graph);

/// What can be told without a photograph.
void guess_landmarks(const std::vector<Station>& stations, double pixel, Graph& graph);

/// Gives a node to each vessel that runs through the disc, for its two halves to start from.
void cut_at_disc(Graph& graph);

}  // namespace tubula::retina
