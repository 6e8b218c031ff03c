#pragma once

// What the modes of `render` share.

#include "tubula/render/draw/canvas.hpp"
#include "tubula/render/render.hpp"
#include "tubula/render/scene/survey.hpp"

namespace tubula {

struct Subject {
  Image image;   ///< On the host.
  Image floats;  ///< On the context's device. Empty until they are needed.
  Survey survey;
};

struct Scene {
  std::vector<Subject> subjects;
  RenderOptions options;  ///< With the views and the size filled in.
};

/// The panels of a picture: one for each camera, for one subject after another.
struct Panels {
  Lens lens;
  std::vector<Pose> cameras;
  std::vector<Canvas> panels;
  std::vector<Window> windows;
};

Panels render_slices(const Context& context, const Scene& scene);
Panels render_outside(const Context& context, const Scene& scene);
Panels render_inside(const Context& context, const Scene& scene);

/// The subject whose grey values another is shown by: the first, if the two are on the same scale.
const Survey& leading_survey(const Scene& scene, const Subject& subject);

Image floats_of(const Context& context, const Subject& subject);

/// The corners of a box of voxels in the patient frame.
std::vector<Vec3> corners_of(const Geometry& geometry, const VoxelBox& box);

/// Moves the cameras sideways to face their points, or `options.at`, and gives the lens that takes them in.
Lens frame(std::vector<Pose>& cameras, const std::vector<std::vector<Vec3>>& points, double margin,
           const RenderOptions& options);

/// Strokes the centerlines. `opacity` is told a point's pixel, depth and radius.
void stroke_centerlines(Canvas& canvas, const Graph& graph, const Lens& lens, const Pose& camera,
                        const std::function<float(const Vec3&, double)>& opacity);

/// Throws an input error unless the point is in the image. `what` names it.
void require_within(const Geometry& geometry, const Vec3& point, std::string_view what);

}  // namespace tubula
