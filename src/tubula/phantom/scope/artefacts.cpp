#include <algorithm>

#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/phantom/scope/view.hpp"

namespace tubula {
namespace {

double shorter_side(const Image& plane) {
  return static_cast<double>(std::min(plane.geometry().size.x, plane.geometry().size.y));
}

void defocus(const Context& context, double share_of_side, ScopeColours& colours) {
  const double sigma = share_of_side * shorter_side(colours[0]);
  for (Image& plane : colours) plane = gaussian(context, plane, {sigma, sigma, 0});
}

/// The lens lies on the mucosa, which glows red.
void touch_wall(const Context& context, ScopeColours& colours) {
  constexpr std::array kGlow{0.8F, 0.27F, 0.2F};
  defocus(context, 0.06, colours);
  for (int channel = 0; channel < 3; ++channel) {
    auto* values = colours[channel].data<float>();
    for (Index i = 0; i < colours[channel].geometry().voxel_count(); ++i)
      values[i] = kGlow[channel] + 0.1F * values[i];
  }
}

/// A bubble shows the scene behind it small and upside down, within a dark ring, and has a highlight.
void add_bubble(const Vec3& centre, double radius, const Image& scene, Image& plane) {
  const Index3& size = plane.geometry().size;
  const auto nearest = [&](const Vec3& point, int axis) {
    return std::clamp<Index>(std::llround(point[axis]), 0, size[axis] - 1);
  };
  const Vec3 reach{radius, radius, 0};
  for (Index y = nearest(centre - reach, 1); y <= nearest(centre + reach, 1); ++y) {
    for (Index x = nearest(centre - reach, 0); x <= nearest(centre + reach, 0); ++x) {
      const Vec3 offset = (Index3{x, y, 0}.as<double>() - centre) / radius;
      const double square = dot(offset, offset);
      if (square >= 1) continue;
      const Vec3 source = centre - offset * (radius * (1 + 2 * square));
      const Vec3 from_highlight = offset - Vec3{0.3, -0.35, 0};
      const double seen = scene.data<float>()[nearest(source, 1) * size.x + nearest(source, 0)];
      plane.data<float>()[y * size.x + x] =
          static_cast<float>((0.15 + 0.8 * seen) * (1 - 0.6 * std::pow(square, 6)) +
                             std::exp(-60 * dot(from_highlight, from_highlight)));
    }
  }
}

/// Foam on the lens, which slides across it whatever the camera does.
void add_bubbles(const Context& context, double phase, Random& random, ScopeColours& colours) {
  constexpr int kBubbles = 40;
  const ScopeColours scene = colours;
  defocus(context, 0.015, colours);
  const double side = shorter_side(colours[0]);
  const Vec3 corner = colours[0].geometry().size.as<double>() * Vec3{1, 1, 0};
  const Vec3 slide = random.direction_across({0, 0, 1}) * (0.1 * side * (phase - 0.5));
  for (int bubble = 0; bubble < kBubbles; ++bubble) {
    const Vec3 centre = random.in_box({}, corner) + slide * random.uniform(0.3, 1.7);
    const double radius = side * random.uniform(0.05, 0.16);
    for (int channel = 0; channel < 3; ++channel)
      add_bubble(centre, radius, scene[channel], colours[channel]);
  }
  defocus(context, 0.003, colours);
}

}  // namespace

void add_artefact(const Context& context, Artefact artefact, double phase, Random random,
                  ScopeColours& colours) {
  if (artefact == Artefact::blur) defocus(context, 0.02 + 0.08 * phase * (1 - phase), colours);
  if (artefact == Artefact::bubbles) add_bubbles(context, phase, random, colours);
  if (artefact == Artefact::contact) touch_wall(context, colours);
}

}  // namespace tubula
