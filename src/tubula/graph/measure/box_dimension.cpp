// The box-counting dimension, as applied to vessels by Masters (Annu Rev Biomed Eng 6, 2004).

#include "tubula/graph/measure/hierarchy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace tubula {
namespace {

// Level n has 2^n boxes along the graph's longest side.
constexpr int kCoarsestLevel = 2;
constexpr int kFinestLevel = 7;

class BoxCounts {
 public:
  BoxCounts(int dimension, int finest) : finest_(finest) {
    for (int level = kCoarsestLevel; level <= finest; ++level)
      marks_[level].resize((std::size_t{1} << (dimension * level)) / 64 + 1);
  }

  /// `place` is in boxes of the finest level.
  void mark(const Vec3& place) {
    Vector3<int> box = place.as<int>();
    for (int level = finest_; level >= kCoarsestLevel; --level, box = box / 2) {
      const auto number = static_cast<unsigned>((((box.z << level) + box.y) << level) + box.x);
      std::uint64_t& word = marks_[level][number / 64];
      const std::uint64_t bit = std::uint64_t{1} << (number % 64);
      if ((word & bit) != 0) return;
      word |= bit;
      ++counts_[level];
    }
  }

  /// Of the counts' binary logarithms over the levels, by least squares.
  double slope() const {
    double moment = 0;
    double spread = 0;
    for (int level = kCoarsestLevel; level <= finest_; ++level) {
      const double offset = level - (kCoarsestLevel + finest_) / 2.0;
      moment += offset * std::log2(counts_[level]);
      spread += offset * offset;
    }
    return moment / spread;
  }

 private:
  int finest_;
  std::array<std::vector<std::uint64_t>, kFinestLevel + 1> marks_;
  std::array<int, kFinestLevel + 1> counts_{};
};

double longest_component(const Vec3& a) {
  return std::max({std::abs(a.x), std::abs(a.y), std::abs(a.z)});
}

}  // namespace

std::optional<double> box_dimension(const Graph& graph, double voxel) {
  if (graph.branches.empty()) return std::nullopt;
  Vec3 low = graph.branches[0].points[0];
  Vec3 high = low;
  double sum = 0;
  for (const Branch& branch : graph.branches) {
    for (const Vec3& point : branch.points) {
      sum += point.x + point.y + point.z;
      low = {std::min(low.x, point.x), std::min(low.y, point.y), std::min(low.z, point.z)};
      high = {std::max(high.x, point.x), std::max(high.y, point.y), std::max(high.z, point.z)};
    }
  }
  const double side = longest_component(high - low);
  const double levels = std::log2(side / (2 * voxel));
  if (!std::isfinite(sum + side) || !(levels >= kCoarsestLevel + 2)) return std::nullopt;
  const int finest = static_cast<int>(std::min<double>(levels, kFinestLevel));

  const double scale = ((1 << finest) - 1e-6) / side;
  const Vec3 scales{scale, scale, graph.dimension == 3 ? scale : 0};
  BoxCounts boxes(graph.dimension, finest);
  for (const Branch& branch : graph.branches) {
    Vec3 marked = branch.points[0];
    boxes.mark((marked - low) * scales);
    for (const Vec3& point : branch.points) {
      // Steps much longer than this would miss too many of the boxes whose corners the line cuts.
      const int steps = static_cast<int>(longest_component(point - marked) * scale * 4);
      if (steps == 0) continue;
      for (int i = 1; i < steps; ++i)
        boxes.mark(((marked - low) + (point - marked) * (static_cast<double>(i) / steps)) * scales);
      boxes.mark((point - low) * scales);
      marked = point;
    }
  }
  return boxes.slope();
}

}  // namespace tubula
