#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/render/draw/lettering.hpp"
#include "tubula/render/reformat/resample.hpp"
#include "tubula/render/scene/scene.hpp"

namespace tubula {
namespace {

constexpr Colour kCenterlineColour{80, 220, 255};

std::vector<float> sample_slice(const Context& context, const Image& floats, const Lens& lens,
                                const Pose& camera, float outside) {
  std::vector<SampleRow> rows;
  add_plane(rows, camera.position, camera.right / lens.fx, camera.down / lens.fy, lens.width, lens.height);
  return sample_rows(context, floats, rows, lens.width, outside);
}

/// The red, green and blue of a photograph.
std::vector<Image> colour_planes(const Context& context, const Image& image) {
  std::vector<Image> planes;
  for (int channel = 0; channel < 3; ++channel) {
    Image plane(image.geometry(), image.type());
    visit_pixel_type(image.type(), [&](auto pixel) {
      const auto* source = image.data<decltype(pixel)>() + channel;
      auto* target = plane.data<decltype(pixel)>();
      for (Index i = 0, count = image.geometry().voxel_count(), stride = image.channels(); i < count; ++i)
        target[i] = source[i * stride];
    });
    planes.push_back(to_float(context, plane));
  }
  return planes;
}

std::vector<Pose> cameras_through(const Vec3& point, const Scene& scene) {
  const Geometry& geometry = scene.subjects.front().image.geometry();
  if (geometry.dimension() == 2) {
    const Vec3 right = geometry.direction[0];
    const Vec3 ahead = normalized(cross(right, geometry.direction[1]));
    return {{geometry.origin, right, cross(ahead, right), ahead}};
  }
  std::vector<Pose> cameras;
  for (const Side side : scene.options.views)
    cameras.emplace_back(seen_from(side, scene.options.azimuth, scene.options.elevation)).position = point;
  return cameras;
}

/// Such as "S 12.5 mm".
void write_position(Canvas& canvas, const Pose& camera, Units units) {
  const double offset = dot(camera.position, camera.ahead);
  const float size = letter_height(canvas);
  write_label(canvas,
              fmt::format("{} {:.1f} {}", anatomical_letters(offset < 0 ? -camera.ahead : camera.ahead),
                          std::abs(offset), name(units)),
              {size / 2, size}, 0.8F * size, Align::left);
}

}  // namespace

Panels render_slices(const Context& context, const Scene& scene) {
  const RenderOptions& options = scene.options;
  const Subject& first = scene.subjects.front();
  const Geometry& geometry = first.image.geometry();
  const bool is_flat = geometry.dimension() == 2;
  if (options.at) require_within(geometry, *options.at, "the point");
  const Image mask = options.mask.empty() ? Image() : to_mask(context, options.mask);
  const Vec3 point = options.at                ? *options.at
                     : mask.empty() || is_flat ? first.survey.busiest
                                               : survey(context, to_host(context, mask), mask).busiest;
  const Image mask_floats = mask.empty() ? Image() : to_float(context, mask);

  Panels result{.cameras = cameras_through(point, scene)};
  RenderOptions framing = options;
  if (!is_flat) framing.at = point;
  result.lens =
      frame(result.cameras, std::vector(result.cameras.size(), corners_of(geometry, {{}, geometry.size})), 0,
            framing);
  // A large image is sampled finely and averaged, or thin vessels would fall between the pixels.
  const auto factor = static_cast<Index>(
      std::clamp(std::ceil(1 / (result.lens.fx * geometry.finest_spacing()) - 0.1), 1.0, 4.0));

  for (const Subject& subject : scene.subjects) {
    const bool in_colour = subject.image.channels() >= 3;
    const std::vector<Image> planes =
        in_colour ? colour_planes(context, subject.image) : std::vector{floats_of(context, subject)};
    const bool in_bytes = subject.image.type() == PixelType::uint8;
    const Window window = options.window.value_or(
        in_colour && in_bytes ? Window{0, 255} : leading_survey(scene, subject).slices);
    result.windows.push_back(window);
    for (const Pose& camera : result.cameras) {
      Canvas& panel = result.panels.emplace_back(options.width, options.height);
      for (int plane = 0; plane < std::ssize(planes); ++plane) {
        panel.show(sample_slice(context, planes[plane], result.lens.finer(factor), camera, window.low),
                   window, factor, in_colour ? plane : -1);
      }
      if (!mask.empty()) {
        panel.outline(sample_slice(context, mask_floats, result.lens, camera, 0), 0.499F,
                      std::max(1.2F, letter_height(panel) / 14));
        panel.ink(kOutlineColour);
      }
      stroke_centerlines(panel, options.graph, result.lens, camera, [&](const Vec3& pixel, double radius) {
        return is_flat || std::abs(pixel.z) <= std::max(radius, geometry.coarsest_spacing() / 2) ? 1.0F
                                                                                                 : 0.0F;
      });
      panel.ink(kCenterlineColour);
      if (options.orientation_letters && !is_flat) write_position(panel, camera, geometry.units);
    }
  }
  return result;
}

}  // namespace tubula
