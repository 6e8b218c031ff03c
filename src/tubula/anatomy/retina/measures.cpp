#include "tubula/anatomy/retina.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tubula/anatomy/retina/bends.hpp"
#include "tubula/anatomy/retina/outline.hpp"
#include "tubula/compute/tasks.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/measure/hierarchy.hpp"

namespace tubula {
namespace {

constexpr struct {
  int circles = 24;           // In zone B. Each gives a calibre, and the mean of their middle half counts.
  double least_slant = 0.35;  // The sine at which a vessel must cross one.
  double stretch = 0.15;      // In disc diameters. A width is the median over so much to either side.
  double steps_across = 300;  // Of the field. Bends are followed in these, whatever the camera.
} kRetinaMeasures;

struct Ring {
  Vec3 centre;
  double inner = 0;
  double outer = HUGE_VAL;

  bool contains(const Vec3& point) const {
    const double reach = distance(point, centre);
    return reach >= inner && reach < outer;
  }

  double area() const { return std::numbers::pi * (outer * outer - inner * inner); }

  double share_in(const retina::Outline& field) const {
    constexpr int kPlaces = 2000;
    constexpr double kGoldenAngle = 137.507764 * kDegree;
    double inside = 0;
    for (int i = 0; i < kPlaces; ++i) {
      const double reach = std::sqrt(std::lerp(inner * inner, outer * outer, (i + 0.5) / kPlaces));
      const Vec3 way{std::cos(i * kGoldenAngle), std::sin(i * kGoldenAngle), 0};
      inside += field.depth(centre + way * reach) > 0 ? 1 : 0;
    }
    return inside / kPlaces;
  }
};

/// `edge` counts in `Disc::kZoneRadii`.
Ring zone_of(const Disc& disc, int edge) {
  return {disc.centre, disc.diameter * Disc::kZoneRadii[0], disc.diameter * Disc::kZoneRadii[edge]};
}

struct WeightedMean {
  double sum = 0;
  double weights = 0;

  void add(double value, double weight) {
    sum += value * weight;
    weights += weight;
  }
  std::optional<double> value() const { return weights > 0 ? std::optional(sum / weights) : std::nullopt; }
};

std::optional<double> median_of(std::vector<float> values) {
  return values.empty() ? std::nullopt : std::optional<double>(quantile(std::move(values), 0.5));
}

Graph parts_in(const Graph& graph, const Ring& ring) {
  Graph parts{.dimension = 2};
  for (const Branch& branch : graph.branches) {
    const int count = static_cast<int>(branch.points.size());
    for (int first = 0, end = 0; first < count; first = end + 1) {
      for (end = first; end < count && ring.contains(branch.points[end]);) ++end;
      if (end - first > 1) parts.branches.push_back(part_of(branch, first, end - 1, {0, 1}));
    }
  }
  return parts;
}

/// Whole vessels of one kind: each runs on through crossings, and at a fork into its widest daughter.
Graph whole_vessels(const Graph& graph, const Measures& measures, std::string_view kind) {
  const auto count = std::ssize(graph.branches);
  std::vector<Index> next(count, -1);
  for (Index id = 0; id < count; ++id) {
    const std::optional<Index>& parent = measures.branches[id].parent;
    if (!parent || graph.branches[id].name != graph.branches[*parent].name) continue;
    Index& widest = next[*parent];
    if (widest < 0 || measures.branches[id].mean_diameter > measures.branches[widest].mean_diameter)
      widest = id;
  }
  Graph vessels{.dimension = 2};
  for (Index first = 0; first < count; ++first) {
    const std::optional<Index>& parent = measures.branches[first].parent;
    if (graph.branches[first].name != kind || (parent && next[*parent] == first)) continue;
    Branch& vessel = vessels.branches.emplace_back();
    for (Index id = first; id >= 0; id = next[id]) {
      const Branch& branch = graph.branches[id];
      const bool is_reversed = measures.branches[id].upstream_node != branch.nodes[0];
      for (std::size_t step = id == first ? 0 : 1; step < branch.points.size(); ++step) {
        const std::size_t i = is_reversed ? branch.points.size() - 1 - step : step;
        vessel.points.push_back(branch.points[i]);
        vessel.radii.push_back(branch.radii[i]);
      }
    }
  }
  return vessels;
}

/// The median of the trusted diameters within `reach` of a point, or of all if none is.
double width_around(const Branch& vessel, std::size_t middle, double reach) {
  WeightedValues widths;
  for (std::size_t i = 0; i < vessel.points.size(); ++i) {
    const Vec3 offset = vessel.points[i] - vessel.points[middle];
    if (dot(offset, offset) > reach * reach) continue;
    const bool is_trusted = vessel.confidences.empty() || vessel.confidences[i] >= 0.5;
    widths.emplace_back(2 * vessel.radii[i], is_trusted ? 1 : 0.01);
  }
  return weighted_quantile(std::move(widths), 0.5);
}

class KindMeasurer {
 public:
  KindMeasurer(const Graph& graph, const Measures& measures, std::string_view kind, double step)
      : graph_(graph),
        measures_(measures),
        kind_(kind),
        step_(step),
        vessels_(retina::cut_at_corners(whole_vessels(graph, measures, kind), step)) {
    for (const Branch& branch : graph.branches) {
      if (branch.name == kind) branches_.branches.push_back(branch);
    }
    branches_ = retina::cut_at_corners(std::move(branches_), step);
  }

