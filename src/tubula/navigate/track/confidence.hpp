#pragma once

#include <array>
#include <optional>

#include "tubula/navigate/track/ego_fit.hpp"
#include "tubula/navigate/tracker.hpp"

namespace tubula::tracking {

struct Detection {
  Landmark kind = Landmark::none;
  PicturePoint place;  ///< In the view.
};

/// Finds the flare, a small bright spot in the dark of the lumen, or else the centre of that dark. Of several
/// it prefers those near `expected`, a place in the view.
Detection find_landmark(const float* thumbnail, const PicturePoint& expected);

/// Gives each frame its `Motion::confidence`, in the light of the frames before it.
class ConfidenceEstimator {
 public:
  struct Evidence {
    const MatchTable& matches;
    const EgoFit& fit;
    Detail detail;  ///< That of the fine strips.
    Landmark landmark;
    const float* thumbnail;
  };

  double confidence_in(const Evidence& evidence);

  /// The wall's contrast lately, against which blur shows.
  float usual_detail() const { return usual_.median; }

 private:
  /// Factors of the confidence: for blur, and for what may cover the lens.
  double sharpness_of(const Evidence& evidence) const;
  double clearness_of(const Evidence& evidence) const;

  bool looks_as_before(const float* thumbnail) const;
  void remember(const Evidence& evidence, double confidence);

  Detail usual_;
  float usual_misfit_ = 0;
  std::optional<double> scatter_;
  bool lost_ = false;
  bool has_trusted_ = false;
  std::array<float, kThumbnailPixels> trusted_{};  ///< The thumbnail of the last frame that was sure.
};

}  // namespace tubula::tracking
