#include "tubula/graph/fit/fit.hpp"

#include "tubula/compute/dispatch.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/widths_backend.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

void find_walls_cpu(const Context& context, const Luminance& photograph, const Buffer<Transect>& transects,
                    WallPair* walls) {
  parallel_for(context, transects.size(), 512, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) walls[i] = find_walls(photograph, transects.data()[i]);
  });
}

/// The step that takes a profile well clear of the vessel.
Vec3f profile_step(const Path& path, int index) {
  const Vec3f tangent = path.tangent(index);
  return Vec3f{-tangent.y, tangent.x, 0} * ((1.5F * path.samples[index].lumen.radius + 1.5F) / kProfileReach);
}

/// A width that departs from those beside it is of a fork, a lesion or noise.
void distrust_outliers(Path& path) {
  constexpr int kReach = 4;
  for (int i = 0; i < path.size(); ++i) {
    Sample& sample = path.samples[i];
    int alike = 0;
    int measured = 0;
    for (int k = std::max(i - kReach, 0); k <= std::min(i + kReach, path.size() - 1); ++k) {
      const float radius = path.samples[k].section.radius;
      measured += radius > 0 ? 1 : 0;
      alike += std::abs(radius - sample.section.radius) < 0.15F * (radius + sample.section.radius) ? 1 : 0;
    }
    sample.trusted = 2 * alike > measured;
  }
}

/// Thinning follows noise past a vessel's end, which leaves a hook. The vessel's contrast is missing there.
void trim_faint_tip(Path& path, int side) {
  constexpr int kLongest = 12;
  const int limit = std::min(kLongest, path.size() / 3);
  float sum = 0;
  for (int k = limit; k < 2 * limit; ++k) sum += path.from(side, k).section.peak;
  const auto is_faint = [&](int k) {
    return path.from(side, k).section.peak * static_cast<float>(limit) < 0.4F * sum;
  };
  int count = 0;
  while (count < limit && (is_faint(count) || is_faint(count + 1))) ++count;
  path.shorten(side, count);
}

void take_sections(Path& path, const WallPair* walls) {
  for (int i = 0; i < path.size(); ++i) {
    const Vec3f step = profile_step(path, i);
    Sample& sample = path.samples[i];
    const float radius = (walls[i].before + walls[i].after) / 2 * norm(step);
    // Vessels in a photograph fade out and have no caps, so an end goes just past its last section.
    sample.section = {.centre = sample.position + step * ((walls[i].after - walls[i].before) / 2),
                      .radius = radius,
                      .longest_ray = radius,
                      .peak = walls[i].contrast,
                      .ahead = 1.7F * radius,
                      .behind = 1.7F * radius};
  }
  distrust_outliers(path);
}

}  // namespace

void measure_widths(const Context& context, const Image& photograph, const Geometry& grid, Network& network) {
  const Luminance luminance{Primaries(photograph)};
  const Vec3f origin = photograph.geometry().world_to_index(grid.origin).as<float>();
  const Vec3f zoom = (grid.spacing / photograph.geometry().spacing).as<float>();
  const std::vector<Index> starts = path_starts(network);
  std::vector<Transect> transects(starts.back());
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];
    for (int i = 0; i < path.size(); ++i) {
      const Vec3f middle = origin + path.samples[i].position * zoom;
      const Vec3f step = profile_step(path, i);
      const int inner = static_cast<int>(0.8F * path.samples[i].lumen.radius / norm(step));
      transects[starts[id] + i] = {middle.x, middle.y, step.x * zoom.x, step.y * zoom.y, inner};
    }
  });
  const Buffer<WallPair> found(context, starts.back());
  TUBULA_DISPATCH(find_walls, context, luminance, Buffer<Transect>(context, transects), found.data());
  const std::vector<WallPair> walls = found.to_vector(context);
  std::vector<int> degrees(network.node_count);
  for (const Path& path : network.paths) {
    for (const int node : path.nodes) ++degrees[node];
  }
  for_each_path(context, network, [&](Index id) {
    Path& path = network.paths[id];
    take_sections(path, walls.data() + starts[id]);
    for (const int side : {0, 1}) {
      if (degrees[path.nodes[side]] == 1) trim_faint_tip(path, side);
    }
  });
}

}  // namespace tubula
