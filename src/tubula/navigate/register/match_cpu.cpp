#include <array>
#include <cstring>

#include "tubula/compute/parallel.hpp"
#include "tubula/navigate/register/match_backend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tubula/navigate/register/match_cpu.cpp"
#include <hwy/foreach_target.h>

#include "tubula/navigate/register/match_lanes.hpp"

TUBULA_LANES_BEGIN

void sum_view_products(const MatchJob& job, int view, float* planes, float* products) {
  // So many cells' factors stay in the first cache.
  constexpr int kRun = 64;
  constexpr int kStep = kLanes;
  for (int cell = 0; cell < job.cells; cell += kStep) match::light_cells(job, view, cell, planes);
  for (int cell = job.width; cell < job.cells - job.width; cell += kStep)
    match::flow_cells(job, view, cell, planes);

  HWY_ALIGN float sums[kProducts][kLanes] = {};
  HWY_ALIGN float factors[kFactors][3 * kRun];
  const int end = job.cells - 2 * job.width;
  for (int first = 2 * job.width; first < end; first += kRun) {
    if (first + kRun > end) std::memset(factors, 0, sizeof(factors));
    for (int i = 0; i < std::min(kRun, end - first); i += kStep)
      match::weigh_cells(job, first + i, planes, &factors[0][i], kRun, 3 * kRun);
    for (int a = 0, product = 0; a < kFactors; ++a) {
      for (int b = 0; b <= a; ++b, ++product) {
        Lane sum = Splat(0);
        for (int i = 0; i < 3 * kRun; i += kStep)
          sum = MulAdd(load(&factors[a][i]), load(&factors[b][i]), sum);
        store(load(sums[product]) + sum, sums[product]);
      }
    }
  }
  for (int product = 0; product < kProducts; ++product)
    products[product] = hn::GetLane(hn::SumOfLanes(LaneTag(), load(sums[product])));
}

float view_information(const MatchJob& job, int view) {
  std::array<int, kBins * kBins> counts{};
  for (int cell = 0; cell < job.cells; cell += kLanes) {
    float seen[kLanes];
    float expected[kLanes];
    store(match::in_bins(load(job.seen + cell)), seen);
    store(match::in_bins(match::shade(job, view, cell).brightness), expected);
    for (int i = 0; i < kLanes; ++i) {
      if (job.weights[cell + i] > 0)
        share_out(seen[i], expected[i], [&](int bin, int parts) { counts[bin] += parts; });
    }
  }
  std::array<int, kBins> columns{};
  for (int bin = 0; bin < kBins * kBins; ++bin) columns[bin % kBins] += counts[bin];
  float information = 0;
  for (int row = 0; row < kBins; ++row)
    information += information_in_row(&counts[row * kBins], columns.data());
  return information;
}

void pool_some_cells(const PoolJob& job, int begin, int end) {
  for (int cell = begin; cell < end; cell += kLanes) match::pool_cells(job, cell);
}

TUBULA_LANES_END

#if HWY_ONCE
namespace tubula {

HWY_EXPORT(sum_view_products);
HWY_EXPORT(view_information);
HWY_EXPORT(pool_some_cells);

void sum_products_cpu(const Context& context, const MatchJob& job, float* products) {
  parallel_for(context, job.views, 1, [&](Index view, Index) {
    const auto planes = std::make_unique_for_overwrite<float[]>(Index{kPlanes} * job.cells);
    HWY_DYNAMIC_DISPATCH(sum_view_products)
    (job, static_cast<int>(view), planes.get(), products + view * kProducts);
  });
}

void share_information_cpu(const Context& context, const MatchJob& job, float* information) {
  parallel_for(context, job.views, 1, [&](Index view, Index) {
    information[view] = HWY_DYNAMIC_DISPATCH(view_information)(job, static_cast<int>(view));
  });
}

void pool_frame_cpu(const Context& context, const PoolJob& job) {
  parallel_for(context, job.cells, 1024, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(pool_some_cells)(job, static_cast<int>(begin), static_cast<int>(end));
  });
}

}  // namespace tubula
#endif
