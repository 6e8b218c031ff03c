#include "tubula/filters/resample/regrid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <span>

#include "tubula/core/statistics.hpp"
#include "tubula/filters/loops_cpu.hpp"
#include "tubula/filters/resample/native_grid_backend.hpp"

namespace tubula {
namespace {

/// The coarse voxels along one axis, in fine indices.
struct Cells {
  double first_centre = 0;
  double step = 1;
  std::size_t changes = 0;
  std::vector<Index> planes;  ///< One within each.
};

/// Counts the borders. Rounding to the fine grid moves each by up to half a voxel, so a few set the phase.
std::vector<double> number_borders(const std::vector<double>& places, double step) {
  std::vector<double> numbers{0};
  double origin = places[0];
  for (std::size_t i = 1; i < places.size(); ++i) {
    numbers.push_back(std::max(std::round((places[i] - origin) / step - 1e-3), numbers.back() + 1));
    origin +=
        (places[i] - numbers.back() * step - origin) / static_cast<double>(std::min<std::size_t>(i + 1, 4));
  }
  return numbers;
}

/// Nothing unless the places lie evenly.
std::optional<Cells> fit_cells(const std::vector<double>& places, double step, Index size) {
  std::vector<double> numbers = number_borders(places, step);
  const auto count = static_cast<double>(places.size());
  const double mean_number = std::reduce(numbers.begin(), numbers.end()) / count;
  const double mean_place = std::reduce(places.begin(), places.end()) / count;
  for (double& number : numbers) number -= mean_number;
  step = std::transform_reduce(numbers.begin(), numbers.end(), places.begin(), 0.0) /
         std::transform_reduce(numbers.begin(), numbers.end(), numbers.begin(), 0.0);

  const double border = mean_place - mean_number * step;
  const double first = border + step * std::floor(-border / step);
  const auto last = static_cast<double>(size - 1);
  std::vector<double> borders(static_cast<std::size_t>((last - first) / step) + 2);
  for (std::size_t i = 0; i < borders.size(); ++i) borders[i] = first + static_cast<double>(i) * step;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const double expected = mean_place + numbers[i] * step;
    if (std::abs(expected - places[i]) > (step < 1.9 ? 0.6 : 1.05)) return std::nullopt;
    borders[std::clamp<Index>(std::lround((expected - first) / step), 0, std::ssize(borders) - 1)] =
        places[i];
  }
  Cells cells{first + step / 2, step, places.size()};
  for (std::size_t i = 0; i + 1 < borders.size(); ++i)
    cells.planes.push_back(std::lround(std::clamp((borders[i] + borders[i + 1]) / 2, 0.0, last)));
  return cells;
}

std::optional<Cells> cells_of(std::span<const std::uint8_t> changes) {
  constexpr double kLeastStep = 1.25;
  constexpr double kGreatestStep = 16;
  std::vector<double> places;
  std::vector<float> gaps;
  for (std::size_t i = 0; i + 1 < changes.size(); ++i) {
    if (changes[i] == 0) continue;
    if (!places.empty()) gaps.push_back(static_cast<float>(static_cast<double>(i) + 0.5 - places.back()));
    places.push_back(static_cast<double>(i) + 0.5);
  }
  const float usual = quantile(gaps, 0.4);
  const std::size_t all = gaps.size();
  std::erase_if(gaps, [&](float gap) { return gap > usual + 1; });
  // Any shape has some small steps, so they need more evidence. Anatomy changes in most planes.
  if (gaps.size() < (std::ranges::count(gaps, 1.0F) > 0 ? 20U : 3U) || 5 * gaps.size() < 3 * all)
    return std::nullopt;
  const double step = std::reduce(gaps.begin(), gaps.end(), 0.0) / static_cast<double>(gaps.size());
  if (step < kLeastStep || step > kGreatestStep) return std::nullopt;
  return fit_cells(places, step, std::ssize(changes));
}

}  // namespace

Image on_native_grid(const Context& context, const Image& mask) {
  const Geometry& fine = mask.geometry();
  const Buffer<std::uint8_t> marks(context, fine.size.x + fine.size.y + fine.size.z, Fill::zeros);
  TUBULA_RUN_LOOPS(mark_changes, CpuLoops{context}, pack_bits(context, mask).grid(), marks.data());
  const std::vector<std::uint8_t> changes = marks.to_vector(context);

  Geometry coarse = fine;
  Vec3 corner;
  std::vector<Index> planes;
  int proof = 0;
  for (Index axis = 0, start = 0; axis < 3; start += fine.size[axis++]) {
    const std::optional<Cells> cells = cells_of(std::span(changes).subspan(start, fine.size[axis]));
    if (!cells) {
      for (Index i = 0; i < fine.size[axis]; ++i) planes.push_back(i);
      continue;
    }
    // The steps of one slanted tube are even too, but short or few, or in a picture along one axis only.
    proof += cells->step > 1.9 && cells->changes > 15 && fine.dimension() == 3 ? 2 : 1;
    corner[axis] = cells->first_centre;
    coarse.size[axis] = std::ssize(cells->planes);
    coarse.spacing[axis] *= cells->step;
    planes.insert(planes.end(), cells->planes.begin(), cells->planes.end());
  }
  if (proof < 2) return mask;
  coarse.origin = fine.index_to_world(corner);
  Image native = allocate_image(context, coarse, PixelType::uint8);
  TUBULA_RUN_LOOPS(pick_planes, CpuLoops{context}, read_grid<std::uint8_t>(mask),
                   Buffer<Index>(context, planes).data(), write_grid<std::uint8_t>(native));
  return native;
}

}  // namespace tubula
