#pragma once

#include <span>
#include <vector>

#include "tubula/graph/network.hpp"

namespace tubula {

/// The tubes of a network as they would be without their short swellings.
class ReferenceTubes {
 public:
  struct Ball {
    Vec3f centre;
    float radius;
    int path;
    int sample;
  };

  ReferenceTubes(const Context& context, const Network& network);

  const Ball& at(int path, int sample) const { return lines_[path][sample]; }

  /// Balls that fill the tubes for as long as these run from a sample through the space within `reach` of it.
  std::vector<Ball> around(int path, int sample, float reach) const;

 private:
  const Network& network_;
  NodeEnds ends_;
  std::vector<std::vector<Ball>> lines_;
};

/// The ball whose surface a place is least far outside of, and how far that is.
struct Clearance {
  const ReferenceTubes::Ball* ball;
  float height;
};

/// For each place. There is at least one ball.
std::vector<Clearance> clearances(const std::vector<ReferenceTubes::Ball>& balls,
                                  std::span<const Vec3f> places);

}  // namespace tubula
