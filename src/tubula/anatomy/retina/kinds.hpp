// Which vessels are arteries and which veins. After Estrada and others (IEEE TMI 34(12), 2015), the kind and
// the direction of all vessels are sought together, as those that make the likeliest trees.
#pragma once

#include <vector>

#include "tubula/anatomy/retina/profiles.hpp"

namespace tubula::retina {

/// What each station's own look says, as `vein_logits` gives it.
struct KindEvidence {
  std::vector<Station> stations;
  std::vector<float> logits;
};

/// For each station, those odds by everything: looks, forks, crossings, and the order around the disc.
std::vector<float> weighed_logits(const Context& host, const Graph& graph, const KindEvidence& evidence,
                                  double pixel);

/// Labels and names the branches, parts the vessels that only touch, and joins trees across short gaps.
void part_arteries_and_veins(const Context& host, Graph& graph, const KindEvidence& evidence, double pixel);

}  // namespace tubula::retina
