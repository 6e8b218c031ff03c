#include "tubula/surface/vessel/openings.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

#include "tubula/compute/progress.hpp"
#include "tubula/core/statistics.hpp"
#include "tubula/surface/vessel/crossings.hpp"

namespace tubula {
namespace {

/// What a section must be like to be cut.
struct CutStandard {
  double reach;       ///< How far back from the tip it is sought, in radii.
  double least_area;  ///< Of what the graph's radius gives.
  double most_area;
  double least_roundness;  ///< Its area over that of a circle with its perimeter.
  bool may_touch_edge;
  double least_extension;  ///< Of the one that was asked for.
};

/// A whole section with room for its extension is preferred, but any is better than a closed end.
constexpr std::array kCutStandards{CutStandard{6, 0.75, 1.6, 0.75, false, 0.5},
                                   CutStandard{12, 0.4, 3, 0.55, true, 0},
                                   CutStandard{HUGE_VAL, 0.1, 6, 0.4, true, 0}};

constexpr struct OpeningParameters {
  double step_radii = 0.3;  ///< Between the places that are tried.
  int least_corners = 10;
  double blend_diameters = 1.5;                      ///< Over this length the section becomes a circle.
  double joint_edges = 0.45;                         ///< From the cut to the first ring.
  std::array<double, 3> hole_radii{0.8, 0.55, 0.3};  ///< Of a stub's, in the order in which they are tried.
  int hole_ways = 6;
} kOpening;

constexpr double kRowPerEdge = std::numbers::sqrt3 / 2;
constexpr double kFullTurn = 2 * std::numbers::pi;

using Ring = std::vector<std::int32_t>;
using PlanePoint = std::complex<double>;

/// A place on a vessel's axis.
struct EndStation {
  Vec3 centre;
  Vec3 outward;
  double radius = 0;

  Vec3 across() const { return perpendicular(outward); }
  PlanePoint flat(const Vec3& point) const {
    return {dot(point - centre, across()), dot(point - centre, cross(outward, across()))};
  }
  Vec3 lifted(PlanePoint point, double height) const {
    return centre + across() * point.real() + cross(outward, across()) * point.imag() + outward * height;
  }
};

class EndAxis {
 public:
  explicit EndAxis(const VesselEnd& end) : end_(end), distances_(end.points.size()) {
    for (std::size_t i = 1; i < distances_.size(); ++i)
      distances_[i] = distances_[i - 1] + distance(end.points[i - 1], end.points[i]);
  }

  double length() const { return distances_.back(); }

  /// `back` is measured from the tip. Beyond that, the axis runs straight on.
  EndStation at(double back) const {
    const double within = std::max(back, 0.0);
    // A vessel may taper into its tip.
    const double own = sample(end_.radii, within);
    const double radius =
        std::max({own, sample(end_.radii, within + 2 * own), double{WallField::kLeastRadius}});
    const double span = std::max(radius, 2.0);
    const Vec3 outward = normalized(sample(end_.points, within - span) - sample(end_.points, within + span));
    return {sample(end_.points, within) + outward * (within - back), outward, radius};
  }

 private:
  template <class T>
  T sample(const std::vector<T>& values, double back) const {
    const auto next =
        std::upper_bound(distances_.begin() + 1, distances_.end() - 1, back) - distances_.begin();
    const double share = ramp(back, distances_[next - 1], distances_[next] + 1e-9);
    return values[next - 1] + (values[next] - values[next - 1]) * share;
  }

  const VesselEnd& end_;
  std::vector<double> distances_;
};

/// Where a plane cuts one vessel.
struct EndCut {
  EndStation station;
  std::vector<PlanePoint> outline;  ///< Counter-clockwise as seen from outside.
  Ring rim;                         ///< The vertices just short of the plane, in the same order.
  Ring beyond;
  double edge = 0;  ///< The mean length of those that it cuts.
  double area = 0;
  double perimeter = 0;
  PlanePoint middle;
  std::set<std::int32_t> tip;  ///< The triangles that go.

  /// False if the outline or the rim is no simple loop.
  bool measure() {
    PlanePoint previous = outline.back();
    for (const PlanePoint& point : outline) {
      const double part = (std::conj(previous) * point).imag() / 2;
      area += part;
      middle += (previous + point) * (part / 3);
      perimeter += std::abs(point - previous);
      previous = point;
    }
    if (area <= 0) return false;
    middle /= area;
    return rim.size() >= 3 && std::set(rim.begin(), rim.end()).size() == rim.size();
  }

