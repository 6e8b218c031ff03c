#include "tubula/segment/tubes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/adjacency.hpp"

namespace tubula {
namespace {

bool confirms(const Section& section, const Cut& cut, float blur) {
  const bool fits_scale = section.radius > 0.55F * cut.radius && section.radius < 1.7F * cut.radius + blur;
  // A swell in the background has no wall.
  const bool has_wall = section.edge_width < 0.1F * section.radius + 6.5F * blur;
  const bool is_no_plate = section.aspect < 2.2F && section.open <= 0.26F && section.irregularity < 0.33F;
  return fits_scale && has_wall && is_no_plate && section.is_elongated() &&
         distance(section.centre, cut.centre) < section.radius;
}

bool are_in_line(const TubePiece& a, const TubePiece& b) {
  const Vec3f between = b.section.centre - a.section.centre;
  const float radius = std::min(a.section.radius, b.section.radius);
  const float contrast = std::min(a.section.contrast(), b.section.contrast());
  const float aside = (norm(cross(between, a.axis)) + norm(cross(between, b.axis))) / 2;
  return std::abs(dot(a.axis, b.axis)) > 0.8F && aside < 0.5F * radius &&
         std::abs(a.section.radius - b.section.radius) < 0.4F * radius &&
         std::abs(a.section.peak - b.section.peak) < 0.4F * contrast;
}

/// `pieces` are of one scale, and so of one length.
std::vector<TubePiece> keep_runs(const SectionImage& image, const std::vector<TubePiece>& pieces) {
  if (pieces.empty()) return {};
  const Geometry& geometry = image.floats.geometry();
  const float reach =
      std::max(3.0F * pieces[0].length, static_cast<float>(1.5 * geometry.coarsest_spacing()));
  const Vec3f last = (geometry.size.as<double>() * geometry.spacing).as<float>() / reach;
  const Grid<const char> grid{nullptr, last.as<Index>() + Index3{1, 1, 1}};
  std::vector<std::pair<Index, const TubePiece*>> sorted;
  for (const TubePiece& piece : pieces) {
    const auto cell = [&](int axis) {
      return static_cast<Index>(std::clamp(piece.section.centre[axis] / reach, 0.0F, last[axis]));
    };
    sorted.emplace_back(grid.offset(cell(0), cell(1), cell(2)), &piece);
  }
  std::ranges::sort(sorted);
  std::vector<Index> cells;
  cells.reserve(sorted.size());
  for (const auto& [cell, piece] : sorted) cells.push_back(cell);

  const int count = static_cast<int>(pieces.size());
  const Adjacency adjacency(grid.size, cells);
  DisjointSets runs(count);
  for (int i = 0; i < count; ++i) {
    const TubePiece& piece = *sorted[i].second;
    for (const int j : adjacency.of(i)) {
      const TubePiece& other = *sorted[j].second;
      if (j < i && runs.find(i) != runs.find(j) &&
          distance(piece.section.centre, other.section.centre) < reach && are_in_line(piece, other))
        runs.join(i, j);
    }
  }

  struct Run {
    double diameters = 0;
    double evidence = 0;  ///< In diameters too.
  };
  std::vector<Run> totals(count);
  for (int i = 0; i < count; ++i) {
    const auto& [section, axis, length, sigma] = *sorted[i].second;
    Run& run = totals[runs.find(i)];
    run.diameters += length / (2 * section.radius);
    run.evidence += section.evidence(image.blur) * length / (2 * section.radius);
  }
  std::vector<TubePiece> kept;
  for (int i = 0; i < count; ++i) {
    const Run& run = totals[runs.find(i)];
    if (run.evidence > std::max(0.7, 0.2 * run.diameters)) kept.push_back(*sorted[i].second);
  }
  return kept;
}

}  // namespace

std::vector<TubePiece> confirm_tubes(const Context& context, const SectionImage& image,
                                     const std::vector<RidgePoints>& scales) {
  std::vector<Cut> cuts;
  std::vector<std::size_t> starts;
  for (const RidgePoints& scale : scales) {
    starts.push_back(cuts.size());
    cuts.insert(cuts.end(), scale.cuts.begin(), scale.cuts.end());
  }
  const std::vector<Section> sections = measure_sections(context, image, cuts);

  std::vector<std::vector<TubePiece>> by_scale(scales.size());
  parallel_for(context, std::ssize(scales), 1, [&](Index scale, Index) {
    std::vector<TubePiece> confirmed;
    const Section* section = sections.data() + starts[scale];
    for (const Cut& cut : scales[scale].cuts) {
      if (confirms(*section, cut, image.blur))
        confirmed.push_back({*section, cut.axis, static_cast<float>(scales[scale].step),
                             static_cast<float>(scales[scale].sigma)});
      ++section;
    }
    by_scale[scale] = keep_runs(image, confirmed);
  });
  std::vector<TubePiece> pieces;
  for (const std::vector<TubePiece>& kept : by_scale) pieces.insert(pieces.end(), kept.begin(), kept.end());
  return pieces;
}

std::vector<Stroke> rough_strokes(const std::vector<TubePiece>& pieces, float blur) {
  std::vector<Stroke> strokes;
  strokes.reserve(pieces.size());
  for (const auto& [section, axis, length, sigma] : pieces) {
    strokes.push_back({.from = section.centre - axis * (section.behind - section.radius),
                       .to = section.centre + axis * (section.ahead - section.radius),
                       .core = 0,
                       .reach = std::min(section.longest_ray, 1.3F * section.radius) + 0.5F * blur,
                       .level = section.half_maximum()});
  }
  return strokes;
}

}  // namespace tubula
