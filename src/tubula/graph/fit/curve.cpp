#include "tubula/graph/fit/curve.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/vector_math.hpp"

namespace tubula {

void resample(Path& path, float step) {
  const float length = path.length();
  const int intervals = std::max(path.is_ring() ? 3 : 1, static_cast<int>(std::lround(length / step)));
  std::vector<Sample> even;
  even.reserve(intervals + 1);
  int segment = 0;
  float segment_start = 0;
  const auto measure_segment = [&] {
    return distance(path.samples[segment].position, path.samples[segment + 1].position);
  };
  float segment_length = measure_segment();
  for (int i = 0; i < intervals; ++i) {
    const float along = length * static_cast<float>(i) / static_cast<float>(intervals);
    while (segment + 2 < path.size() && segment_start + segment_length < along) {
      ++segment;
      segment_start += std::exchange(segment_length, measure_segment());
    }
    const Sample& before = path.samples[segment];
    const Sample& after = path.samples[segment + 1];
    const float share = segment_length > 0 ? (along - segment_start) / segment_length : 0;
    Sample& sample = even.emplace_back(share < 0.5F ? before : after);
    sample.position = before.position + (after.position - before.position) * share;
    sample.lumen = before.lumen * (1 - share) + after.lumen * share;
  }
  even.push_back(path.samples.back());
  path.samples = std::move(even);
}

}  // namespace tubula
