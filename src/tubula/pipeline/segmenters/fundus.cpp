#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/anatomy/retina/profiles.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/filters/values/voxelwise.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/fit/fit.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/path_loops.hpp"
#include "tubula/graph/prune/pruner.hpp"
#include "tubula/pipeline/anatomy/retina.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula {
namespace {

/// Lengths and areas are in pixels of the network's grid, unless they say otherwise.
constexpr struct {
  double least_field = 64;  // In the photograph's pixels. A narrower one shows no vessel.
  float blur = 0.5F;  // In those too: a pixel's own width, and interpolation. The eye's optics are unknown.
  float shortest_twig = 10;  // Beyond the parent's wall. Thinning leaves shorter ones at bumps.
  int smallest_piece = 40;   // Less is a speck or a microaneurysm.
  int smallest_hole = 30;    // The reflex along an artery leaves smaller ones.
} kFundus;

/// A given smallest scale sets the pixel size, for a crop or a wide-field camera. Otherwise it is entered.
Geometry fundus_grid(const nn::UNet& network, const Geometry& geometry, const FundusSurvey& survey,
                     AnalyzeOptions& settings) {
  if (network.scale.kind == nn::Scale::Kind::spacing) return working_grid(network, geometry, survey.box);
  const double usual = kFundusSigma * survey.diameter / network.scale.pixels;
  const double sigma = settings.sigmas.empty() ? usual : std::ranges::min(settings.sigmas);
  if (sigma < usual / 4 || sigma > usual * 16) {
    throw usage_error("<sigmas> starts at {}; for this field of view give {:.3g} to {:.3g}", sigma, usual / 4,
                      usual * 16);
  }
  settings.sigmas = {sigma};
  return grid_over(geometry, survey.box, Vec3{1, 1, 1} * (sigma / kFundusSigma));
}

/// The measured network, in pixels of the mask's grid.
Network fundus_lines(const Context& context, const Image& mask, const Image& photograph) {
  const Geometry& grid = mask.geometry();
  Network network = skeleton_of(context, mask.with_geometry({.size = grid.size}), Walls::rough);
  // The second round takes those that were forked themselves.
  if (drop_twigs(context, network, kFundus.shortest_twig))
    drop_twigs(context, network, kFundus.shortest_twig);
  merge_crossings(context, network);
  measure_widths(context, photograph, grid, network);
  end_stage(context, "cross-sections");
  fit_to_sections(context, network);
  // Fitting brings the two forks of some crossings together.
  Pruner(context, network).simplify();
  merge_crossings(context, network);
  // Bends are counted at this step, so that a finer camera shows no more of them.
  for_each_path(context, network, [&](Index id) { resample(network.paths[id], kFundusSigma); });
  return network;
}

void move_to_photograph(const Context& context, const Geometry& grid, const Geometry& geometry,
                        Network& network) {
  const Vec3f spacing = geometry.spacing.as<float>();
  const Vec3f origin = geometry.world_to_index(grid.origin).as<float>() * spacing;
  const Vec3f last = (geometry.size.as<float>() - Vec3f{1, 1, 1}) * spacing;
  const Vec3f pixel = grid.spacing.as<float>();
  const float least_radius = kFundus.blur * std::sqrt(spacing.x * spacing.y);
  for_each_path(context, network, [&](Index id) {
    Path& path = network.paths[id];
    for (int i = 0; i < path.size(); ++i) {
      // Where pixels are not square, the length of one across the vessel depends on its direction.
      const float across =
          pixel.x * pixel.y / std::max(norm(path.tangent(i) * pixel), std::min(pixel.x, pixel.y));
      float& radius = path.samples[i].lumen.radius;
      radius = std::max(radius * across, least_radius);
    }
    for (Sample& sample : path.samples) {
      const Vec3f place = origin + sample.position * pixel;
      sample.position = {std::clamp(place.x, 0.0F, last.x), std::clamp(place.y, 0.0F, last.y), 0};
    }
  });
  network.geometry = geometry;
}

double area_searched(const FundusSurvey& survey, const Region& region) {
  const Geometry& grid = survey.field.geometry();
  const Grid<const float> field = read_grid<float>(survey.field);
  double pixels = 0;
  for (Index i = 0; i < field.count(); ++i)
    pixels +=
        field.data[i] > 0 && region.contains(grid, (field.voxel(i).as<double>() * grid.spacing).as<float>())
            ? 1
            : 0;
  return pixels * grid.spacing.x * grid.spacing.y;
}

/// The lines of a given lumen, in pixels of `grid`, with the photograph's widths.
Network given_lines(const Context& context, const Image& lumen, const Image& photograph,
                    const Geometry& grid) {
  const Geometry& geometry = photograph.geometry();
  ThinnedMask mask = thin_mask(context, lumen.with_geometry({.size = geometry.size}));
  Network& network = mask.network;
  fit_to_mask(context, mask.smoothed, network);
  const auto radius_scale =
      static_cast<float>(std::sqrt(geometry.spacing.x * geometry.spacing.y) / grid.spacing.x);
  const Vec3 origin = std::exchange(network.geometry, {.size = grid.size}).origin;
  for_each_path(context, network, [&](Index id) {
    for (Sample& sample : network.paths[id].samples) {
      sample.position =
          grid.world_to_index(geometry.index_to_world(origin + sample.position.as<double>())).as<float>();
      // Thinning's rough radii, which this stands for, reach to the first unset pixel.
      sample.lumen = {.radius = sample.lumen.radius * radius_scale + 0.5F};
    }
    resample(network.paths[id], 1);
  });
  network.is_of_mask = false;
  measure_widths(context, photograph, grid, network);
  fit_to_sections(context, network);
  for_each_path(context, network, [&](Index id) { resample(network.paths[id], kFundusSigma); });
  return std::move(network);
}

Segmentation fit_surveyed(Scan& scan, const Image& photograph, const FundusSurvey& survey) {
  const Context& context = scan.context();
  const Geometry& geometry = photograph.geometry();
  const Geometry grid =
      grid_over(geometry, {{}, geometry.size}, Vec3{1, 1, 1} * (survey.diameter / retina::kUsualField));
  Network lines = given_lines(context, scan.settings().mask, photograph, grid);
  move_to_photograph(context, grid, geometry, lines);
  end_stage(context, "fitting");
  return {.lumen = set_voxels_of(context, scan.settings().mask).with_geometry(geometry),
          .centerlines = std::move(lines),
          .blur = kFundus.blur * std::sqrt(geometry.spacing.x * geometry.spacing.y),
          .examined = area_searched(survey, scan.region())};
}

Segmentation segment_surveyed(Scan& scan, const Image& photograph, const FundusSurvey& survey) {
  const Context& context = scan.context();
  const Geometry& geometry = photograph.geometry();
  const double pixel = std::sqrt(geometry.spacing.x * geometry.spacing.y);
  if (survey.diameter < kFundus.least_field * pixel) {
    throw input_error(
        "the field of view is {:.0f} pixels wide, too few to show "
        "vessels; give a photograph in which it has {} or more",
        survey.diameter / pixel, kFundus.least_field);
  }
  AnalyzeOptions& settings = scan.settings();
  settings.preset = Preset::retina;
  settings.dark = true;
  settings.denoise = false;
  if (!settings.mask.empty()) return fit_surveyed(scan, photograph, survey);
  const nn::UNet& network = settings.model.empty() ? fundus_network() : settings.model.network();
  const Geometry grid = fundus_grid(network, geometry, survey, settings);
  const Prediction found = find_lumen(context, network, photograph, grid);

  const Image field = to_device(context, survey.field);
  Image mask = rescale_to_mask(context, found.logits, grid);
  intersect(context, mask,
            rescale_to_mask(context, scale(context, field, 1, -FundusSurvey::kRimLogit), grid));
  mask = fill_small_holes(context, keep_marked_pieces(context, mask, mask, kFundus.smallest_piece),
                          kFundus.smallest_hole);
  end_stage(context, "segmenting");

  Network lines = fundus_lines(context, mask, photograph);
  move_to_photograph(context, grid, geometry, lines);
  end_stage(context, "fitting");
  return {.lumen = rescale_to_mask(context, found.logits, geometry),
          .centerlines = std::move(lines),
          .blur = kFundus.blur * pixel,
          .examined = area_searched(survey, scan.region()),
          .classes = found.classes,
          .name = [&scan, survey,
                   usual = settings.sigmas.empty() ? survey.diameter / retina::kUsualField
                                                   : settings.sigmas[0] / kFundusSigma](Analysis& analysis) {
            name_retina(scan.context(), scan.image(), survey, usual, analysis);
          }};
}

}  // namespace

