#include <cmath>
#include <map>
#include <numbers>

#include "tubula/anatomy/airway/bronchi.hpp"

namespace tubula {

std::vector<Generation> measure_generations(const Measures& measures) {
  std::map<int, std::vector<const BranchMeasures*>> members;
  for (const BranchMeasures& branch : measures.branches) {
    if (branch.generation) members[*branch.generation].push_back(&branch);
  }
  std::vector<Generation> generations;
  for (const auto& entry : members) {
    const auto mean = [&](auto member) -> std::optional<double> {
      double sum = 0;
      int count = 0;
      for (const BranchMeasures* branch : entry.second) {
        const std::optional<double> value = branch->*member;
        sum += value.value_or(0);
        count += value ? 1 : 0;
      }
      return count > 0 ? std::optional(sum / count) : std::nullopt;
    };
    const Index count = std::ssize(entry.second);
    generations.push_back({entry.first, count,
                           mean(&BranchMeasures::length).value_or(0) * static_cast<double>(count),
                           mean(&BranchMeasures::mean_diameter), mean(&BranchMeasures::wall_thickness),
                           mean(&BranchMeasures::wall_area_percent), mean(&BranchMeasures::tapering)});
  }
  return generations;
}

std::optional<double> pi10(const Measures& measures) {
  constexpr double kPerimeter = 10;
  constexpr double kLeast = 6;
  constexpr double kMost = 20;
  double count = 0;
  double sum_x = 0;
  double sum_y = 0;
  double sum_xx = 0;
  double sum_xy = 0;
  for (const BranchMeasures& branch : measures.branches) {
    const double perimeter = std::numbers::pi * branch.mean_diameter;
    if (!branch.wall_thickness || perimeter < kLeast || perimeter > kMost) continue;
    const double x = perimeter - kPerimeter;
    const double y = std::sqrt(std::numbers::pi * *branch.wall_thickness *
                               (branch.mean_diameter + *branch.wall_thickness));
    ++count;
    sum_x += x;
    sum_y += y;
    sum_xx += x * x;
    sum_xy += x * y;
  }
  // The line must be as sure at 10 mm as a single branch would be.
  const double determinant = count * sum_xx - sum_x * sum_x;
  if (count < 3 || determinant <= sum_xx) return std::nullopt;
  return (sum_xx * sum_y - sum_x * sum_xy) / determinant;
}

}  // namespace tubula