  /// `count` points, evenly along the outline.
  std::vector<PlanePoint> resampled(int count) const {
    std::vector<PlanePoint> points;
    double passed = 0;
    for (std::size_t i = 0; std::ssize(points) < count; ++i) {
      const PlanePoint from = outline[i % outline.size()];
      const PlanePoint run = outline[(i + 1) % outline.size()] - from;
      for (double wanted = 0; std::ssize(points) < count &&
                              (wanted = std::ssize(points) * perimeter / count) < passed + std::abs(run);)
        points.push_back(from + run * ((wanted - passed) / std::abs(run)));
      passed += std::abs(run);
    }
    return points;
  }
};

class EndOpener {
 public:
  EndOpener(const Context& context, const WallField& field, TaggedMesh& surface)
      : context_(context),
        field_(field),
        surface_(surface),
        mesh_(surface.mesh),
        tree_(mesh_),
        fans_(mesh_.vertices.size()),
        owners_(mesh_.vertices.size(), kNobody),
        is_gone_(mesh_.triangles.size()) {
    for (std::int32_t triangle = 0; triangle < std::ssize(mesh_.triangles); ++triangle) {
      for (const std::int32_t vertex : mesh_.triangles[triangle]) fans_[vertex].push_back(triangle);
    }
  }

  /// Only the cut of `owner` may take the wall that is nearest to this point.
  void spare(const Vec3& point, int owner) {
    int& present = owners_[nearest_vertex(point)];
    if (present == kNobody) present = owner;
  }

  std::optional<Cap> open(const EndAxis& axis, int number, double diameters) {
    const EndStation tip = axis.at(0);
    for (const CutStandard& standard : kCutStandards) {
      for (double back = 0; back <= std::min(axis.length(), standard.reach * tip.radius);
           back += kOpening.step_radii * tip.radius) {
        std::optional<EndCut> cut = cut_at(axis.at(back));
        if (!cut || !meets(*cut, standard)) continue;
        if (const auto cap = extend(*cut, number, diameters, standard.least_extension)) return cap;
      }
    }
    // A stub that hardly leaves its parent has no section, so it gets a hole where it points at the wall.
    for (const double share : kOpening.hole_radii) {
      for (int way = 0; way <= kOpening.hole_ways; ++way) {
        const PlanePoint aside = std::polar(way == 0 ? 0 : tip.radius, kFullTurn * way / kOpening.hole_ways);
        std::optional<EndCut> cut =
            hole_at(nearest_vertex(tip.lifted(aside, tip.radius)), share * tip.radius);
        if (const auto cap = cut ? extend(*cut, number, diameters, 0) : std::nullopt) return cap;
      }
    }
    return std::nullopt;
  }

  void finish() {
    std::vector<Triangle> kept;
    for (std::size_t triangle = 0; triangle < mesh_.triangles.size(); ++triangle) {
      if (triangle >= is_gone_.size() || !is_gone_[triangle]) kept.push_back(mesh_.triangles[triangle]);
    }
    mesh_.triangles = std::move(kept);
  }

  static constexpr int kNobody = -2;
  static constexpr int kEverybody = -1;

 private:
  struct Extension {
    Bounds bounds;
    std::size_t first;  ///< Of its triangles.
    std::size_t end;
  };

  Vec3 place(std::int32_t vertex) const { return mesh_.vertices[vertex].as<double>(); }

  std::vector<std::int32_t> near(const Vec3& point, double radius) const {
    const Vec3 reach{radius, radius, radius};
    return tree_.near({(point - reach).as<float>(), (point + reach).as<float>()});
  }

  std::int32_t nearest_vertex(const Vec3& point) const {
    double radius = 1;
    while (near(point, radius).empty()) radius *= 2;
    const auto apart = [&](std::int32_t triangle) {
      return distance(place(mesh_.triangles[triangle][0]), point);
    };
    return mesh_.triangles[std::ranges::min(near(point, 2 * radius), {}, apart)][0];
  }

  std::optional<Cap> extend(EndCut& cut, int number, double diameters, double least_share) {
    if (!find_tip(cut, number)) return std::nullopt;
    const double wanted = diameters * 2 * std::sqrt(cut.area / std::numbers::pi);
    for (double length = wanted; length >= least_share * wanted; length /= std::numbers::sqrt2) {
      if (const auto cap = try_to_extend(cut, length, TaggedMesh::kFirstCap + number)) return cap;
      if (length < cut.edge) break;
    }
    return std::nullopt;
  }

