#include "tubula/filters/values/scatter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "tubula/compute/overflow.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/values/scatter_backend.hpp"

namespace tubula {
namespace {

/// What is flat holds no data, and its border is an edge. Where much is flat, the rest may be vessels alone,
/// unless some of it is bulky.
DataProbes probes_on_data(const std::vector<Bend>& bends) {
  const auto rough = std::ranges::count_if(bends, [](const Bend& bend) { return bend.laplacian != 0; });
  const bool is_bulky = 4 * std::ranges::count_if(bends, &Bend::amid_data) > rough;
  DataProbes on_data;
  for (const Bend& bend : bends)
    on_data.push_back(is_bulky ? bend.amid_data : 10 * rough > 9 * std::ssize(bends) && bend.laplacian != 0);
  return on_data;
}

double noise_of(const std::vector<Bend>& bends, const Geometry& geometry, DataProbes* on_data) {
  const DataProbes counted = on_data == nullptr || on_data->empty() ? probes_on_data(bends) : *on_data;
  if (on_data != nullptr) *on_data = counted;
  std::vector<float> sizes;
  float largest_value = 0;
  for (std::size_t i = 0; i < bends.size(); ++i) {
    largest_value = std::max(largest_value, bends[i].value);
    if (counted[i]) sizes.push_back(bends[i].laplacian);
  }
  const double rounding = 1e-5 * largest_value + 1e-12;
  constexpr double kMedianOfNormal = 0.6745;
  const double variance_ratio = geometry.size.z == 1 ? 8.0 / 3 : 5.0;
  return std::max(quantile(std::move(sizes), 0.5) / kMedianOfNormal / std::sqrt(variance_ratio), rounding);
}

}  // namespace

std::vector<float> values_at(const Context& context, const Image& floats, const std::vector<Index>& offsets) {
  if (!is_overflow(context)) return gather(context, floats, Buffer<Index>(context, offsets));
  std::vector<std::size_t> order(offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return offsets[i]; });
  std::vector<float> values(offsets.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    values[order[i]] = floats.data<float>()[offsets[order[i]]];
    if (i % 64 == 0) trim_overflow(context);
  }
  return values;
}

std::vector<float> scattered_values(const Context& context, const Image& floats) {
  const Grid<const float> grid = read_grid<float>(floats);
  std::vector<Index> offsets(kScatteredProbes);
  for (Index probe = 0; probe < kScatteredProbes; ++probe) {
    const Index3 voxel = scattered_voxel(grid.size, probe);
    offsets[probe] = grid.offset(voxel.x, voxel.y, voxel.z);
  }
  return values_at(context, floats, offsets);
}

double curvature_noise(const Context& context, const Image& floats, double sigma, DataProbes* on_data) {
  const Geometry& geometry = floats.geometry();
  if (is_overflow(context))
    return curvature_noise(geometry, sigma, values_at(context, floats, noise_probes(geometry.size)), on_data);
  const Image image = to_device(context, floats);
  const Buffer<Bend> bends(context, kScatteredProbes);
  TUBULA_RUN_LOOPS(probe_bends, CpuLoops{context}, read_grid<float>(image),
                   Vec3{sigma, sigma, sigma} / geometry.spacing, bends.data());
  return noise_of(bends.to_vector(context), geometry, on_data);
}

std::vector<Index> noise_probes(const Index3& size) {
  std::vector<Index> offsets;
  for (Index probe = 0; probe < kScatteredProbes; ++probe) {
    bend_at(size, {}, probe, [&](Index offset) {
      offsets.push_back(offset);
      return 0.0F;
    });
  }
  return offsets;
}

double curvature_noise(const Geometry& geometry, double sigma, const std::vector<float>& probed,
                       DataProbes* on_data) {
  std::vector<Bend> bends(kScatteredProbes);
  auto next = probed.begin();
  for (Index probe = 0; probe < kScatteredProbes; ++probe)
    bends[probe] = bend_at(geometry.size, Vec3{sigma, sigma, sigma} / geometry.spacing, probe,
                           [&](Index /*offset*/) { return *next++; });
  return noise_of(bends, geometry, on_data);
}

}  // namespace tubula
