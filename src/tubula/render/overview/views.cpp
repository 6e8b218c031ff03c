#include "tubula/render/overview/overview.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/render/draw/canvas.hpp"

namespace tubula {
namespace {

// Short of white, so that coloured lines show on the brightest vessels.
constexpr float kLightestGrey = 205;

/// The index axes of a view.
struct ViewAxes {
  int depth;
  int across;
  int vertical;

  bool upward() const { return vertical == 2; }
};

constexpr std::array<ViewAxes, 3> kViewAxes{{{2, 0, 1}, {1, 0, 2}, {0, 1, 2}}};

/// Tent-filter weights that resample one axis: linear interpolation to enlarge, averaging to reduce.
struct Resampling {
  Resampling(Index from, Index to) : first(to) {
    const double step = static_cast<double>(from) / static_cast<double>(to);
    const double reach = std::max(1.0, step);
    taps = std::min(from, static_cast<Index>(std::ceil(2 * reach)));
    weights.resize(to * taps);
    for (Index i = 0; i < to; ++i) {
      const double centre = (static_cast<double>(i) + 0.5) * step - 0.5;
      first[i] = std::clamp<Index>(static_cast<Index>(std::floor(centre - reach)) + 1, 0, from - taps);
      const auto tent = [&](Index tap) {
        return std::max(0.0, reach - std::abs(static_cast<double>(first[i] + tap) - centre));
      };
      double sum = 0;
      for (Index tap = 0; tap < taps; ++tap) sum += tent(tap);
      for (Index tap = 0; tap < taps; ++tap) weights[i * taps + tap] = static_cast<float>(tent(tap) / sum);
    }
  }

