#include "tubula/graph/link/link.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "tubula/core/vector_math.hpp"
#include "tubula/filters/segment_index.hpp"

namespace tubula {
namespace {

constexpr struct RidgeLinkingParameters {
  double min_spacing_voxels = 1.5;    ///< Between the points kept, so that links have a direction.
  float min_cosine = 0.8F;            ///< Between a link and the axes that it joins.
  float max_log_radius_ratio = 0.4F;  ///< Neighbours in one vessel are about as wide.
  float bridge_radii = 3;             ///< A narrow fork hides a branch's ridge this far.
  float miss_weight = 2.5F;           ///< A bridge's sideways offset, against its length.
  float gap_cosine = 0.9F;            ///< A dark gap is closed only in a straight vessel,
  float gap_radii = 5;                ///< and only this far.
} kLinking;

class PieceIndex {
 public:
  explicit PieceIndex(const TubePieces& pieces) : centres_(centres_of(pieces)), index_(centres_) {}

  std::vector<Index> near(const Vec3f& position, float reach) const {
    return index_.with_middle_within(position.as<double>(), reach);
  }

 private:
  static std::vector<TubeSegment> centres_of(const TubePieces& pieces) {
    std::vector<TubeSegment> centres;
    centres.reserve(pieces.size());
    for (const TubePiece& piece : pieces)
      centres.push_back({piece.section.centre.as<double>(), piece.section.centre.as<double>()});
    return centres;
  }

  std::vector<TubeSegment> centres_;
  SegmentIndex index_;
};

/// The least distance between the points that are kept of a line.
float point_spacing(const Geometry& geometry, const TubePiece& piece) {
  return std::max(static_cast<float>(kLinking.min_spacing_voxels * geometry.finest_spacing()),
                  piece.section.radius / 2);
}

struct Link {
  float cost;
  int from;
  int to;

  friend auto operator<=>(const Link&, const Link&) = default;
};

class RidgeLinker {
 public:
  RidgeLinker(const Geometry& geometry, const TubePieces& points)
      : points_(points),
        index_(points),
        linked_(points.size()),
        network_{.geometry = geometry, .node_count = static_cast<int>(points.size())} {}

  /// Cheapest first, with at most one link to each side of a point.
  void link_neighbours() {
    std::vector<Link> links;
    for (int from = 0; from < network_.node_count; ++from) {
      const TubePiece& a = points_[from];
      for (const Index to : index_.near(a.section.centre, 3 * point_spacing(network_.geometry, a))) {
        const TubePiece& b = points_[to];
        const Vec3f between = b.section.centre - a.section.centre;
        const float alignment =
            std::min(std::abs(dot(normalized(between), a.axis)), std::abs(dot(normalized(between), b.axis)));
        const float growth = std::abs(std::log(b.section.radius / a.section.radius));
        if (to != from && alignment > kLinking.min_cosine && growth < kLinking.max_log_radius_ratio)
          links.push_back({norm(between) * (2 - alignment + growth), from, static_cast<int>(to)});
      }
    }
    std::ranges::sort(links);
    for (const auto& [cost, from, to] : links) {
      if (!linked_[from][side_toward(from, to)] && !linked_[to][side_toward(to, from)]) add(from, to);
    }
  }

  /// For each free end, the few points that it could best be continued to.
  std::vector<Link> propose_bridges() const {
    constexpr std::ptrdiff_t kTriesPerEnd = 3;
    float widest = 0;
    for (const TubePiece& point : points_) widest = std::max(widest, point.section.radius);
    std::vector<Link> bridges;
    for (int from = 0; from < network_.node_count; ++from) {
      if (linked_[from][0] == linked_[from][1]) continue;
      const Section& end = points_[from].section;
      const Vec3f heading = points_[from].axis * (linked_[from][0] ? 1.0F : -1.0F);

      const auto reach = [&](float other_radius) {
        return kLinking.bridge_radii * (end.radius + other_radius) + 4 * network_.voxel();
      };
      std::vector<Link> options;
      for (const Index to : index_.near(end.centre, reach(widest))) {
        const Section& target = points_[to].section;
        const Vec3f between = target.centre - end.centre;
        const float ahead = dot(between, heading);
        const float miss = norm(cross(between, heading));
        if (ahead <= 0 || norm(between) > reach(target.radius) ||
            miss > target.radius + end.radius / 2 + ahead / 4)
          continue;
        options.push_back({ahead + kLinking.miss_weight * miss, from, static_cast<int>(to)});
      }
      std::ranges::sort(options);
      bridges.insert(bridges.end(), options.begin(),
                     options.begin() + std::min(std::ssize(options), kTriesPerEnd));
    }
    std::ranges::sort(bridges);
    return bridges;
  }

