// What a vessel looks like across, beside the others around it. Arteries are lighter than veins of their
// width, and have a bright stripe along the middle.
#pragma once

#include <array>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"

namespace tubula::retina {

/// Here and elsewhere, `pixel` is the size of one where a usual field of view is so many wide.
inline constexpr double kUsualField = 1024;
inline constexpr double kStationLength = 8;

/// A short stretch of a branch, clear of its junctions.
struct Station {
  int branch = 0;
  int first = 0;  ///< Among the branch's points.
  int end = 0;
  Vec3 position;
  double radius = 0;
};

std::vector<Station> stations_of(const Graph& graph, double pixel);

/// How much darker than the retina beside it a vessel is, from its axis outward, in red, green and blue.
struct CrossProfile {
  static constexpr int kSteps = 6;

  double step = 0;
  std::array<std::array<float, kSteps>, 3> darkness{};
  std::array<float, 3> ground{};  ///< The logarithm of the retina's brightness.
  float noise = 0;                ///< Of the green beside the vessel, as a share of that brightness.
  float tilt = 0;                 ///< How much the two sides differ, as a share of that brightness.
};

/// The photograph is on the host, and lies where the graph does.
std::vector<CrossProfile> cross_profiles(const Context& host, const Image& photograph, const Graph& graph,
                                         const std::vector<Station>& stations, double pixel);

inline constexpr int kAppearanceSize = 40;
using Appearance = std::array<float, kAppearanceSize>;

/// The profiles, compared with those of vessels nearby that are about as wide, so that light and camera
/// drop out.
std::vector<Appearance> appearances(const Context& host, const std::vector<Station>& stations,
                                    const std::vector<CrossProfile>& profiles, double pixel);

/// For each, the logarithm of the odds that it is a vein's, by the embedded network.
std::vector<float> vein_logits(const std::vector<Appearance>& appearances);

}  // namespace tubula::retina