  ZoneMeasures in(const Ring& zone, double area) const {
    if (branches_.branches.empty()) return {};
    const Graph parts = parts_in(branches_, zone);
    double covered = 0;
    WeightedMean tortuosity;
    for (const Branch& part : parts.branches) {
      const double length = part.length();
      covered += length * part.mean_diameter();
      if (const double chord = distance(part.points.front(), part.points.back()); chord > step_)
        tortuosity.add(length / chord, chord);
    }
    WeightedMean density;
    for (const Branch& vessel : parts_in(vessels_, zone).branches) {
      if (const auto value = retina::tortuosity_density(vessel, step_)) density.add(*value, vessel.length());
    }
    std::vector<float> angles;
    for (const JunctionMeasures& junction : measures_.junctions) {
      if (junction.parent && junction.angle && !junction.is_crossing &&
          graph_.branches[*junction.parent].name == kind_ &&
          zone.contains(graph_.nodes[junction.node].position))
        angles.push_back(static_cast<float>(*junction.angle));
    }
    return {.density = area > 0 ? std::optional(covered / area) : std::nullopt,
            .fractal_dimension = box_dimension(parts, step_ / 3),
            .tortuosity = tortuosity.value(),
            .tortuosity_density = density.value(),
            .branching_angle = median_of(angles)};
  }

 private:
  const Graph& graph_;
  const Measures& measures_;
  std::string_view kind_;
  double step_;
  Graph branches_{.dimension = 2};
  Graph vessels_;
};

}  // namespace

std::optional<double> central_equivalent(std::vector<double> widths, bool are_veins) {
  constexpr std::size_t kMost = 6;
  if (widths.size() < 3) return std::nullopt;
  const double branching = are_veins ? 0.95 : 0.88;
  while (widths.size() > 1) {
    std::ranges::sort(widths, std::greater());
    widths.resize(std::min(widths.size(), kMost));
    // The widest joins the thinnest, and an odd one in the middle waits for the next round.
    for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
      widths[i] = branching * std::hypot(widths[i], widths.back());
      widths.pop_back();
    }
  }
  return widths[0];
}

std::optional<double> central_calibre(const Graph& graph, bool of_veins) {
  if (!graph.retina || !graph.retina->disc) return std::nullopt;
  const Disc& disc = *graph.retina->disc;
  std::vector<float> calibres;
  for (int circle = 0; circle < kRetinaMeasures.circles; ++circle) {
    const double share = (circle + 0.5) / kRetinaMeasures.circles;
    const Ring within{disc.centre, 0,
                      disc.diameter * std::lerp(Disc::kZoneRadii[0], Disc::kZoneRadii[1], share)};
    std::vector<double> widths;
    for (const Branch& branch : graph.branches) {
      if (branch.name != (of_veins ? kVeinName : kArteryName)) continue;
      const bool starts_within = within.contains(branch.points.front());
      if (starts_within == within.contains(branch.points.back())) continue;
      std::size_t i = 1;
      while (within.contains(branch.points[i]) == starts_within) ++i;
      const Vec3 tangent =
          branch.points[std::min(i + 2, branch.points.size() - 1)] - branch.points[i < 3 ? 0 : i - 3];
      if (std::abs(dot(normalized(tangent), normalized(branch.points[i] - disc.centre))) >
          kRetinaMeasures.least_slant)
        widths.push_back(width_around(branch, i, kRetinaMeasures.stretch * disc.diameter));
    }
    if (const auto calibre = central_equivalent(widths, of_veins))
      calibres.push_back(static_cast<float>(*calibre));
  }
  if (2 * std::ssize(calibres) <= kRetinaMeasures.circles) return std::nullopt;
  std::ranges::sort(calibres);
  const Index outer = std::ssize(calibres) / 4;
  return std::accumulate(calibres.begin() + outer, calibres.end() - outer, 0.0) /
         static_cast<double>(std::ssize(calibres) - 2 * outer);
}

double zone_b_seen(const Graph& graph) {
  return graph.retina && graph.retina->disc ? zone_of(*graph.retina->disc, 1).share_in(retina::Outline(graph))
                                            : 0;
}

RetinaMeasures measure_retina(const Graph& graph, const Measures& measures) {
  RetinaMeasures result;
  const RetinaRecord record = graph.retina.value_or(RetinaRecord());
  if (graph.dimension != 2 || graph.branches.empty() || !record.flaw.empty()) return result;
  if (measures.branches.size() != graph.branches.size())
    throw Error(ErrorKind::usage, "the measures are not those of this graph; call measure_graph again");
  const retina::Outline field(graph);
  const auto measure_kind = [&](std::string_view kind, VesselKindMeasures& own) {
    const KindMeasurer measurer(graph, measures, kind, field.width() / kRetinaMeasures.steps_across);
    const auto in_zone = [&](int edge) {
      if (!record.disc) return ZoneMeasures();
      const Ring zone = zone_of(*record.disc, edge);
      return measurer.in(zone, zone.area() * zone.share_in(field));
    };
    run_together({[&] { own.whole = measurer.in({}, field.area()); }, [&] { own.zone_b = in_zone(1); },
                  [&] { own.zone_c = in_zone(2); },
                  [&] { own.calibre = central_calibre(graph, kind == kVeinName); }});
  };
  run_together(
      {[&] { measure_kind(kArteryName, result.arteries); }, [&] { measure_kind(kVeinName, result.veins); }});
  if (result.arteries.calibre && result.veins.calibre > 0)
    result.avr = *result.arteries.calibre / *result.veins.calibre;
  return result;
}

}  // namespace tubula
