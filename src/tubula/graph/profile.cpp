#include "tubula/graph/profile.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

/// The grid and the noise make a diameter vary by this much.
constexpr double kLeastLossInVoxels = 0.6;

}  // namespace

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

void Profile::measure_calibre(double voxel, BranchMeasures& measures) {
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
  // The search walks outward until the vessel is wide again. Only with finite radii from 0 up is it sure to
  // be.
  const bool is_sound = least >= 0 && std::isfinite(measures.volume);
  if (is_sound && !is_point && greatest > 0 && radii.size() > 2) find_narrowing(voxel, measures);
}

/// The mean over three diameters, from where the radius has `recovered` on the way from `place`.
double Profile::healthy_diameter(int place, int step, double recovered) const {
  while (branch_->radii[place] < recovered) place += step;
  const double far = along_[place] + step * 6 * recovered;
  return mean_diameter(std::min(along_[place], far), std::max(along_[place], far));
}

void Profile::find_narrowing(double voxel, BranchMeasures& measures) {
  const std::vector<double>& radii = branch_->radii;
  const int count = static_cast<int>(radii.size());
  widest_ahead_.resize(count);
  double widest = 0;
  for (int i = count - 1; i >= 0; --i) widest_ahead_[i] = widest = std::max(widest, radii[i]);

  // A vessel must widen again on both sides, so that neither a taper nor one bulge counts.
  const double least_loss = kLeastLossInVoxels * voxel / 2;
  int place = -1;
  double tightest = 1;
  double rim = 1;
  widest = 0;
  for (int i = 0; i < count; ++i) {
    widest = std::max(widest, radii[i]);
    const double level = std::min(widest, widest_ahead_[i]);
    if (level - radii[i] < least_loss || radii[i] * rim >= tightest * level) continue;
    place = i;
    tightest = radii[i];
    rim = level;
  }
  measures.narrowing = 0;
  if (place < 0) return;

  // The rim is a maximum, which noise raises. Means beside the narrowing are the better reference.
  const double recovered = rim - 0.1 * (rim - tightest);
  const double reference =
      std::min((healthy_diameter(place, -1, recovered) + healthy_diameter(place, 1, recovered)) / 4, rim);
  if (reference - tightest < least_loss) return;
  int last = place;
  while (radii[last + 1] == tightest) ++last;
  place = (place + last) / 2;
  measures.narrowing = 100 * (1 - tightest / reference);
  measures.narrowing_distance = along_[place];
  measures.narrowing_position = branch_->points[place];
}

}  // namespace tubula