Segmentation segment_fundus(Scan& scan) {
  const Image& image = scan.image();
  if (image.geometry().dimension() != 2) {
    throw input_error(
        "<preset=retina> takes a 2D photograph, and this image has {} slices; use another preset",
        image.geometry().size.z);
  }
  const Image photograph = to_device(scan.context(), image);
  const FundusSurvey survey = survey_fundus(scan.context(), photograph);
  end_stage(scan.context(), "field of view");
  return segment_surveyed(scan, photograph, survey);
}

std::optional<Segmentation> segment_if_fundus(Scan& scan) {
  const Index3& size = scan.image().geometry().size;
  if (size.z > 1 || static_cast<double>(std::min(size.x, size.y)) < 2 * kFundus.least_field)
    return std::nullopt;
  const Image photograph = to_device(scan.context(), scan.image());
  const FundusSurvey survey = survey_fundus(scan.context(), photograph);
  const IsFundus verdict = is_fundus(scan.context(), photograph, survey);
  end_stage(scan.context(), "field of view");
  if (verdict != IsFundus::yes) {
    if (verdict == IsFundus::perhaps && !scan.settings().dark && scan.settings().model.empty() &&
        scan.settings().mask.empty())
      scan.warn(worded(
          "this may be a photograph of the retina; if so give <preset=retina>, and if not <preset=angio>"));
    return std::nullopt;
  }
  check_applies(recipe_of(Preset::retina), scan.settings());
  return segment_surveyed(scan, photograph, survey);
}

}  // namespace tubula
