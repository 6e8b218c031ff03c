#include "tubula/pipeline/masks/underpasses.hpp"

#include <cmath>
#include <optional>
#include <unordered_set>

#include "tubula/core/vector_math.hpp"
#include "tubula/pipeline/masks/pixel_patches.hpp"

namespace tubula {
namespace {

/// The cosine of the most that a vessel turns on its way in or out: 50 degrees.
constexpr double kLeastAlignment = 0.64;

/// Where a vessel runs into one that covers it. Lengths are in pixels.
struct Portal {
  Vec3 centre;
  Vec3 heading;
  double width = 0;
};

struct Underpass {
  double cost;
  std::size_t from;
  std::size_t to;
};

class Underpasses {
 public:
  Underpasses(Image& layer, const Image& drawn)
      : size_(layer.geometry().size), own_(layer.data<std::uint8_t>()), drawn_(drawn.data<std::uint8_t>()) {}

  void fill(std::uint8_t value) {
    std::vector<Portal> portals;
    for (const auto& contact :
         pixel_patches(size_, [&](Index at) { return own_[at] != 0 && touches_other(at); })) {
      if (const auto portal = portal_at(contact)) portals.push_back(*portal);
    }
    std::ranges::stable_sort(portals, {}, [](const Portal& portal) { return portal.centre.x; });
    std::vector<bool> taken(portals.size());
    for (const auto& [cost, from, to] : candidates(portals)) {
      if (taken[from] || taken[to]) continue;
      taken[from] = taken[to] = true;
      paint(portals[from], portals[to], value);
    }
  }

 private:
  Vec3 place_of(Index at) const { return Index3{at % size_.x, at / size_.x, 0}.as<double>(); }
  Index offset_of(const Vec3& place) const { return std::lround(place.y) * size_.x + std::lround(place.x); }

  Vec3 centre_of(const std::vector<Index>& pixels) const {
    Vec3 sum;
    for (const Index at : pixels) sum += place_of(at);
    return sum / static_cast<double>(pixels.size());
  }

  bool touches_other(Index at) const {
    bool found = false;
    for_each_pixel_around(size_, at,
                          [&](Index next) { found = found || (drawn_[next] != 0 && own_[next] == 0); });
    return found;
  }

  /// A front goes back into the vessel for two widths. From an end it goes one way, and from a side both.
  std::optional<Portal> portal_at(const std::vector<Index>& contact) const {
    constexpr std::size_t kLeastDepth = 6;
    constexpr std::size_t kMostDepth = 200;
    std::unordered_set<Index> reached(contact.begin(), contact.end());
    std::vector<Index> front = contact;
    std::size_t depth = 0;
    for (; depth < std::clamp(2 * front.size(), kLeastDepth, kMostDepth); ++depth) {
      std::vector<Index> beyond;
      for (const Index at : front) {
        for_each_pixel_around(size_, at, [&](Index next) {
          if (own_[next] != 0 && reached.insert(next).second) beyond.push_back(next);
        });
      }
      if (beyond.empty()) break;
      front = std::move(beyond);
    }
    const Vec3 centre = centre_of(contact);
    const Vec3 way = centre - centre_of(front);
    double reach = 0;
    for (const Index at : front) reach += distance(place_of(at), centre) / static_cast<double>(front.size());
    if (depth == 0 || norm(way) <= reach / 2) return std::nullopt;
    return Portal{
        centre, normalized(way),
        std::min(static_cast<double>(reached.size()) / (reach + 1), static_cast<double>(contact.size()))};
  }

  bool is_covered(const Vec3& from, const Vec3& to) const {
    const int steps = static_cast<int>(distance(from, to)) + 1;
    int bare = 0;
    for (int step = 1; step < steps; ++step)
      bare += drawn_[offset_of(from + (to - from) * (static_cast<double>(step) / steps))] == 0 ? 1 : 0;
    return bare <= 1 + steps / 10;
  }

  /// The short and straight ones come first.
  std::vector<Underpass> candidates(const std::vector<Portal>& portals) const {
    const double longest = std::max(64.0, static_cast<double>(std::max(size_.x, size_.y)) / 10);
    std::vector<Underpass> found;
    for (std::size_t from = 0; from < portals.size(); ++from) {
      const Portal& in = portals[from];
      for (std::size_t to = from + 1; to < portals.size() && portals[to].centre.x - in.centre.x < longest;
           ++to) {
        const Portal& out = portals[to];
        const double length = distance(in.centre, out.centre);
        const Vec3 chord = normalized(out.centre - in.centre);
        const double alignment = std::min(dot(in.heading, chord), -dot(out.heading, chord));
        if (length < longest && alignment > kLeastAlignment && is_covered(in.centre, out.centre))
          found.push_back({length / (alignment * alignment), from, to});
      }
    }
    std::ranges::stable_sort(found, {}, &Underpass::cost);
    return found;
  }

  /// The stroke goes on past both centres, to fill the corners of a slanted contact.
  void paint(const Portal& in, const Portal& out, std::uint8_t value) {
    const double radius = std::max((in.width + out.width) / 4, 0.75);
    const Vec3 along = normalized(out.centre - in.centre);
    const Vec3 across = perpendicular(along);
    const auto first = static_cast<int>(-4 * radius);
    const auto last = static_cast<int>(2 * distance(in.centre, out.centre)) - first;
    for (int step = first; step <= last; ++step) {
      const Vec3 middle = in.centre + along * (step / 2.0);
      for (int side = first / 2 - 1; side <= 1 - first / 2; ++side) {
        const Vec3 place = middle + across * (side / 2.0);
        if (place.x < 0 || place.y < 0 || place.x > static_cast<double>(size_.x - 1) ||
            place.y > static_cast<double>(size_.y - 1))
          continue;
        const Index at = offset_of(place);
        const bool is_axis = side == 0 && step >= 0 && step <= last + first;
        const bool is_hidden = drawn_[at] != 0 && std::abs(dot(place_of(at) - middle, across)) <= radius;
        if (own_[at] == 0 && (is_axis || is_hidden)) own_[at] = value;
      }
    }
  }

  Index3 size_;
  std::uint8_t* own_;
  const std::uint8_t* drawn_;
};

}  // namespace

void fill_underpasses(Image& layer, std::uint8_t value, const Image& drawn) {
  Underpasses(layer, drawn).fill(value);
}

}  // namespace tubula
