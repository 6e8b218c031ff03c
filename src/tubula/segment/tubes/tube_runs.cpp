#include "tubula/segment/tubes/ridge_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "tubula/compute/grid.hpp"
#include "tubula/compute/memory.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/disjoint_sets.hpp"
#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct TubeRunParameters {
  float min_radius_ratio = 0.55F;  ///< Of a section to its scale. Others are found at other scales.
  float max_radius_ratio = 1.7F;
  float max_open_share = 0.26F;         ///< A neighbour opens a quarter of the rays; a plate more.
  float min_axis_cosine = 0.8F;         ///< Neighbours in one tube point the same way,
  float max_radius_change = 0.4F;       ///< are as wide to this share,
  float max_peak_change = 0.4F;         ///< as bright to this share of the contrast,
  float max_offset_radii = 0.5F;        ///< and this near to each other's axes.
  double min_evidence_diameters = 0.7;  ///< A run needs this length of round sections,
  double min_evidence_share = 0.2;      ///< and this share of its own.
} kRun;

bool confirms(const Section& section, const Cut& cut, float blur) {
  const bool fits_scale = section.radius > kRun.min_radius_ratio * cut.radius &&
                          section.radius < kRun.max_radius_ratio * cut.radius + blur;
  // A swell in the background has no wall.
  const bool has_wall = section.edge_width < std::max(0.1F * section.radius + 4 * blur, 5.5F * blur);
  const bool is_no_plate = section.is_compact(blur) && section.open <= kRun.max_open_share;
  return fits_scale && has_wall && is_no_plate && section.is_elongated() &&
         distance(section.centre, cut.centre) < section.radius;
}

bool are_in_line(const Section& a, const Vec3f& axis_of_a, const Section& b, const Vec3f& axis_of_b) {
  const Vec3f between = b.centre - a.centre;
  const float radius = std::min(a.radius, b.radius);
  return std::abs(dot(axis_of_a, axis_of_b)) > kRun.min_axis_cosine &&
         std::abs(a.radius - b.radius) < kRun.max_radius_change * radius &&
         std::abs(a.peak - b.peak) < kRun.max_peak_change * std::min(a.contrast(), b.contrast()) &&
         (norm(cross(between, axis_of_a)) + norm(cross(between, axis_of_b))) / 2 <
             kRun.max_offset_radii * radius;
}

/// The confirmed ridge points of one scale, sorted into cells as wide as the longest link.
class RunFinder {
 public:
  RunFinder(const Context& context, const SectionImage& image, const RidgePoints& scale,
            const Section* sections)
      : cuts_(scale.cuts.data()),
        sections_(sections),
        length_(static_cast<float>(scale.step)),
        blur_(image.blur) {
    const Geometry& geometry = image.floats.geometry();
    reach_ = std::max(3 * length_, static_cast<float>(1.5 * geometry.coarsest_spacing()));
    const Vec3f last = (geometry.size.as<double>() * geometry.spacing).as<float>() / reach_;
    grid_.size = last.as<Index>() + Index3{1, 1, 1};
    UnsetVector<Point> all(scale.cuts.size());
    parallel_for(context, std::ssize(all), 4096, [&](Index begin, Index end) {
      for (Index cut = begin; cut < end; ++cut) all[cut] = point_of(cut, last);
    });
    sort_confirmed(context, all);
  }

  std::vector<Index> cuts_in_runs(const Context& context) const {
    constexpr Index kPointsPerTask = 512;
    const int count = static_cast<int>(points_.size());
    std::vector<Links> links(divide_up(count, kPointsPerTask));
    parallel_for(context, count, kPointsPerTask, [&](Index begin, Index end) {
      links[begin / kPointsPerTask] = link_backward(static_cast<int>(begin), static_cast<int>(end));
    });
    DisjointSets runs(count);
    for (const Links& part : links) {
      for (const auto& [a, b] : part) runs.join(a, b);
    }

    struct Run {
      double diameters = 0;
      double evidence = 0;  ///< In diameters too.
    };
    std::vector<Run> totals(count);
    for (int i = 0; i < count; ++i) {
      Run& run = totals[runs.find(i)];
      run.diameters += points_[i].diameters;
      run.evidence += points_[i].evidence;
    }
    std::vector<Index> kept;
    for (int i = 0; i < count; ++i) {
      const Run& run = totals[runs.find(i)];
      if (run.evidence > std::max(kRun.min_evidence_diameters, kRun.min_evidence_share * run.diameters))
        kept.push_back(points_[i].cut);
    }
    return kept;
  }

