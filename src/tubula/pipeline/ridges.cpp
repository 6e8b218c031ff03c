#include "tubula/pipeline/ridges.hpp"

#include <utility>

#include "tubula/core/message.hpp"
#include "tubula/graph/fit/blur_model.hpp"
#include "tubula/graph/fit/fit.hpp"
#include "tubula/graph/link/link.hpp"
#include "tubula/graph/prune/prune.hpp"
#include "tubula/graph/prune/pruner.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula {

Ridges ridges(const Context& context, const Image& image, const RidgeOptions& options) {
  if (!(options.low < options.high))
    throw usage_error("<band> {},{} holds no grey value; give the lower first", options.low, options.high);
  if (!(options.r >= 0 && options.r <= 1)) throw usage_error("-r cannot be {}; give 0 to 1", options.r);

  Ridges result;
  Recipe recipe = recipe_of(Preset::angio);
  recipe.segment = [&](Scan& scan) {
    TubeSearch tubes = search_tubes(scan);
    const SectionImage& greys = tubes.found.greys;
    std::erase_if(tubes.pieces, [&](const TubePiece& piece) {
      const double value =
          options.search.dark ? -piece.section.peak : piece.section.peak + scan.hounsfield().water;
      return value <= options.low || value >= options.high || piece.section.aspect * options.r > 1;
    });
    const Geometry& geometry = greys.floats.geometry();
    const TubePieces points = thin_out(geometry, std::move(tubes.pieces));
    result.candidates = tubes.crests;
    const auto in_world = [&](const Vec3f& position) {
      return geometry.index_to_world(position.as<double>() / geometry.spacing);
    };
    for (const TubePiece& point : points) {
      result.points.push_back({in_world(point.section.centre), in_world(point.axis) - geometry.origin,
                               point.sigma, point.section.radius});
    }
    Network network = link_ridges(scan.context(), greys, points);
    smooth_paths(scan.context(), network);
    Pruner(scan.context(), network).simplify();
    tubes.found.centerlines = std::move(network);
    return std::move(tubes.found);
  };
  result.analysis = run_pipeline(context, image, options.search, recipe);
  const BlurModel model(image.geometry().dimension(), static_cast<float>(result.analysis.blur));
  for (RidgePoint& point : result.points) point.radius = model.true_radius(static_cast<float>(point.radius));
  add_measures(context, result.analysis, options.search.roots);
  return result;
}

}  // namespace tubula
