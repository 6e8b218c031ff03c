#include "tubula/phantom/scope/path.hpp"

#include <algorithm>
#include <array>

#include "tubula/core/message.hpp"
#include "tubula/graph/edit/route.hpp"
#include "tubula/phantom/random.hpp"

namespace tubula {
namespace {

/// A hand's unsteadiness, between -1 and 1: slow drifts and a slight tremor.
class Sway {
 public:
  explicit Sway(Random& random) {
    constexpr std::array kPeriodsInFrames{260.0, 110.0, 45.0, 9.0};
    constexpr std::array kHeights{0.55, 0.33, 0.11, 0.01};
    for (std::size_t i = 0; i < waves_.size(); ++i) {
      waves_[i] = {kHeights[i], 360 * kDegree / kPeriodsInFrames[i] * random.uniform(0.8, 1.25),
                   random.uniform(0, 360 * kDegree)};
    }
  }

  double at(Index frame) const {
    double sum = 0;
    for (const Wave& wave : waves_)
      sum += wave.height * std::sin(wave.rate * static_cast<double>(frame) + wave.phase);
    return sum;
  }

 private:
  struct Wave {
    double height;
    double rate;
    double phase;
  };
  std::array<Wave, 4> waves_{};
};

class Hand {
 public:
  explicit Hand(const BronchoscopyOptions& options)
      : frames_(options.frames), wander_(options.wander), random_(Random(options.seed).fork(1)) {}

  /// How far the scope is in at each frame, in usual steps. A long video pauses once and backs up once.
  std::vector<double> insertion() const {
    constexpr Index kLongVideo = 80;
    const auto dip = [&](Index frame, double share, double width) {
      const double off = (static_cast<double>(frame) - share * static_cast<double>(frames_)) / width;
      return frames_ < kLongVideo ? 0 : std::min(1.0, 1.5 * std::exp(-off * off));
    };
    std::vector<double> steps{0};
    for (Index frame = 1; frame < frames_; ++frame) {
      const double speed = 1 + 0.5 * speed_.at(2 * frame);
      steps.push_back(steps.back() + speed * (1 - dip(frame, 0.3, 6) - 1.8 * dip(frame, 0.62, 8)));
    }
    return steps;
  }

  Vec3 off_axis(Index frame, const RouteFrame& place) const {
    constexpr double kShareOfRadius = 0.35;
    return (place.across * right_.at(frame) + place.down * down_.at(frame)) *
           (kShareOfRadius * wander_ * place.radius);
  }

  /// A camera that is aimed at `sight`, but for the hand's roll and unsteadiness.
  Pose aimed(Index frame, const Vec3& position, const Vec3& sight, const Vec3& across) const {
    constexpr double kAside = 7 * kDegree;
    constexpr double kRoll = 50 * kDegree;
    const Vec3 ahead = normalized(sight - position);
    const Vec3 down = normalized(cross(ahead, across));
    return Pose{position, cross(down, ahead), down, ahead}
        .moved({}, Vec3{pitch_.at(frame), yaw_.at(frame), 0} * (kAside * wander_))
        .moved({}, {0, 0, kRoll * roll_.at(frame)});
  }