 private:
  struct Point {
    Index cell;
    Index cut;
    int layer;  ///< Of the grid, along its last axis. Negative unless the rays confirm the point.
    float diameters;
    float evidence;
  };
  using Links = std::vector<std::pair<int, int>>;

  int last_axis() const { return grid_.size.z == 1 ? 1 : 2; }

  Point point_of(Index cut, const Vec3f& last_cell) const {
    const Section& section = sections_[cut];
    if (!confirms(section, cuts_[cut], blur_)) return {.layer = -1};
    Index3 at;
    for (int axis = 0; axis < 3; ++axis)
      at[axis] = static_cast<Index>(std::clamp(section.centre[axis] / reach_, 0.0F, last_cell[axis]));
    return {.cell = grid_.offset(at.x, at.y, at.z),
            .cut = cut,
            .layer = static_cast<int>(at[last_axis()]),
            .diameters = length_ / (2 * section.radius),
            .evidence = section.evidence(blur_) * length_ / (2 * section.radius)};
  }

  /// Deals the points out to their layers, which all threads can then sort.
  void sort_confirmed(const Context& context, const UnsetVector<Point>& all) {
    std::vector<Index> starts(grid_.size[last_axis()] + 1);
    for (const Point& point : all) {
      if (point.layer >= 0) ++starts[point.layer];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    points_.resize(starts.back());
    for (const Point& point : all) {
      if (point.layer >= 0) points_[--starts[point.layer]] = point;
    }
    parallel_for(context, std::ssize(starts) - 1, 4, [&](Index begin, Index end) {
      for (Index layer = begin; layer < end; ++layer) {
        // A GPU lists the cuts in any order.
        std::sort(points_.begin() + starts[layer], points_.begin() + starts[layer + 1],
                  [&](const Point& a, const Point& b) {
                    if (a.cell != b.cell) return a.cell < b.cell;
                    const Vec3f& first = cuts_[a.cut].centre;
                    const Vec3f& second = cuts_[b.cut].centre;
                    return std::tie(first.z, first.y, first.x) < std::tie(second.z, second.y, second.x);
                  });
      }
    });
  }

  int first_from(Index cell) const {
    return static_cast<int>(std::ranges::lower_bound(points_, cell, {}, &Point::cell) - points_.begin());
  }

  bool are_linked(Index a, Index b) const {
    return distance(sections_[a].centre, sections_[b].centre) < reach_ &&
           are_in_line(sections_[a], cuts_[a].axis, sections_[b], cuts_[b].axis);
  }

  /// Enough links to connect each of these points with the earlier ones that it lines up with.
  Links link_backward(int begin, int end) const {
    constexpr int kEarlierRows = 5;
    const int first = first_from(points_[begin].cell - grid_.offset(1, 1, 1));
    DisjointSets joined(end - first);
    Links links;
    std::array<int, kEarlierRows> cursors{};
    cursors.fill(first);
    for (int i = begin; i < end; ++i) {
      const Index3 at = grid_.voxel(points_[i].cell);
      for (int row = 0; row < kEarlierRows; ++row) {
        const Index y = at.y + row % 3 - 1;
        const Index z = at.z + row / 3 - 1;
        if (!grid_.contains(at.x, y, z)) continue;
        while (points_[cursors[row]].cell < grid_.offset(std::max<Index>(at.x - 1, 0), y, z)) ++cursors[row];
        const Index last = grid_.offset(std::min(at.x + 1, grid_.size.x - 1), y, z);
        for (int j = cursors[row]; j < i && points_[j].cell <= last; ++j) {
          if (joined.find(i - first) == joined.find(j - first) || !are_linked(points_[i].cut, points_[j].cut))
            continue;
          joined.join(i - first, j - first);
          links.emplace_back(i, j);
        }
      }
    }
    return links;
  }

  const Cut* cuts_;
  const Section* sections_;
  float length_;
  float blur_;
  float reach_ = 0;
  Grid<const char> grid_{};
  UnsetVector<Point> points_;
};

}  // namespace

std::vector<Index> cuts_in_runs(const Context& context, const SectionImage& image, const RidgePoints& scale,
                                const Section* sections) {
  return RunFinder(context, image, scale, sections).cuts_in_runs(context);
}

}  // namespace tubula
