#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/centerline/thin/schedule.hpp"
#include "tubula/centerline/thin/with_depths.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/smooth/gaussian.hpp"
#include "tubula/graph/fit/fit.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"
#include "tubula/segment/fundus/retina.hpp"
#include "tubula/segment/tubes/paint.hpp"

namespace tubula {
namespace {

/// The narrowest field of view that can show vessels, in pixels.
constexpr int kLeastField = 64;
/// What a pixel's own width and interpolation add to an edge, in pixels. The eye's optics are unknown.
constexpr float kBlur = 0.5F;
/// In working pixels.
constexpr float kShortestTwig = 8;

void check_is_flat(const Image& image) {
  if (image.geometry().dimension() != 2) {
    throw Error(
        ErrorKind::input,
        worded("<preset=retina> takes a 2D photograph, and this image has {} slices; use another preset",
               image.geometry().size.z));
  }
}

FieldOfView checked_field(const Image& host) {
  const FieldOfView field = find_field_of_view(host);
  if (field.diameter >= kLeastField) return field;
  throw Error(ErrorKind::input, fmt::format("the field of view is {:.0f} pixels wide, too few to show "
                                            "vessels; give a photograph in which it has {} or more",
                                            field.diameter, kLeastField));
}

/// The scales in working pixels, each of which is `pixel` long. The default ones are entered in `settings`.
std::vector<double> working_sigmas(double pixel, AnalyzeOptions& settings) {
  settings.sigmas = ascending(settings.sigmas);
  if (settings.sigmas.empty()) {
    for (const double sigma : kRetinaSigmas) settings.sigmas.push_back(sigma * pixel);
    return {kRetinaSigmas.begin(), kRetinaSigmas.end()};
  }
  std::vector<double> sigmas;
  for (const double sigma : settings.sigmas) {
    sigmas.push_back(sigma / pixel);
    if (sigmas.back() >= kLeastRetinaSigma && sigmas.back() <= kGreatestRetinaSigma) continue;
    throw Error(ErrorKind::usage,
                worded("<sigmas> holds {}; for this field of view give scales from {:.3g} to {:.3g}", sigma,
                       kLeastRetinaSigma * pixel, kGreatestRetinaSigma * pixel));
  }
  return sigmas;
}

/// Clears the twigs of a mask that its network has lost. `depths` are those of the mask.
void trim_to(const Context& context, const Network& network, const Image& depths, Image& mask) {
  std::vector<Stroke> strokes;
  for (const Path& path : network.paths) {
    for (int i = 0; i + 1 < path.size(); i += 2) {
      const float reach = 1.3F * path.samples[i].lumen.radius + 1.5F;
      strokes.push_back({path.samples[i].position, path.samples[std::min(i + 2, path.size() - 1)].position,
                         reach, reach, 0});
    }
  }
  intersect(context, mask, paint(context, depths, strokes));
}

/// The measured network, on the working grid. The map's mask is trimmed to it.
Network network_of(const Context& context, VesselMap& map, const Image& photograph) {
  const Image depths = vessel_depths(context, map, kTicksPerVoxel);
  const Buffer<Index> pixels =
      list_set_voxels(context, thin_with_depths(context, map.mask, depths.data<float>()));
  std::vector<float> radii = gather(context, depths, pixels);
  for (float& radius : radii) radius /= kTicksPerVoxel;
  end_stage(context, "thinning");
  Network network = link_flat_skeleton(map.mask.geometry(), pixels.to_vector(context), radii);
  // The second round takes those that were forked themselves.
  if (drop_twigs(network, kShortestTwig)) drop_twigs(network, kShortestTwig);
  smooth_paths(context, network);
  merge_crossings(network);
  end_stage(context, "linking");
  measure_widths(context, channel_of(photograph, Primary::green), map.to_photograph, network);
  end_stage(context, "cross-sections");
  fit_to_sections(context, network);
  // Fitting brings the two forks of some crossings together.
  simplify(network);
  merge_crossings(network);
  trim_to(context, network, depths, map.mask);
  return network;
}

/// Moves a network from the working grid to the photograph's.
void move_to_photograph(const Context& context, const PlaneMapping& mapping, const Geometry& geometry,
                        Network& network) {
  const Vec3f spacing = geometry.spacing.as<float>();
  const Vec3f last = geometry.size.as<float>() - Vec3f{1, 1, 1};
  for_each_path(context, network, [&](Index id) {
    Path& path = network.paths[id];
    for (int i = 0; i < path.size(); ++i) {
      // Where pixels are not square, the length of one across the vessel depends on its direction.
      const float across =
          spacing.x == spacing.y ? spacing.x : spacing.x * spacing.y / norm(path.tangent(i) * spacing);
      float& radius = path.samples[i].lumen.radius;
      radius = std::max(radius * mapping.x.step, kBlur) * across;
    }
    for (Sample& sample : path.samples) {
      const Vec3f index = mapping.to_source(sample.position);
      sample.position =
          Vec3f{std::clamp(index.x, 0.0F, last.x), std::clamp(index.y, 0.0F, last.y), 0} * spacing;
    }
  });
  network.geometry = geometry;
}

}  // namespace

bool is_fundus(const Context& context, const Image& image) {
  const Index3& size = image.geometry().size;
  return size.z == 1 && image.channels() >= 3 && std::min(size.x, size.y) >= 2 * Index{kLeastField} &&
         shows_fundus(to_host(context, image));
}

bool resembles_fundus(const Context& context, const Image& image) {
  const Index3& size = image.geometry().size;
  if (size.z > 1 || std::min(size.x, size.y) < kLeastField) return false;
  const Image host = to_host(context, image);
  const FieldOfView field = find_field_of_view(host);
  int warm = 0;
  int round = 0;
  for (int ray = 0; ray < FieldOfView::kRays; ++ray) {
    const Vec3f place = (field.centre + field.corner(ray)) / 2.0F;
    const float red = channel_of(host, Primary::red).between(place.x, place.y);
    const float blue = channel_of(host, Primary::blue).between(place.x, place.y);
    const bool is_on_circle = !field.cut[ray] && std::abs(2 * field.reach[ray] / field.diameter - 1) < 0.05F;
    warm += red > 1.25F * std::abs(blue) ? 1 : 0;
    round += is_on_circle && red > field.brightness / 2 ? 1 : 0;
  }
  const bool fills_frame = 2 * field.diameter > static_cast<float>(std::min(size.x, size.y));
  return fills_frame && (warm > FieldOfView::kRays * 7 / 10 || round > FieldOfView::kRays / 3);
}

Segmentation segment_fundus(Scan& scan) {
  const Context& context = scan.context();
  const Image& image = scan.image();
  check_is_flat(image);
  AnalyzeOptions& settings = scan.settings();
  settings.preset = Preset::retina;
  settings.dark = true;
  settings.denoise = false;
  const Geometry& geometry = image.geometry();
  const double pixel = std::sqrt(geometry.spacing.x * geometry.spacing.y);

  // The search for the field waits on memory, and an upload leaves the pixels in the cache.
  const Image photograph = to_device(context, image);
  const FieldOfView field = checked_field(to_host(context, image));
  end_stage(context, "field of view");
  const std::vector<double> sigmas = working_sigmas(pixel * working_step(field), settings);
  const Image within = scan.region().is_whole() ? Image() : to_device(context, scan.region().on(geometry));
  VesselMap map = segment_retina(context, photograph, field, within, sigmas);
  end_stage(context, "segmenting");

  // Lines are found on the working grid, which is several times smaller than the photograph.
  Network network = network_of(context, map, photograph);
  move_to_photograph(context, map.to_photograph, geometry, network);
  end_stage(context, "fitting");
  return {.lumen = photograph_mask(context, map, geometry, within),
          .centerlines = std::move(network),
          .blur = kBlur * pixel,
          .examined = map.area * pixel * pixel};
}

}  // namespace tubula
