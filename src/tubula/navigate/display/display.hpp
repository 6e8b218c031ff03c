#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "tubula/core/camera.hpp"
#include "tubula/navigate/plan/approach.hpp"
#include "tubula/render/draw/canvas.hpp"

namespace tubula {

/// What is drawn over the views.
struct Guide {
  Target target;
  Approach approach;
};

/// Draws frames beside their virtual views, which get the lens's distortion.
class Display {
 public:
  /// The wall must outlive it.
  Display(const Context& context, const Wall& wall, const Camera& camera);

  /// `frame` is on the host. `guide` may be null.
  Image draw(const Image& frame, const Pose& pose, double confidence, bool is_lost, std::string_view bronchus,
             const Guide* guide) const;

 private:
  Canvas real_view(const Image& frame) const;
  Canvas virtual_view(const Pose& pose) const;
  std::optional<PanelPoint> place_of(const Pose& pose, const Vec3& point) const;
  void draw_route(Canvas& canvas, const Pose& pose, const Branch& route) const;
  void draw_target(Canvas& canvas, const Pose& pose, const Guide& guide) const;

  /// Where a pixel of the panel lies in the pinhole's picture: a pixel, and 256ths of the way to the next.
  struct Source {
    std::int32_t offset = -1;
    std::uint8_t right = 0;
    std::uint8_t down = 0;
  };

  Context context_;
  const Wall& wall_;
  Index shrink_;
  Camera panel_;
  double widest_slope_;
  Lens pinhole_;
  std::vector<Source> sources_;
};

}  // namespace tubula
