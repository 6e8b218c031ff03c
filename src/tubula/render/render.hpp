#pragma once

#include <optional>
#include <vector>

#include "tubula/core/graph.hpp"
#include "tubula/render/draw/canvas.hpp"
#include "tubula/render/scene/viewpoint.hpp"

namespace tubula {

enum class RenderMode { mip, volume, surface, slices, walls, inside };

/// Whatever is left out is taken from the image.
struct RenderOptions {
  RenderMode mode = RenderMode::mip;
  std::vector<Side> views;  ///< A panel for each.
  double azimuth = 0;       ///< Degrees, as in `seen_from`.
  double elevation = 0;
  Index width = 0;  ///< Of a panel.
  Index height = 0;
  double zoom = 1;
  std::optional<Window> window;
  std::optional<float> level;  ///< The grey value of a surface.
  std::optional<Vec3> at;      ///< The point in the middle of the picture, or the camera's place inside.
  std::optional<Vec3> toward;  ///< What the camera inside looks at.
  double field_of_view = 100;
  Image mask;   ///< Outlined on slices. It is on the host, on any grid.
  Graph graph;  ///< Its centerlines are drawn. Inside, it places the camera instead.
  bool scale_bar = true;
  bool orientation_letters = true;
};

struct Rendering {
  Image picture;                     ///< RGB, on the host.
  std::vector<Pose> cameras;         ///< One for each view.
  std::optional<double> pixel_size;  ///< Nothing in perspective.
  /// One for each image. A surface has its level as both ends.
  std::vector<Window> windows;
};

/// A picture of one host image, or of several side by side through the same cameras.
Rendering render(const Context& context, const std::vector<Image>& images, const RenderOptions& options = {});

}  // namespace tubula