 private:
  Index frames_;
  double wander_;
  Random random_;
  Sway speed_{random_};
  Sway right_{random_};
  Sway down_{random_};
  Sway pitch_{random_};
  Sway yaw_{random_};
  Sway roll_{random_};
};

constexpr double kRouteStep = 0.25;

RouteFrame place_at(const std::vector<RouteFrame>& route, double along) {
  const double index = std::clamp(along / kRouteStep, 0.0, static_cast<double>(route.size() - 1));
  const std::size_t before = std::min(static_cast<std::size_t>(index), route.size() - 2);
  const auto mix = [&](auto RouteFrame::*member) {
    return route[before].*member +
           (route[before + 1].*member - route[before].*member) * (index - static_cast<double>(before));
  };
  return {mix(&RouteFrame::position), mix(&RouteFrame::across), mix(&RouteFrame::down),
          mix(&RouteFrame::ahead), mix(&RouteFrame::radius)};
}

/// Moves positions off the wall by pushes that are spread over neighbouring frames, so that none jerks.
void keep_clear(std::vector<Vec3>& positions, const std::function<double(const Vec3&)>& clearance) {
  constexpr double kTipRadius = 1.5;
  constexpr double kLeast = 0.2;
  constexpr int kRounds = 40;
  constexpr double kProbe = 0.3;
  const Index count = std::ssize(positions);
  const Index reach = count / 60;
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<Vec3> before = positions;
    for (Index i = 0; i < count; ++i) {
      const double lack = kTipRadius - clearance(before[i]);
      if (lack <= 0) continue;
      Vec3 slope;
      for (int axis = 0; axis < 3; ++axis) {
        Vec3 probe;
        probe[axis] = kProbe;
        slope[axis] = (clearance(before[i] + probe) - clearance(before[i] - probe)) / (2 * kProbe);
      }
      for (Index j = std::max<Index>(i - reach, 0); j <= std::min(i + reach, count - 1); ++j) {
        const auto weight = static_cast<double>(reach + 1 - std::abs(j - i));
        positions[j] += slope * (0.2 * lack * weight / static_cast<double>((reach + 1) * (reach + 1)));
      }
    }
  }
  for (const Vec3& position : positions) {
    if (clearance(position) >= kLeast) continue;
    throw input_error(
        "the airway is too narrow for a scope at {:.0f},{:.0f},{:.0f}; try another seed, or less wander",
        position.x, position.y, position.z);
  }
}

/// In thick slices a thin bronchus may all but close. The scope stops before that, if it is near its goal.
double reachable_goal(const Descent& descent, const std::vector<RouteFrame>& route,
                      const std::function<double(const Vec3&)>& clearance) {
  constexpr double kMostShortfall = 12;
  constexpr double kLeastRadius = 1;
  double along = std::max(descent.goal - kMostShortfall, (descent.start + descent.goal) / 2);
  while (along < descent.goal && clearance(place_at(route, along).position) >= kLeastRadius)
    along += kRouteStep;
  return std::min(along, descent.goal);
}

Index branch_at(const Descent& descent, const Vec3& position) {
  const std::vector<Vec3>& points = descent.route.points;
  const auto away = [&](const Vec3& point) { return distance(point, position); };
  return descent.branches[std::ranges::min_element(points, {}, away) - points.begin()];
}

}  // namespace

std::vector<BronchoscopyFrame> path_in_cylinder(const BronchoscopyOptions& options) {
  const double usual_step = options.radius / 32;
  const Hand hand(options);
  const std::vector<double> insertion = hand.insertion();
  std::vector<BronchoscopyFrame> frames;
  for (Index frame = 0; frame < options.frames; ++frame) {
    const Vec3 axis{0, 0, insertion[frame] * usual_step};
    const RouteFrame place{axis, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, options.radius};
    frames.push_back({hand.aimed(frame, axis + hand.off_axis(frame, place),
                                 axis + Vec3{0, 0, 8 * options.radius}, place.across)});
  }
  return frames;
}

std::vector<BronchoscopyFrame> path_in_airway(const Descent& descent,
                                              const std::function<double(const Vec3&)>& clearance,
                                              const BronchoscopyOptions& options) {
  constexpr double kSightAhead = 12;
  const std::vector<RouteFrame> route = frames_along(descent.route, kRouteStep);
  const Hand hand(options);
  std::vector<double> along = hand.insertion();
  const double usual_step =
      (reachable_goal(descent, route, clearance) - descent.start) / std::max(std::ranges::max(along), 1.0);
  std::vector<Vec3> positions;
  for (Index frame = 0; frame < options.frames; ++frame) {
    along[frame] = descent.start + along[frame] * usual_step;
    const RouteFrame place = place_at(route, along[frame]);
    positions.push_back(place.position + hand.off_axis(frame, place));
  }
  keep_clear(positions, clearance);
  std::vector<BronchoscopyFrame> frames;
  for (Index frame = 0; frame < options.frames; ++frame) {
    const RouteFrame place = place_at(route, along[frame]);
    // The tip's stiffness keeps it from looking straight at where it is steered.
    const Vec3 sight = place_at(route, along[frame] + kSightAhead).position + place.ahead * (kSightAhead / 2);
    frames.push_back(
        {hand.aimed(frame, positions[frame], sight, place.across), branch_at(descent, place.position)});
  }
  return frames;
}

}  // namespace tubula
