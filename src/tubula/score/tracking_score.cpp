#include "tubula/score/tracking_score.hpp"

#include <numbers>
#include <vector>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {

MotionScore score_motion(std::span<const MotionStep> result, std::span<const MotionStep> truth) {
  constexpr double kSure = 0.5;
  constexpr double kWrongMm = 0.1;
  constexpr double kWrongDegrees = 0.5;
  MotionScore score;
  double roll_squares = 0;
  Vec3 shift_squares;
  double depth = 0;
  double depth_error = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const double roll = std::remainder(result[i].roll_deg - truth[i].roll_deg, 360);
    const Vec3 shift = result[i].shift_mm - truth[i].shift_mm;
    const bool is_sure = result[i].confidence >= kSure;
    if (truth[i].confidence == 0) {
      ++score.hidden;
      score.invented += is_sure && (norm(shift) > kWrongMm || std::abs(roll) > kWrongDegrees);
      continue;
    }
    ++score.shown;
    score.doubted += !is_sure;
    roll_squares += roll * roll;
    shift_squares += shift * shift;
    depth += truth[i].shift_mm.z;
    depth_error += shift.z;
  }
  if (score.shown == 0) return score;
  const auto root_mean = [&](double sum) { return std::sqrt(sum / static_cast<double>(score.shown)); };
  score.roll_error = root_mean(roll_squares);
  score.advance_error = root_mean(shift_squares.z);
  score.shift_error = root_mean(shift_squares.x + shift_squares.y);
  if (depth != 0) score.drift = depth_error / depth;
  return score;
}

PoseScore score_poses(std::span<const PoseEstimate> result, std::span<const Pose> truth) {
  constexpr float kLostMm = 5;
  constexpr float kLostDegrees = 20;
  PoseScore score;
  std::vector<float> distances;
  std::vector<float> angles;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const auto& [pose, says_lost] = result[i];
    if (!pose) {
      ++score.lost;
      continue;
    }
    distances.push_back(static_cast<float>(distance(pose->position, truth[i].position)));
    angles.push_back(static_cast<float>(norm(turn_between(truth[i], *pose)) * 180 / std::numbers::pi));
    const bool is_off = distances.back() > kLostMm || angles.back() > kLostDegrees;
    score.lost += is_off || says_lost;
    score.unnoticed += is_off && !says_lost;
  }
  if (distances.empty()) return score;
  score.median_position_error = quantile(distances, 0.5);
  score.median_angle_error = quantile(angles, 0.5);
  score.p95_position_error = quantile(distances, 0.95);
  score.p95_angle_error = quantile(angles, 0.95);
  return score;
}

}  // namespace tubula
