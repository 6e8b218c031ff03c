#include "tubula/phantom/tree.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/message.hpp"
#include "tubula/phantom/tree/shapes.hpp"

namespace tubula {
namespace {

/// Each part has its own random stream, so that adding one leaves the others as they are.
enum Stream { kTree, kRamp, kBones, kLesions, kNoise };

constexpr double kBorder = 2.5;  // The mm that stay empty along each face.

void check(const TreeOptions& options) {
  for (int axis = 0; axis < 3; ++axis) {
    const double spacing = options.spacing[axis];
    if (!(spacing >= 0.01 && spacing <= 10))
      throw usage_error("the phantom's spacing is {} mm; give 0.01 to 10", spacing);
    const double extent = static_cast<double>(options.size[axis]) * spacing;
    if (options.size[axis] < 8 || extent < 20 || extent > 2000) {
      throw usage_error(
          "the phantom's size along {} is {} voxels of {} mm; give at least 8 voxels that span 20 to 2000 mm",
          "xyz"[axis], options.size[axis], spacing);
    }
  }
  if (!(options.contrast_to_noise >= 0)) {
    throw usage_error("the contrast-to-noise ratio is {}; give a positive one, or 0 for no noise",
                      options.contrast_to_noise);
  }
  const double most_blur = 5 * std::min({options.spacing.x, options.spacing.y, options.spacing.z});
  if (!(options.blur >= 0 && options.blur <= most_blur))
    throw usage_error("the blur is {} mm; give 0 to {:g}, which is five voxels", options.blur, most_blur);
  if (options.lesions < 0) throw usage_error("the number of lesions cannot be negative");
}

/// A gradient that adds up to 1 between two opposite corners.
Vec3 draw_ramp(const Vec3& extent, Random random) {
  const Vec3 way = random.direction();
  return way / dot(Vec3{std::abs(way.x), std::abs(way.y), std::abs(way.z)}, extent);
}

}  // namespace

Phantom tree_phantom(const Context& context, const TreeOptions& options) {
  check(options);
  const Random random(options.seed);
  const Vec3 extent = (options.size - Index3{1, 1, 1}).as<double>() * options.spacing;
  const Box room = Box{{}, extent}.grown(-kBorder);
  Graph graph = grow_tree(room, random.fork(kTree));
  if (graph.branches.empty()) throw usage_error("the phantom has no space for a tree; make it larger");

  PhantomBody anatomy{.vessels = segments_of(graph)};
  if (options.ramp) anatomy.ramp = draw_ramp(extent, random.fork(kRamp));
  if (options.bone) add_bones(anatomy, room, random.fork(kBones));
  add_lesions(anatomy, room, options.lesions, random.fork(kLesions));

  Phantom phantom = scan_scene(context, anatomy, options, random.fork(kNoise));
  phantom.graph = std::move(graph);
  return phantom;
}

}  // namespace tubula
