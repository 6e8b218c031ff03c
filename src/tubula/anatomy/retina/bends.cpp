#include "tubula/anatomy/retina/bends.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"
#include "tubula/graph/measure/tortuosity.hpp"

namespace tubula::retina {
namespace {

constexpr struct {
  double least_turn = 0.2;        // Radians. A vessel that turns back by less is straight.
  int least_steps = 10;           // Of a vessel whose tortuosity density counts.
  double corner_steps = 2;        // Within so many to each side,
  double corner = 30 * kDegree;   // a line turns by this where two vessels meet,
  double parting = 75 * kDegree;  // and by this between its ends. A meander keeps its course.
} kBends;

/// The sharpest point of a V, if the line has one.
std::optional<int> corner_of(const Branch& line, double step) {
  const std::vector<Vec3>& points = line.points;
  const int last = static_cast<int>(points.size()) - 1;
  if (line.length() < 2 * kBends.corner_steps * step) return std::nullopt;
  const int reach =
      std::max(static_cast<int>(std::lround(kBends.corner_steps * step * last / line.length())), 1);
  const auto turn = [&](int from, int at, int to) {
    return angle_between(normalized(points[at] - points[from]), normalized(points[to] - points[at]));
  };
  std::optional<int> corner;
  double sharpest = kBends.corner;
  for (int i = reach; i <= last - reach; ++i) {
    const double here = turn(i - reach, i, i + reach);
    if (here <= sharpest || turn(0, i, last) <= kBends.parting) continue;
    corner = i;
    sharpest = here;
  }
  return corner;
}

/// Points about `step` apart. Each but the ends is the line's mean over two steps, which evens out the kinks
/// at junctions.
std::vector<Vec3> in_even_steps(const Branch& line, double step) {
  std::vector<double> along{0};
  for (std::size_t i = 1; i < line.points.size(); ++i)
    along.push_back(along.back() + distance(line.points[i - 1], line.points[i]));
  const Index count = std::max<Index>(std::lround(along.back() / step), 1);
  const auto at = [&](Index number) {
    const double length = along.back() * static_cast<double>(number) / static_cast<double>(count);
    const auto next = std::upper_bound(along.begin() + 1, along.end() - 1, length) - along.begin();
    const double share = (length - along[next - 1]) / std::max(along[next] - along[next - 1], 1e-30);
    return line.points[next - 1] + (line.points[next] - line.points[next - 1]) * share;
  };
  std::vector<Vec3> points{line.points.front()};
  for (Index i = 1; i < count; ++i) points.push_back((at(i - 1) + at(i) * 2.0 + at(i + 1)) / 4.0);
  points.push_back(line.points.back());
  return points;
}

}  // namespace

Graph cut_at_corners(Graph lines, double step) {
  for (std::size_t id = 0; id < lines.branches.size(); ++id) {
    while (const std::optional<int> corner = corner_of(lines.branches[id], step)) {
      const Branch line = std::move(lines.branches[id]);
      lines.branches[id] = part_of(line, 0, *corner, {0, 1});
      lines.branches.push_back(part_of(line, *corner, static_cast<int>(line.points.size()) - 1, {0, 1}));
    }
  }
  return lines;
}

std::optional<double> tortuosity_density(const Branch& vessel, double step) {
  const std::vector<Vec3> points = in_even_steps(vessel, step);
  const int last = static_cast<int>(points.size()) - 1;
  if (last < kBends.least_steps) return std::nullopt;
  std::vector<double> along{0};
  std::vector<double> headings{0};
  const auto tangent = [&](int i) { return points[std::min(i + 1, last)] - points[std::max(i - 1, 0)]; };
  for (int i = 1; i <= last; ++i) {
    along.push_back(along.back() + distance(points[i - 1], points[i]));
    headings.push_back(headings.back() +
                       std::atan2(cross(tangent(i - 1), tangent(i)).z, dot(tangent(i - 1), tangent(i))));
  }
  // A bend ends where the heading is at an extreme.
  std::vector<int> ends{0};
  for (int i = 1, extreme = 0, side = 0; i <= last; ++i) {
    const double turn = headings[i] - headings[extreme];
    if (side * turn > 0) extreme = i;
    if (side * turn > 0 || std::abs(turn) < kBends.least_turn) continue;
    if (side != 0) ends.push_back(extreme);
    side = turn > 0 ? 1 : -1;
    extreme = i;
  }
  ends.push_back(last);
  double excess = 0;
  for (std::size_t i = 1; i < ends.size(); ++i) {
    const double chord = std::max(distance(points[ends[i - 1]], points[ends[i]]), step);
    excess += std::max((along[ends[i]] - along[ends[i - 1]]) / chord - 1, 0.0);
  }
  const auto bends = static_cast<double>(ends.size() - 1);
  return (bends - 1) / bends * excess / along.back();
}

}  // namespace tubula::retina
