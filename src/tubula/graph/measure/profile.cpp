#include "tubula/graph/measure/tortuosity.hpp"

#include <algorithm>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {

void Profile::assign(const Branch& branch) {
  branch_ = &branch;
  along_.resize(branch.points.size());
  diameter_sums_.resize(branch.points.size());
  double length = along_[0] = 0;
  double sum = diameter_sums_[0] = 0;
  for (std::size_t i = 1; i < along_.size(); ++i) {
    const double step = distance(branch.points[i - 1], branch.points[i]);
    along_[i] = length += step;
    diameter_sums_[i] = sum += step * (branch.radii[i - 1] + branch.radii[i]);
  }
}

double Profile::mean_diameter(double from, double to) const {
  const std::vector<double>& radii = branch_->radii;
  from = std::clamp(from, 0.0, length());
  to = std::clamp(to, 0.0, length());
  const auto point_before = [&](double place) {
    return std::ranges::upper_bound(along_, place) - along_.begin() - 1;
  };
  if (to - from <= 1e-9 * length()) return 2 * radii[point_before(from)];
  const auto integral = [&](double place) {
    const auto i = point_before(place);
    const double rest = place - along_[i];
    if (rest == 0) return diameter_sums_[i];
    const double radius = radii[i] + (radii[i + 1] - radii[i]) * rest / (along_[i + 1] - along_[i]);
    return diameter_sums_[i] + rest * (radii[i] + radius);
  };
  return (integral(to) - integral(from)) / (to - from);
}

double Profile::diameter_near(int side) const {
  const double diameter = 2 * (side == 0 ? branch_->radii.front() : branch_->radii.back());
  const double from = std::min(diameter, length() / 4);
  const double to = std::min(5 * diameter, length() / 2);
  return side == 0 ? mean_diameter(from, to) : mean_diameter(length() - to, length() - from);
}

void Profile::measure_calibre(BranchMeasures& measures) const {
  const std::vector<double>& radii = branch_->radii;
  double cones = 0;
  double least = radii[0];
  double greatest = radii[0];
  for (std::size_t i = 1; i < radii.size(); ++i) {
    const double a = radii[i - 1];
    const double b = radii[i];
    cones += (along_[i] - along_[i - 1]) * (a * a + a * b + b * b);
    least = std::min(least, b);
    greatest = std::max(greatest, b);
  }
  const bool is_point = length() == 0;
  measures.mean_diameter = is_point ? 2 * radii[0] : diameter_sums_.back() / length();
  measures.min_diameter = 2 * least;
  measures.max_diameter = 2 * greatest;
  measures.volume = std::numbers::pi / 3 * cones;
  measures.cross_section_area =
      is_point ? std::numbers::pi * radii[0] * radii[0] : measures.volume / length();
  if (least >= 0 && !is_point && greatest > 0 && radii.size() > 2) measures.narrowing = 0;
}

}  // namespace tubula