  Index taps;
  std::vector<Index> first;
  std::vector<float> weights;
};

inline void resample_row(const Resampling& resampling, Index taps, const float* greys, std::uint8_t* pixel) {
  const float* weight = resampling.weights.data();
  for (const Index first : resampling.first) {
    float grey = *weight++ * greys[first];
    for (Index tap = 1; tap < taps; ++tap) grey += *weight++ * greys[first + tap];
    *pixel++ = static_cast<std::uint8_t>(grey);
  }
}

Image stretched(const Context& context, const Projection& projection, Window window, const Geometry& view,
                bool upward) {
  Image picture(view, PixelType::uint8);
  const Resampling across(projection.width, view.size.x);
  const Resampling down(projection.height, view.size.y);
  const float gain = kLightestGrey / (window.high - window.low);
  parallel_for(context, view.size.y, 64, [&](Index begin, Index end) {
    std::vector<float> row(projection.width);
    for (Index y = begin; y < end; ++y) {
      std::ranges::fill(row, 0.5F);
      for (Index tap = 0; tap < down.taps; ++tap) {
        const float weight = down.weights[y * down.taps + tap] * gain;
        const float* source = projection.values.data() + (down.first[y] + tap) * projection.width;
        for (Index x = 0; x < projection.width; ++x)
          row[x] += weight * (std::min(std::max(source[x], window.low), window.high) - window.low);
      }
      std::uint8_t* pixels = picture.data<std::uint8_t>() + (upward ? view.size.y - 1 - y : y) * view.size.x;
      // Enlarging, the usual case, is much quicker with the number of taps known to the compiler.
      if (across.taps == 2) {
        resample_row(across, 2, row.data(), pixels);
      } else {
        resample_row(across, across.taps, row.data(), pixels);
      }
    }
  });
  return picture;
}

float percentile(std::vector<float>& samples, Index per_mille) {
  const auto place = samples.begin() + std::ssize(samples) * per_mille / 1000;
  std::ranges::nth_element(samples, place);
  return *place;
}

/// Percentiles of the projections: the background goes dark, and a few bright specks do not dim the rest.
Window window_of(const Projections& projections, std::size_t view_count) {
  constexpr std::size_t kSamplesPerView = 4096;
  std::vector<float> samples;
  for (const ViewAxes& view : std::span(kViewAxes).first(view_count)) {
    const std::vector<float>& values = projections.along[view.depth].values;
    // An odd stride does not stay in the same columns of the usual power-of-two widths.
    const std::size_t stride = values.size() / kSamplesPerView | 1;
    for (std::size_t i = 0; i < values.size(); i += stride) samples.push_back(values[i]);
  }
  const Window window{percentile(samples, 100), percentile(samples, 995)};
  if (window.high > window.low) return window;
  const auto [least, most] = std::ranges::minmax(projections.along[2].values);
  return most > least ? Window{least, most} : Window{std::min(least, 0.0F), std::max(most, 1.0F)};
}

/// Lets bone and metal saturate if they are much brighter than the graph's vessels.
Window fit_to_vessels(Window window, const Projections& projections, const Graph& graph) {
  constexpr std::size_t kStride = 32;
  const Geometry& geometry = projections.geometry;
  const Grid<const float> grid{nullptr, geometry.size};
  std::vector<float> samples;
  for (const Branch& branch : graph.branches) {
    for (std::size_t i = 0; i < branch.points.size(); i += kStride) {
      const Vec3 index = geometry.world_to_index(branch.points[i]);
      const Index3 voxel{std::lround(index.x), std::lround(index.y), std::lround(index.z)};
      if (!grid.contains(voxel.x, voxel.y, voxel.z)) continue;
      // The least of the three views is the one that is least hidden.
      samples.push_back(
          std::min({projections.along[0].at(voxel.y, voxel.z), projections.along[1].at(voxel.x, voxel.z),
                    projections.along[2].at(voxel.x, voxel.y)}));
    }
  }
  if (samples.empty()) return window;
  const float high = window.low + 1.6F * (percentile(samples, 700) - window.low);
  if (high > window.low) window.high = std::min(window.high, high);
  return window;
}

double largest_of(const Vec3& values) {
  return std::max({values.x, values.y, values.z});
}

Vec3 extent_of(const Geometry& geometry) {
  Vec3 extent = geometry.size.as<double>() * geometry.spacing;
  if (geometry.dimension() == 2) extent.z = 0;
  return extent;
}

}  // namespace

void VesselBounds::add(const Vec3& centre, double radius) {
  if (!std::isfinite(centre.x + centre.y + centre.z + radius)) return;
  for (int axis = 0; axis < 3; ++axis) {
    least[axis] = std::min(least[axis], centre[axis] - radius);
    most[axis] = std::max(most[axis], centre[axis] + radius);
  }
}

double panel_side(const Graph& graph) {
  // One panel may be as wide as three.
  const bool is_flat = graph.dimension == 2;
  return std::round(std::clamp((is_flat ? 30 : 13) * std::sqrt(static_cast<double>(graph.branches.size())),
                               600.0, is_flat ? double{kGreatestViewSide} : 900));
}

std::vector<Geometry> view_geometries(const Geometry& image, double longest_side) {
  const Vec3 extent = extent_of(image);
  Index3 pixels;
  for (int axis = 0; axis < 3; ++axis)
    pixels[axis] = std::max<Index>(1, std::lround(extent[axis] * (longest_side / largest_of(extent))));
  const Vec3 voxels_per_pixel = image.size.as<double>() / pixels.as<double>();
  const Vec3 spacing = voxels_per_pixel * image.spacing;
  std::vector<Geometry> views;
  for (const ViewAxes& view : std::span(kViewAxes).first(image.dimension() == 2 ? 1 : 3)) {
    Vec3 first = (voxels_per_pixel - Vec3{1, 1, 1}) * 0.5;
    if (view.upward()) first.z = static_cast<double>(image.size.z - 1) - first.z;
    const auto& direction = image.direction;
    views.push_back(
        {.size = {pixels[view.across], pixels[view.vertical], 1},
         .spacing = {spacing[view.across], spacing[view.vertical], 1},
         .origin = image.index_to_world(first),
         .direction = {direction[view.across], direction[view.vertical] * (view.upward() ? -1.0 : 1.0),
                       direction[view.depth]},
         .units = image.units});
  }
  return views;
}

std::vector<Image> projection_views(const Context& context, const Projections& projections,
                                    const Graph& graph) {
  const Geometry& geometry = projections.geometry;
  const double whole = largest_of(extent_of(geometry));
  const VesselBounds vessels = VesselBounds::of(
      graph, [](const Vec3& position) { return position; }, 1);
  // The overview enlarges the part with the vessels, which should not lack detail that the image has.
  const double wanted =
      vessels.empty() ? 0 : panel_side(graph) * whole / largest_of(vessels.most - vessels.least);
  const double side = std::max(
      panel_side(graph), std::min({wanted, whole / geometry.finest_spacing(), double{kGreatestViewSide}}));

  const std::vector<Geometry> geometries = view_geometries(geometry, side);
  const Window window = projections.window
                            ? Window{(*projections.window)[0], (*projections.window)[1]}
                            : fit_to_vessels(window_of(projections, geometries.size()), projections, graph);
  std::vector<Image> views(geometries.size());
  parallel_for(context, std::ssize(views), 1, [&](Index i, Index) {
    views[i] = stretched(context, projections.along[kViewAxes[i].depth], window, geometries[i],
                         kViewAxes[i].upward());
  });
  return views;
}

std::vector<Image> blank_views(const Graph& graph) {
  VesselBounds vessels = VesselBounds::of(
      graph, [](const Vec3& position) { return position; }, 1);
  if (vessels.empty()) vessels.add({}, 0);
  // A square or cube, with room for the overview's margin.
  const double side = 1.25 * std::max(largest_of(vessels.most - vessels.least), 1e-3);
  const bool is_flat = graph.dimension == 2;
  const Geometry box{
      .size = {2, 2, is_flat ? 1 : 2},
      .spacing = Vec3{side, side, side} / 2.0,
      .origin = (vessels.least + vessels.most) / 2.0 - Vec3{side, side, is_flat ? 0 : side} / 4.0,
      .units = graph.units};
  std::vector<Image> views;
  for (const Geometry& view : view_geometries(box, panel_side(graph)))
    views.emplace_back(view, PixelType::uint8);
  return views;
}

}  // namespace tubula
