#include "tubula/pipeline/masks/colours.hpp"

#include <array>
#include <cmath>
#include <unordered_set>

#include "tubula/core/vector_math.hpp"

namespace tubula {
namespace {

constexpr struct UnderpassParameters {
  double min_cosine = 0.64;            ///< A vessel turns by at most 50 degrees on its way in or out.
  std::size_t min_depth_pixels = 6;    ///< Over which its heading is taken: above the pixels' steps,
  std::size_t max_depth_pixels = 200;  ///< and bounded for a mass.
} kUnderpass;

/// Where a vessel meets one that may cover it. Lengths are in pixels.
struct Contact {
  std::vector<Index> contact;
  Vec3 centre;
  bool is_end = false;  ///< Else it is the vessel's side, as where a branch leaves under the other.
  Vec3 heading;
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
    std::vector<Contact> found_contacts;
    for (const auto& contact :
         pixel_patches(size_, [&](Index at) { return own_[at] != 0 && touches_other(at); }))
      found_contacts.push_back(contact_at(contact));
    std::ranges::stable_sort(found_contacts, {}, [](const Contact& patch) { return patch.centre.x; });
    std::vector<bool> taken(found_contacts.size());
    for (const auto& [cost, from, to] : candidates(found_contacts)) {
      if (taken[from] || taken[to]) continue;
      taken[from] = taken[to] = true;
      paint(found_contacts[from], found_contacts[to], value);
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
  Contact contact_at(const std::vector<Index>& contact) const {
    std::unordered_set<Index> reached(contact.begin(), contact.end());
    std::vector<Index> front = contact;
    std::size_t depth = 0;
    for (; depth < std::clamp(2 * front.size(), kUnderpass.min_depth_pixels, kUnderpass.max_depth_pixels);
         ++depth) {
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
    return {contact, centre, depth > 0 && norm(way) > reach / 2, normalized(way)};
  }

  bool is_covered(const Vec3& from, const Vec3& to) const {
    const int steps = static_cast<int>(distance(from, to)) + 1;
    int bare = 0;
    for (int step = 1; step < steps; ++step)
      bare += drawn_[offset_of(from + (to - from) * (static_cast<double>(step) / steps))] == 0 ? 1 : 0;
    return bare <= 1 + steps / 10;
  }

  /// The short and straight ones come first, and those from an end to a side last.
  std::vector<Underpass> candidates(const std::vector<Contact>& found_contacts) const {
    const double longest = std::max(64.0, static_cast<double>(std::max(size_.x, size_.y)) / 10);
    std::vector<Underpass> found;
    for (std::size_t from = 0; from < found_contacts.size(); ++from) {
      const Contact& in = found_contacts[from];
      for (std::size_t to = from + 1;
           to < found_contacts.size() && found_contacts[to].centre.x - in.centre.x < longest; ++to) {
        const Contact& out = found_contacts[to];
        if (!in.is_end && !out.is_end) continue;
        const double length = distance(in.centre, out.centre);
        const Vec3 chord = normalized(out.centre - in.centre);
        const double alignment =
            std::min(in.is_end ? dot(in.heading, chord) : 1, out.is_end ? -dot(out.heading, chord) : 1);
        if (length >= longest || alignment <= kUnderpass.min_cosine || !is_covered(in.centre, out.centre))
          continue;
        const double cost = length / (alignment * alignment);
        if (in.is_end && out.is_end) {
          found.push_back({cost, from, to});
        } else if (const auto end = static_cast<double>((in.is_end ? in : out).contact.size());
                   length < 4 * end && static_cast<double>((in.is_end ? out : in).contact.size()) < 2 * end) {
          found.push_back({cost + longest / (kUnderpass.min_cosine * kUnderpass.min_cosine), from, to});
        }
      }
    }
    std::ranges::stable_sort(found, {}, &Underpass::cost);
    return found;
  }

  void paint_line(const Vec3& from, const Vec3& to, bool only_drawn, std::uint8_t value) {
    const int steps = static_cast<int>(2 * distance(from, to)) + 1;
    for (int step = 0; step <= steps; ++step) {
      const Index at = offset_of(from + (to - from) * (static_cast<double>(step) / steps));
      if (own_[at] == 0 && (drawn_[at] != 0 || !only_drawn)) own_[at] = value;
    }
  }

  /// Each wall runs straight from one contact to the other.
  void paint(const Contact& in, const Contact& out, std::uint8_t value) {
    const Vec3 across = perpendicular(normalized(out.centre - in.centre));
    const auto side_of = [&](Index at) { return dot(place_of(at), across); };
    std::array contacts{in.contact, out.contact};
    for (std::vector<Index>& contact : contacts) std::ranges::stable_sort(contact, {}, side_of);
    const std::size_t lines = 3 * std::max(in.contact.size(), out.contact.size());
    for (std::size_t line = 0; line <= lines; ++line) {
      const auto place_on = [&](const std::vector<Index>& contact) {
        const std::size_t scaled = line * (contact.size() - 1);
        const Vec3 before = place_of(contact[scaled / lines]);
        const Vec3 after = place_of(contact[std::min(scaled / lines + 1, contact.size() - 1)]);
        return before + (after - before) * (static_cast<double>(scaled % lines) / static_cast<double>(lines));
      };
      paint_line(place_on(contacts[0]), place_on(contacts[1]), line != lines / 2, value);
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