  /// Follows the plane around the nearest wall.
  std::optional<EndCut> cut_at(const EndStation& station) const {
    const auto height = [&](std::int32_t vertex) {
      return dot(place(vertex) - station.centre, station.outward);
    };
    // The edge along which a triangle comes back through the plane.
    const auto falling_edge = [&](std::int32_t triangle) -> std::optional<std::array<std::int32_t, 2>> {
      const Triangle& corners = mesh_.triangles[triangle];
      for (int i = 0; i < 3; ++i) {
        if (height(corners[i]) > 0 && height(corners[(i + 1) % 3]) <= 0)
          return {{corners[i], corners[(i + 1) % 3]}};
      }
      return std::nullopt;
    };
    std::int32_t first = -1;
    double least = HUGE_VAL;
    for (const std::int32_t triangle : near(station.centre, 2 * station.radius)) {
      const auto edge = falling_edge(triangle);
      if (!edge || distance(place((*edge)[0]), station.centre) >= least) continue;
      least = distance(place((*edge)[0]), station.centre);
      first = triangle;
    }
    if (first < 0) return std::nullopt;

    EndCut cut{station};
    std::int32_t triangle = first;
    do {
      const auto edge = falling_edge(triangle);
      if (!edge || is_gone_[triangle]) return std::nullopt;
      const std::int32_t above = (*edge)[0];
      const std::int32_t below = (*edge)[1];
      const double share = height(above) / (height(above) - height(below));
      cut.outline.push_back(station.flat(place(above) + (place(below) - place(above)) * share));
      if (std::abs(cut.outline.back()) > 6 * station.radius) return std::nullopt;
      cut.edge += distance(place(above), place(below));
      cut.beyond.push_back(above);
      if (cut.rim.empty() || cut.rim.back() != below) cut.rim.push_back(below);
      triangle = *std::ranges::find_if(fans_[below], [&](std::int32_t other) {
        return other != triangle && std::ranges::count(mesh_.triangles[other], above) > 0;
      });
    } while (triangle != first);
    if (cut.rim.back() == cut.rim.front()) cut.rim.pop_back();
    std::ranges::reverse(cut.outline);
    std::ranges::reverse(cut.rim);

    cut.edge /= std::ssize(cut.outline);
    return cut.measure() ? std::optional(cut) : std::nullopt;
  }

  /// A hole in the wall around a vertex.
  std::optional<EndCut> hole_at(std::int32_t first, double radius) const {
    EndCut cut{.beyond = {first}};
    std::set<std::int32_t> inside{first};
    std::map<std::int32_t, std::int32_t> following;
    Vec3 normal;
    for (std::size_t next = 0; next < cut.beyond.size(); ++next) {
      for (const std::int32_t triangle : fans_[cut.beyond[next]]) {
        Triangle corners = mesh_.triangles[triangle];
        std::rotate(corners.begin(), std::ranges::find(corners, cut.beyond[next]), corners.end());
        const auto [own, a, b] = corners;
        normal += cross(place(a) - place(own), place(b) - place(own));
        if (distance(place(a), place(first)) < radius) {
          if (inside.insert(a).second) cut.beyond.push_back(a);
        } else if (distance(place(b), place(first)) >= radius && !following.emplace(a, b).second) {
          return std::nullopt;
        }
      }
    }
    if (following.empty()) return std::nullopt;
    cut.station = {place(first), normalized(normal), radius};
    double highest = -HUGE_VAL;
    for (auto edge = following.begin(); edge != following.end() && cut.rim.size() < following.size();
         edge = following.find(edge->second)) {
      cut.rim.push_back(edge->first);
      cut.outline.push_back(cut.station.flat(place(edge->first)));
      cut.edge += distance(place(edge->first), place(edge->second)) / std::ssize(following);
      highest = std::max(highest, dot(place(edge->first) - place(first), cut.station.outward));
    }
    cut.station.centre += cut.station.outward * highest;
    return cut.measure() ? std::optional(cut) : std::nullopt;
  }

  bool meets(const EndCut& cut, const CutStandard& standard) const {
    const double share = cut.area / (std::numbers::pi * cut.station.radius * cut.station.radius);
    const auto is_at_edge = [&](std::int32_t vertex) { return field_.is_at_edge(mesh_.vertices[vertex]); };
    return share >= standard.least_area && share <= standard.most_area &&
           2 * kFullTurn * cut.area >= standard.least_roundness * cut.perimeter * cut.perimeter &&
           std::abs(cut.middle) < 1.5 * cut.station.radius &&
           (standard.may_touch_edge || std::ranges::none_of(cut.rim, is_at_edge));
  }

