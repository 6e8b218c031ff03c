#pragma once

#include <optional>
#include <span>

#include "tubula/core/pose.hpp"

namespace tubula {

/// A row of motion.csv. In the truth, a confidence of 0 marks a step that the video does not show.
struct MotionStep {
  Vec3 shift_mm;
  double roll_deg = 0;
  double confidence = 0;
};

/// The errors are root mean squares over the steps that the video shows, however sure the result is of them.
struct MotionScore {
  Index shown = 0;
  std::optional<double> roll_error;
  std::optional<double> advance_error;
  std::optional<double> shift_error;  ///< Of the sideways vector.
  std::optional<double> drift;        ///< The error of the summed advance, as a share of the true sum.
  Index doubted = 0;                  ///< Shown steps with a confidence below 0.5.
  Index hidden = 0;
  Index invented = 0;  ///< Hidden steps with a confidence of 0.5 or more and a wrong motion.
};

/// Both have an entry for each step.
MotionScore score_motion(std::span<const MotionStep> result, std::span<const MotionStep> truth);

/// A row of poses.csv.
struct PoseEstimate {
  std::optional<Pose> pose;
  bool lost = false;  ///< By its own account.
};

/// The errors are in mm and degrees, over all frames that have a pose.
struct PoseScore {
  std::optional<double> median_position_error;
  std::optional<double> median_angle_error;
  std::optional<double> p95_position_error;
  std::optional<double> p95_angle_error;
  Index lost = 0;       ///< Frames without a pose, that say they are lost, or over 5 mm or 20 degrees off.
  Index unnoticed = 0;  ///< Those that are that far off, and do not say so.
};

/// Both have an entry for each frame.
PoseScore score_poses(std::span<const PoseEstimate> result, std::span<const Pose> truth);

}  // namespace tubula
