// Times the ray caster on a volume that is on the device already.

#include <cmath>
#include <numeric>
#include <optional>

#include "common.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/render/ray_caster.hpp"

namespace tubula::bench {
namespace {

double mean_of(const Context& context, const Image& picture) {
  const Image floats = to_host(context, to_float(context, picture));
  const Index count = floats.geometry().voxel_count();
  return std::accumulate(floats.data<float>(), floats.data<float>() + count, 0.0) /
         static_cast<double>(count);
}

/// Views from all around that take in the volume's width.  Each is timed on the device, and up to a
/// buffer on the host that serves one picture after another.
json time_outside(const Context& context, const RayCaster& caster, const Geometry& geometry,
                  const RayStyle& style, const json& request) {
  const Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  const Index side = request.at("pixels");
  const Lens lens = Lens::orthographic(side, side, extent.x / static_cast<double>(side));
  std::vector<std::uint8_t> buffer(3 * side * side);
  json views;
  for (Pose camera : {seen_from(Side::anterior), seen_from(Side::left), seen_from(Side::inferior),
                      seen_from(Side::anterior, 35, 25)}) {
    camera.position = extent / 2 - camera.ahead * (extent.x + extent.z);
    const auto render = [&] { return caster.render({&camera, 1}, lens, style).colour; };
    const auto fetch = [&] { copy_to_host(context, buffer.data(), render().bytes(), buffer.size()); };
    views["device"].push_back(measure(context, request, render)["seconds"]);
    views["brightness"].push_back(mean_of(context, render()));
    if (context.device() == Device::cuda)
      views["host"].push_back(measure(context, request, fetch)["seconds"]);
  }
  return views;
}

/// Many small views around one place in a lumen, as a search for a camera's pose needs them.
json time_inside(const Context& context, const Image& floats, const json& request) {
  const RayCaster caster(context, to_float(context, floats, true));
  const json& eye = request.at("eye");
  std::vector<Pose> poses;
  for (int i = 0; i < request.at("poses").get<int>(); ++i) {
    const Vec3 aside{std::cos(i), std::sin(i), 0};
    poses.push_back(
        looking_along(Vec3{eye.at(0), eye.at(1), eye.at(2)} + aside, Vec3{0, 0, 1} + aside * 0.1));
  }
  const Lens lens = Lens::pinhole(request.at("pose_pixels"), request.at("pose_pixels"), 90);
  const RayStyle style{RayMode::lumen, -request.at("level").get<float>()};
  const auto render = [&] {
    return caster.render(poses, lens, style, {.colour = false, .brightness = true, .depth = true}).brightness;
  };
  return {{"device", json::array({measure(context, request, render)["seconds"]})},
          {"brightness", json::array({mean_of(context, render())})}};
}

json time_rays(const Context& context, const Image& volume, const json& request) {
  const Image floats = to_float(context, volume);
  std::optional<RayCaster> caster;
  json report = measure(context, request, [&] { caster.emplace(context, floats); });
  const float low = request.at("window").at(0);
  const float high = request.at("window").at(1);
  const float level = request.at("level");
  for (const auto& [name, style] : {std::pair{"volume", RayStyle{RayMode::volume, low, high}},
                                    {"surface", {RayMode::surface, level}},
                                    {"walls", {RayMode::walls, level}},
                                    {"mip", {RayMode::maximum, request.at("black"), high}}})
    report["views"][name] = time_outside(context, *caster, volume.geometry(), style, request);
  report["inside"] = time_inside(context, floats, request);
  return report;
}

const Job kRenderJob("render", time_rays);

}  // namespace
}  // namespace tubula::bench