  /// False if what lies beyond the cut is more than this vessel's tip.
  bool find_tip(EndCut& cut, int number) const {
    const std::set<std::int32_t> rim(cut.rim.begin(), cut.rim.end());
    std::set<std::int32_t> reached(cut.beyond.begin(), cut.beyond.end());
    const std::set<std::int32_t> first = reached;
    std::vector<std::int32_t> waiting(reached.begin(), reached.end());
    for (std::size_t next = 0; next < waiting.size(); ++next) {
      const std::int32_t vertex = waiting[next];
      if (owners_[vertex] != kNobody && owners_[vertex] != number) return false;
      for (const std::int32_t triangle : fans_[vertex]) {
        if (is_gone_[triangle]) return false;
        cut.tip.insert(triangle);
        for (const std::int32_t other : mesh_.triangles[triangle]) {
          // The way has led round a loop to the near side.
          if (rim.contains(other) && !first.contains(vertex)) return false;
          if (!rim.contains(other) && reached.insert(other).second) waiting.push_back(other);
        }
      }
    }
    // A disc has this many triangles.
    return cut.tip.size() == 2 * reached.size() + cut.rim.size() - 2;
  }

  Ring add_ring(const EndStation& station, const std::vector<PlanePoint>& points, double height,
                std::int32_t tag) {
    Ring ring(points.size());
    std::iota(ring.begin(), ring.end(), static_cast<std::int32_t>(mesh_.vertices.size()));
    for (const PlanePoint& point : points)
      mesh_.vertices.push_back(station.lifted(point, height).as<float>());
    surface_.tags.resize(mesh_.vertices.size(), tag);
    return ring;
  }

  /// Joins two rings by the shorter diagonal at each step. False if an edge would come twice.
  bool zip(const Ring& first, Ring second) {
    const auto apart = [&](std::int32_t vertex) { return distance(place(vertex), place(first[0])); };
    std::rotate(second.begin(), std::ranges::min_element(second, {}, apart), second.end());
    const std::size_t steps = second.size() > 1 ? second.size() : 0;
    std::set<std::pair<std::int32_t, std::int32_t>> rungs;
    for (std::size_t i = 0, k = 0; i < first.size() || k < steps;) {
      const std::int32_t a = first[i % first.size()];
      const std::int32_t b = second[k % second.size()];
      const std::int32_t after_a = first[(i + 1) % first.size()];
      const std::int32_t after_b = second[(k + 1) % second.size()];
      const bool takes_first = k == steps || (i < first.size() && distance(place(after_a), place(b)) <
                                                                      distance(place(a), place(after_b)));
      mesh_.triangles.push_back({a, takes_first ? after_a : after_b, b});
      ++(takes_first ? i : k);
      if (!rungs.emplace(a, b).second) return false;
    }
    return true;
  }

  std::optional<Cap> build_extension(const EndCut& cut, double length, std::int32_t tag) {
    const int corners =
        std::max(kOpening.least_corners, static_cast<int>(std::lround(cut.perimeter / cut.edge)));
    // The polygon has the section's area.
    const double radius = std::sqrt(2 * cut.area / (corners * std::sin(kFullTurn / corners)));
    const double edge = kFullTurn * radius / corners;
    const std::vector<PlanePoint> outline = cut.resampled(corners);
    PlanePoint heading;
    for (int k = 0; k < corners; ++k)
      heading += (outline[k] - cut.middle) * std::polar(1.0, -kFullTurn * k / corners);
    const auto circle = [&](int count, double size, double shift) {
      std::vector<PlanePoint> points(count);
      for (int k = 0; k < count; ++k)
        points[k] = cut.middle + std::polar(size, std::arg(heading) + kFullTurn * (k + shift) / count);
      return points;
    };

    const double joint = kOpening.joint_edges * cut.edge;
    const int rows = std::max(1, static_cast<int>(std::lround((length - joint) / (kRowPerEdge * edge))));
    const double row_length = std::max((length - joint) / rows, kRowPerEdge * edge / 2);
    const double blend_rows = std::min<double>(rows, 2 * kOpening.blend_diameters * radius / row_length);
    Ring last = cut.rim;
    bool is_sound = true;
    const auto lay = [&](const std::vector<PlanePoint>& points, int row, std::int32_t own_tag) {
      const Ring ring = add_ring(cut.station, points, joint + row * row_length, own_tag);
      is_sound = is_sound && zip(std::exchange(last, ring), ring);
    };
    std::vector<PlanePoint> dents = circle(corners, radius, 0);
    for (int k = 0; k < corners; ++k) dents[k] = outline[k] - dents[k];
    for (int row = 0; row <= rows; ++row) {
      const double along = std::min(row / blend_rows, 1.0);
      std::vector<PlanePoint> points = circle(corners, radius, 0.5 * row);
      for (int k = 0; k < corners; ++k) points[k] += dents[k] * (1 - along * along * (3 - 2 * along));
      lay(points, row, row == rows ? tag : TaggedMesh::kExtension);
      // Each row lies between the corners of the last, which also smooths the dents.
      const PlanePoint first = dents[0];
      for (int k = 0; k < corners; ++k)
        dents[k] = (dents[k] + (k + 1 < corners ? dents[k + 1] : first)) / 2.0;
    }
    const int circles = std::max(2, static_cast<int>(std::lround(corners / 6.0)));
    for (int inner = circles - 1; inner >= 0; --inner) {
      const double share = static_cast<double>(inner) / circles;
      lay(circle(std::max(1, static_cast<int>(std::lround(corners * share))), radius * share, 0), rows, tag);
    }
    if (!is_sound) return std::nullopt;
    const double height = joint + rows * row_length;
    return Cap{cut.station.lifted(cut.middle, height), cut.station.outward, cut.area, height};
  }

