#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/holes.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/resample/sampler.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula {
namespace {

/// From the grid that the mask was made on, which has the same axes.
void move_to(const Geometry& grid, Network& network) {
  const Vec3f shift = sampler_position(grid, network.geometry.origin);
  network.geometry = grid;
  for (Path& path : network.paths) {
    for (Sample& sample : path.samples) sample.position += shift;
    resample(path, network.voxel());
  }
}

bool is_darker_than_around(const Context& context, const SectionImage& image, const Network& network) {
  std::vector<Vec3f> places;
  for (const Path& path : network.paths) {
    for (int i = 0; i < path.size(); i += 4) {
      const Sample& sample = path.samples[i];
      const Vec3f aside = perpendicular(path.tangent(i)) * (1.3F * sample.lumen.radius + 2 * image.blur);
      places.insert(places.end(), {sample.position, sample.position + aside, sample.position - aside});
    }
  }
  const std::vector<float> values = sample_values(context, image, places);
  std::vector<float> contrasts;
  for (std::size_t i = 0; i < values.size(); i += 3)
    contrasts.push_back(2 * values[i] - values[i + 1] - values[i + 2]);
  return quantile(std::move(contrasts), 0.5) < 0;
}

}  // namespace

Segmentation segment_as_given(Scan& scan) {
  if (scan.settings().preset == Preset::retina) return segment_fundus(scan);
  if (scan.settings().preset == Preset::automatic) {
    if (std::optional<Segmentation> found = segment_if_fundus(scan)) return std::move(*found);
  }
  Segmentation found = fit_to_lumen(scan, scan.settings().mask.with_geometry(scan.image().geometry()));
  const Geometry& grid = scan.image().geometry();
  if (scan.settings().preset == Preset::airway && grid.dimension() == 3 && grid.units == Units::mm)
    found.name = [&scan](Analysis& analysis) { describe_airways(scan, analysis); };
  return found;
}

Segmentation fit_to_lumen(Scan& scan, const Image& lumen) {
  const Context& context = scan.context();
  AnalyzeOptions& settings = scan.settings();
  Segmentation found;
  {
    // The mask says which branches there are, and the grey values only where their walls lie.
    ThinnedMask mask = thin_mask(context, lumen);
    fit_to_mask(context, mask.smoothed, mask.network);
    found.centerlines = std::move(mask.network);
  }
  scan.keep_padding();
  found.greys = smooth_for_sections(context, scan.read(), found.projections);
  move_to(found.greys.floats.geometry(), *found.centerlines);
  if (!settings.dark && is_darker_than_around(context, found.greys, *found.centerlines)) {
    settings.dark = true;
    found.greys = {};
    found.greys = smooth_for_sections(context, scan.read(), found.projections);
  }
  found.lumen = to_canonical(context, set_voxels_of(context, lumen));
  Image patched = found.lumen;
  paint_over_holes(context, patched, found.greys.floats);
  found.keeps_branches = true;
  settings.denoise = false;
  return found;
}

}  // namespace tubula
