#include "tubula/render/scene/survey.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/render/overview/projection.hpp"

namespace tubula {
namespace {

constexpr float kHighestLabel = 32;

/// Grey values from all over the image, on a lattice that no row or slice is in step with.
std::vector<float> scattered_values(const Image& image) {
  constexpr Index kCount = 1 << 15;
  constexpr double kGoldenSection = 0.6180339887498949;
  const Index voxels = image.geometry().voxel_count();
  std::vector<float> values(std::min(kCount, voxels));
  visit_pixel_type(image.type(), [&](auto pixel) {
    const auto* data = image.data<decltype(pixel)>();
    for (Index i = 0; i < std::ssize(values); ++i) {
      const double fraction = std::fmod(static_cast<double>(i) * kGoldenSection, 1);
      const Index voxel = voxels <= kCount ? i : static_cast<Index>(fraction * static_cast<double>(voxels));
      values[i] = grey_value(data + voxel * image.channels(), image.channels());
    }
  });
  return values;
}

bool are_labels(const std::vector<float>& values, const std::vector<float>& maxima) {
  std::set<float> labels;
  for (const std::vector<float>* list : {&values, &maxima}) {
    for (const float value : *list) {
      labels.insert(value);
      if (value < 0 || value != std::floor(value) || labels.size() > kHighestLabel + 1) return false;
    }
  }
  if (labels.size() <= 2) return labels.contains(0);
  // Several labels are numbered from 1, on a ground of zeros. Other values are grey levels, however few.
  return *labels.rbegin() <= kHighestLabel && std::ranges::count(values, 0.0F) > std::ssize(values) / 2;
}

/// Soft tissue near 0, and air near -1000.
bool is_in_hounsfield_units(const std::vector<float>& values) {
  const auto share = [&](float low, float high) {
    const auto count =
        std::ranges::count_if(values, [&](float value) { return value > low && value < high; });
    return static_cast<double>(count) / static_cast<double>(values.size());
  };
  return share(-150, 150) > 0.1 && share(-1100, -700) > 0.003 && share(-700, -400) < share(-150, 150) / 2;
}

/// The window, or a wider one if it is empty.
Window opened(Window window, float least, float most) {
  if (window.high > window.low) return window;
  if (most > least) return {least, most};
  return {std::min(least, 0.0F), std::max(most, 1.0F)};
}

/// Finds the set voxels in the projections of a mask.
void locate(const Projections& projections, Survey& found) {
  constexpr Index kMargin = 5;
  const Index3& size = projections.geometry.size;
  std::array<std::vector<Index>, 3> counts;
  for (int axis = 0; axis < 3; ++axis) counts[axis].resize(size[axis]);
  for (int along = 0; along < 3; ++along) {
    const Projection& projection = projections.along[along];
    for (Index row = 0; row < projection.height; ++row) {
      for (Index column = 0; column < projection.width; ++column) {
        if (projection.at(column, row) == 0) continue;
        ++counts[along == 0 ? 1 : 0][column];
        ++counts[along == 2 ? 1 : 2][row];
      }
    }
  }
  Vec3 busiest;
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<Index>& list = counts[axis];
    const auto is_set = [](Index count) { return count > 0; };
    const auto first = std::ranges::find_if(list, is_set);
    if (first == list.end()) return;
    found.content.begin[axis] = std::max<Index>(0, first - list.begin() - kMargin);
    found.content.end[axis] =
        std::min(size[axis], list.rend() - std::find_if(list.rbegin(), list.rend(), is_set) + kMargin);
    // Of equal slices, the middle one.
    const Index most = std::ranges::max(list);
    Index ties = std::ranges::count(list, most) / 2;
    busiest[axis] = static_cast<double>(
        std::ranges::find_if(list, [&](Index count) { return count == most && ties-- == 0; }) - list.begin());
  }
  found.busiest = projections.geometry.index_to_world(busiest);
}

}  // namespace

Survey survey(const Context& context, const Image& image, const Image& floats) {
  const Geometry& geometry = image.geometry();
  const Projections projections = project(context, floats.empty() ? image : floats);
  std::vector<float> values = scattered_values(image);
  std::vector<float> maxima;
  for (int along = geometry.dimension() == 2 ? 2 : 0; along < 3; ++along)
    maxima.insert(maxima.end(), projections.along[along].values.begin(),
                  projections.along[along].values.end());
  const float least = std::ranges::min(values);
  const float most = std::ranges::max(maxima);

  Survey found{.is_mask = image.channels() == 1 && are_labels(values, maxima),
               .content = {{}, geometry.size},
               .busiest = geometry.index_to_world((geometry.size / Index{2}).as<double>())};
  if (found.is_mask) {
    found.slices = opened({0, most}, 0, 1);
    found.projection = found.volume = {0, 1};
    found.level = 0.5;
    locate(projections, found);
  } else if (is_in_hounsfield_units(values)) {
    found.slices = {-160, std::clamp(quantile(values, 0.97), 300.0F, 800.0F)};
    found.projection = {0, std::clamp(quantile(maxima, 0.95), 400.0F, 1500.0F)};
    found.volume = {130, 450};
    found.level = 200;
  } else {
    // Padding, and background that was removed, say nothing about the tissue.
    const std::size_t pixels = maxima.size();
    if (most > least) std::erase(maxima, least);
    const bool is_sparse = maxima.size() < pixels / 4;
    const bool has_no_tissue = quantile(values, 0.8) == least;
    const float tissue = is_sparse || has_no_tissue ? least : quantile(maxima, 0.4);
    const float bright = quantile(maxima, 0.995);
    found.slices = opened(
        {quantile(values, 0.005), std::max(quantile(values, 0.998), quantile(maxima, 0.98))}, least, most);
    found.projection =
        opened({is_sparse ? least : quantile(maxima, 0.02), quantile(maxima, 0.998)}, least, most);
    const Window range = opened({tissue, bright}, least, most);
    found.volume =
        opened({std::lerp(range.low, range.high, 0.1F), std::lerp(range.low, range.high, 0.7F)}, least, most);
    found.level = std::lerp(range.low, range.high, 0.28F);
  }
  return found;
}

}  // namespace tubula