  /// Takes each end's first bridge that stays in the vessel, or closes a short gap in a straight one.
  void add_bridges(const Context& context, const SectionImage& image, const std::vector<Link>& bridges) {
    constexpr int kProbes = 7;
    std::vector<Vec3f> places;
    for (const auto& [cost, from, to] : bridges) {
      const Vec3f& start = points_[from].section.centre;
      for (int k = 1; k <= kProbes; ++k)
        places.push_back(start +
                         (points_[to].section.centre - start) * (static_cast<float>(k) / (kProbes + 1)));
    }
    const std::vector<float> values = sample_values(context, image, places);
    auto probes = values.begin();
    for (const auto& [cost, from, to] : bridges) {
      const float darkest = *std::min_element(probes, probes + kProbes);
      probes += kProbes;
      if (linked_[from][side_toward(from, to)]) continue;
      const Section& a = points_[from].section;
      const Section& b = points_[to].section;
      const bool is_gap = !linked_[to][side_toward(to, from)] &&
                          std::abs(dot(points_[from].axis, points_[to].axis)) > kLinking.gap_cosine &&
                          cost < kLinking.gap_radii * std::min(a.radius, b.radius) + 4 * network_.voxel();
      // A straight bridge grazes the wall of a vessel that bends.
      const auto graze = [](const Section& section) { return section.background + section.contrast() / 3; };
      if (is_gap || darkest > std::min(graze(a), graze(b))) add(from, to);
    }
  }

  Network finish(const Context& context) && {
    network_.rebuild(context);
    return std::move(network_);
  }

 private:
  /// 1 if `other` lies along the point's axis, 0 if against it.
  int side_toward(int point, int other) const {
    return dot(points_[other].section.centre - points_[point].section.centre, points_[point].axis) > 0 ? 1
                                                                                                       : 0;
  }

  void add(int from, int to) {
    const auto sample = [&](int point) {
      const Section& section = points_[point].section;
      return Sample{section.centre, {section.radius, section.longest_ray, section.peak, section.background}};
    };
    linked_[from][side_toward(from, to)] = true;
    // A branch that comes in from the side leaves its parent's end free to go on.
    const Vec3f direction = normalized(points_[to].section.centre - points_[from].section.centre);
    if (std::abs(dot(direction, points_[to].axis)) > kLinking.min_cosine)
      linked_[to][side_toward(to, from)] = true;
    network_.paths.push_back({{from, to}, {sample(from), sample(to)}});
  }

  const TubePieces& points_;
  PieceIndex index_;
  std::vector<std::array<bool, 2>> linked_;
  Network network_;
};

}  // namespace

TubePieces thin_out(const Geometry& geometry, TubePieces pieces) {
  if (pieces.empty()) return {};
  // The position settles ties, so that the order in which a GPU found the pieces does not matter.
  std::ranges::sort(pieces, {}, [](const TubePiece& piece) {
    const Section& section = piece.section;
    return std::tuple(-section.on_circle, section.aspect, section.centre.x, section.centre.y,
                      section.centre.z, piece.sigma);
  });
  const PieceIndex index(pieces);
  std::vector<bool> covered(pieces.size());
  TubePieces kept;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (covered[i]) continue;
    const TubePiece& piece = kept.emplace_back(pieces[i]);
    const float spacing = point_spacing(geometry, piece);
    for (const Index other : index.near(piece.section.centre, std::max(spacing, piece.section.radius))) {
      if (std::abs(dot(pieces[other].section.centre - piece.section.centre, piece.axis)) < spacing)
        covered[other] = true;
    }
  }
  return kept;
}

Network link_ridges(const Context& context, const SectionImage& image, const TubePieces& points) {
  const Geometry& geometry = image.floats.geometry();
  if (points.empty()) return {.geometry = geometry};
  RidgeLinker linker(geometry, points);
  linker.link_neighbours();
  linker.add_bridges(context, image, linker.propose_bridges());
  return std::move(linker).finish(context);
}

}  // namespace tubula
