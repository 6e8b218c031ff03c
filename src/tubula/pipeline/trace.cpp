#include "tubula/pipeline/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tubula/centerline/trace/trace.hpp"
#include "tubula/compute/grid.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/graph/fit/fit.hpp"
#include "tubula/pipeline/chain.hpp"

namespace tubula {
namespace {

std::string seed_text(const Vec3& point, int dimension) {
  // Adding zero turns -0 into 0.
  const std::string plane = fmt::format("{:.6g},{:.6g}", point.x + 0.0, point.y + 0.0);
  return dimension == 2 ? plane : fmt::format("{},{:.6g}", plane, point.z + 0.0);
}

std::string describe_seed(const Geometry& geometry, const Vec3& seed) {
  return fmt::format("the seed at {} {}", seed_text(seed, geometry.dimension()), name(geometry.units));
}

/// The seed as a continuous index.
Vec3 locate_seed(const Geometry& geometry, const Vec3& seed) {
  Vec3 index = geometry.world_to_index(seed);
  if (geometry.dimension() == 2) index.z = 0;
  const Vec3 last = (geometry.size - Index3{1, 1, 1}).as<double>();
  for (int axis = 0; axis < 3; ++axis) {
    if (index[axis] >= -0.5 && index[axis] <= last[axis] + 0.5) continue;
    throw input_error(
        "{} is outside the image, whose first and last voxels are at {} and {}; give a point in LPS with "
        "<seed>, or indices with <seed_voxel>",
        describe_seed(geometry, seed), seed_text(geometry.origin, geometry.dimension()),
        seed_text(geometry.index_to_world(last), geometry.dimension()));
  }
  return index;
}

void check_trace(const Image& image, const TraceOptions& options) {
  if (image.empty()) throw input_error("the image is empty; read or fill it first");
  if (options.sigma && !(*options.sigma > 0 && std::isfinite(*options.sigma)))
    throw usage_error("<sigma> cannot be {}; give a positive scale, or leave it out", *options.sigma);
}

/// The voxels that the ridge's cross-sections can reach, from the first up to the second.
std::pair<Index3, Index3> surroundings(const TracedRidge& ridge, const Geometry& geometry) {
  Index3 begin = geometry.size;
  Index3 end;
  for (const auto& [position, radius] : ridge.points) {
    const double reach = (Section::kLookAhead + 2) * radius + 4 * geometry.coarsest_spacing();
    for (int axis = 0; axis < 3; ++axis) {
      const auto voxel = [&](double length) { return static_cast<Index>(length / geometry.spacing[axis]); };
      begin[axis] = std::clamp<Index>(voxel(position[axis] - reach), 0, begin[axis]);
      end[axis] = std::clamp(voxel(position[axis] + reach) + 1, end[axis], geometry.size[axis]);
    }
  }
  return {begin, end};
}

/// `corner` is where the first voxel of `part` lies in the image that was traced.
Network network_of_trace(const TracedRidge& ridge, const Geometry& part, const Vec3& corner) {
  Path path{.nodes = {0, ridge.is_ring ? 0 : 1}};
  for (const auto& [position, radius] : ridge.points) {
    const auto guess = static_cast<float>(radius);
    path.samples.push_back({(position - corner).as<float>(), {.radius = guess, .longest_ray = guess}});
  }
  return {.geometry = part, .node_count = ridge.is_ring ? 1 : 2, .paths = {path}};
}

}  // namespace

Analysis trace(const Context& context, const Image& image, const TraceOptions& options) {
  check_trace(image, options);
  const Vec3 seed_index = locate_seed(image.geometry(), options.seed);
  Analysis analysis;
  const Image placed = placed_for_measuring(image, analysis.warnings);
  Image floats = to_float(context, to_canonical(context, placed), options.dark);
  const Projections projections = project(context, floats);
  floats = to_host(context, floats);
  const Geometry geometry = floats.geometry();

  const Vec3 seed = geometry.world_to_index(placed.geometry().index_to_world(seed_index)) * geometry.spacing;
  const std::optional<TracedRidge> ridge = traverse_ridge(floats, seed, options.sigma);
  if (!ridge) {
    throw input_error("there is no {} ridge near {}; move it into a vessel, or try {} <dark=true>{}",
                      options.dark ? "dark" : "bright", describe_seed(image.geometry(), options.seed),
                      options.dark ? "without" : "with", options.sigma ? worded(" or without <sigma>") : "");
  }

  const auto [begin, end] = surroundings(*ridge, geometry);
  floats = to_device(context, crop(floats, begin, end));
  const SectionImage sections = prepare_sections(context, std::move(floats));
  Network network =
      network_of_trace(*ridge, sections.floats.geometry(), begin.as<double>() * geometry.spacing);
  smooth_paths(context, network);
  fit(context, sections, network, {});

  const BlurModel model = BlurModel::fitted(context, network, sections.blur);
  Image whole(geometry, PixelType::uint8);
  paste(to_host(context, paint(context, sections.floats, vessel_strokes(context, network, model))), begin,
        whole);
  const Image mask = from_canonical(context, whole, placed.geometry());
  analysis.mask = to_host(context, mask).with_geometry(image.geometry());
  report(context, network, model, projections, analysis);
  add_measures(context, analysis);
  return analysis;
}

}  // namespace tubula