  bool is_clear(const Extension& extension, const EndCut& cut) const {
    Mesh nearby;
    std::map<std::int32_t, std::int32_t> numbers;
    const auto take = [&](std::size_t triangle) {
      Triangle corners = mesh_.triangles[triangle];
      for (std::int32_t& vertex : corners) {
        const auto [entry, is_new] = numbers.emplace(vertex, numbers.size());
        if (is_new) nearby.vertices.push_back(mesh_.vertices[vertex]);
        vertex = entry->second;
      }
      nearby.triangles.push_back(corners);
    };
    const auto take_all = [&](const Extension& other) {
      if (!other.bounds.meets(extension.bounds)) return;
      for (std::size_t triangle = other.first; triangle < other.end; ++triangle) take(triangle);
    };
    take_all(extension);
    std::ranges::for_each(extensions_, take_all);
    for (const std::int32_t triangle : tree_.near(extension.bounds)) {
      if (!is_gone_[triangle] && !cut.tip.contains(triangle)) take(triangle);
    }
    const std::vector<std::int32_t> crossing = crossing_triangles(context_, nearby);
    return crossing.empty() || std::cmp_greater_equal(crossing[0], extension.end - extension.first);
  }

  std::optional<Cap> try_to_extend(const EndCut& cut, double length, std::int32_t tag) {
    const std::size_t vertices = mesh_.vertices.size();
    Extension extension{.first = mesh_.triangles.size()};
    const std::optional<Cap> cap = build_extension(cut, length, tag);
    extension.end = mesh_.triangles.size();
    for (std::size_t triangle = extension.first; triangle < extension.end; ++triangle) {
      for (const std::int32_t vertex : mesh_.triangles[triangle])
        extension.bounds.take_in(mesh_.vertices[vertex]);
    }
    if (cap && is_clear(extension, cut)) {
      for (const std::int32_t triangle : cut.tip) is_gone_[triangle] = true;
      extensions_.push_back(extension);
      return cap;
    }
    mesh_.vertices.resize(vertices);
    surface_.tags.resize(vertices);
    mesh_.triangles.resize(extension.first);
    return std::nullopt;
  }

  const Context& context_;
  const WallField& field_;
  TaggedMesh& surface_;
  Mesh& mesh_;
  // These four know only the surface as it was given.
  TriangleTree tree_;
  std::vector<std::vector<std::int32_t>> fans_;
  std::vector<int> owners_;
  std::vector<bool> is_gone_;
  std::vector<Extension> extensions_;
};

}  // namespace

std::vector<std::optional<Cap>> open_ends(const Context& context, const WallField& field,
                                          const std::vector<VesselEnd>& ends, const std::vector<Vec3>& spared,
                                          double diameters, TaggedMesh& surface) {
  EndOpener opener(context, field, surface);
  for (const Vec3& point : spared) opener.spare(point, EndOpener::kEverybody);
  for (int number = 0; number < std::ssize(ends); ++number) {
    const EndStation tip = EndAxis(ends[number]).at(0);
    opener.spare(tip.centre + tip.outward * tip.radius, number);
  }
  std::vector<std::optional<Cap>> caps;
  for (int number = 0; number < std::ssize(ends); ++number) {
    if (number % 16 == 0)
      report_progress(context, "opening the ends", static_cast<double>(number) / std::ssize(ends));
    caps.push_back(opener.open(EndAxis(ends[number]), number, diameters));
  }
  opener.finish();
  return caps;
}

}  // namespace tubula
