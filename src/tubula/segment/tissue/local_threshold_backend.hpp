#pragma once

#include <cfloat>
#include <cstdint>

#include "tubula/filters/loops.hpp"
#include "tubula/filters/resample/sampler.hpp"

namespace tubula {

/// The statistics of the cells of a coarser grid.
struct CellSurvey {
  Grid<const float> image;
  Index3 cell;
  Grid<float> mean;
  float* spread;
  float* peak;

  TUBULA_PORTABLE Index count() const { return mean.count(); }
  TUBULA_PORTABLE void operator()(Index item) const {
    const Index3 first = mean.voxel(item) * cell;
    // Sums around a value of the cell keep their precision under any offset.
    const float base = image(first.x, first.y, first.z);
    float voxels = 0;
    float sum = 0;
    float squares = 0;
    float most = 0;
    for (Index z = first.z; z < first.z + cell.z && z < image.size.z; ++z) {
      for (Index y = first.y; y < first.y + cell.y && y < image.size.y; ++y) {
        for (Index x = first.x; x < first.x + cell.x && x < image.size.x; ++x) {
          const float value = image(x, y, z) - base;
          voxels += 1;
          sum += value;
          squares += value * value;
          most = fmaxf(most, value);
        }
      }
    }
    mean.data[item] = base + sum / voxels;
    spread[item] = sqrtf(fmaxf(squares - sum * sum / voxels, 0) / voxels);
    peak[item] = base + most;
  }
};

/// The greatest value within `reach` along one axis; with a `sign` of -1, the least.
struct SlidingExtreme {
  Grid<const float> source;
  int axis;
  Index reach;
  float sign;
  float* target;

  TUBULA_PORTABLE Index count() const { return source.count(); }
  TUBULA_PORTABLE void operator()(Index item) const {
    const Index stride = axis == 0 ? 1 : axis == 1 ? source.size.x : source.size.x * source.size.y;
    const Index at = item / stride % source.size[axis];
    const Index last = std::min(reach, source.size[axis] - 1 - at);
    float most = -FLT_MAX;
    for (Index step = -std::min(reach, at); step <= last; ++step)
      most = std::max(most, sign * source.data[item + step * stride]);
    target[item] = sign * most;
  }
};

/// Sets the voxels that lie above a level which is known on the coarser grid.
struct LevelTest {
  Grid<const float> image;
  Sampler level;
  Vec3f origin;  ///< Of the image, as `level` takes positions.
  Vec3f spacing;
  float lowest_level;
  std::uint8_t* mask;

  TUBULA_PORTABLE Index count() const { return image.count(); }
  TUBULA_PORTABLE void operator()(Index item) const {
    const float value = image.data[item];
    mask[item] =
        value > lowest_level && value > level(origin + image.voxel(item).as<float>() * spacing) ? 1 : 0;
  }
};

void run_pass_cuda(const Context& context, const CellSurvey& pass);
void run_pass_cuda(const Context& context, const SlidingExtreme& pass);
void run_pass_cuda(const Context& context, const LevelTest& pass);

}  // namespace tubula
