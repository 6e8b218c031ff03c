#include "tubula/segment/fundus/field_of_view.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/channel.hpp"

namespace tubula {
namespace {

constexpr int kRays = FieldOfView::kRays;
constexpr int kLattice = 32;

Vec3f extent_of(const Channel& channel) {
  return {static_cast<float>(channel.width), static_cast<float>(channel.height), 0};
}

float nearest(const Channel& channel, const Vec3f& place) {
  const Vector3<int> pixel = (place + Vec3f{0.5F, 0.5F, 0}).as<int>();
  return channel.at(std::clamp(pixel.x, 0, channel.width - 1), std::clamp(pixel.y, 0, channel.height - 1));
}

/// The middle of one of kLattice by kLattice cells of the frame.
Vec3f lattice_point(const Channel& channel, int cell) {
  const int row = cell / kLattice;
  return extent_of(channel) *
             Vec3f{static_cast<float>(cell % kLattice) + 0.5F, static_cast<float>(row) + 0.5F, 0} /
             float{kLattice} -
         Vec3f{0.5F, 0.5F, 0};
}

struct Levels {
  float field = 0;
  float surround = -INFINITY;  ///< So low if there is none.

  /// Near the surround, since a field may be very dim on one side.
  float threshold() const { return std::isfinite(surround) ? std::lerp(surround, field, 0.1F) : surround; }
};

Levels levels_of(const Channel& red, std::vector<float> lattice) {
  const float bright = quantile(lattice, 0.95);
  std::erase_if(lattice, [&](float value) { return value < 0.35F * bright; });
  Levels levels{quantile(lattice, 0.5)};
  // The brightest of the dark corners. Text covers too little of one to move its median.
  constexpr int kSide = 7;
  for (int corner = 0; corner < 4; ++corner) {
    std::vector<float> patch;
    for (int i = 0; i < kSide * kSide; ++i) {
      const int x = i % kSide * red.width / 100;
      const int y = i / kSide * red.height / 100;
      patch.push_back(red.at(corner % 2 == 0 ? x : red.width - 1 - x, corner < 2 ? y : red.height - 1 - y));
    }
    const float level = quantile(patch, 0.55);
    if (level < 0.4F * levels.field) levels.surround = std::max(levels.surround, level);
  }
  return levels;
}

float distance_to_frame(const Channel& channel, const Vec3f& from, const Vec3f& direction) {
  float least = INFINITY;
  for (const int axis : {0, 1}) {
    const float wall = direction[axis] > 0 ? extent_of(channel)[axis] - 0.5F : -0.5F;
    if (direction[axis] != 0) least = std::min(least, (wall - from[axis]) / direction[axis]);
  }
  return least;
}

/// Where a ray leaves the field, whose radius is roughly known. At most `limit`.
float reach_along(const Channel& red, const Levels& levels, const Vec3f& centre, const Vec3f& direction,
                  float radius, float limit) {
  const auto value = [&](float along) { return nearest(red, centre + direction * along); };
  const float threshold = levels.threshold();
  const float stride = radius / 40;
  // The stretch with the most light, in which a dark gap counts double: it crosses lesions, but not the
  // gap before a label.
  const float start = std::min(radius, limit) / 2;
  float last_lit = start;
  int gain = 0;
  for (float along = start; along < limit && gain > -24; along += stride) {
    gain += value(along) > threshold ? 1 : -2;
    if (gain <= 0) continue;
    gain = 0;
    last_lit = along;
  }
  const float half = std::max(threshold, (value(last_lit - stride) + levels.surround) / 2);
  const float fine = stride / 12;
  float edge = std::min(last_lit + stride, limit);
  if (edge == limit && value(limit) > half) return limit;
  while (edge > last_lit - stride && value(edge) <= half) edge -= fine;
  return std::min(edge + fine / 2, limit);
}

/// A running median drops the tab that marks a photograph's top, and the dents of dark vessels.
void level_outline(FieldOfView& field, const std::array<float, kRays>& limits) {
  constexpr int kHalf = 7;
  const std::array<float, kRays> raw = field.reach;
  for (int ray = 0; ray < kRays; ++ray) {
    std::array<float, 2 * kHalf + 1> window{};
    int cut = 0;
    for (int k = 0; k <= 2 * kHalf; ++k) {
      const int other = (ray + k - kHalf + kRays) % kRays;
      window[k] = raw[other];
      cut += raw[other] == limits[other] ? 1 : 0;
    }
    std::ranges::nth_element(window, window.begin() + kHalf);
    field.reach[ray] =
        cut > kHalf && raw[ray] == limits[ray] ? raw[ray] : std::min(window[kHalf], limits[ray]);
    field.cut[ray] = field.reach[ray] == limits[ray];
  }
}

/// Whether a third of the outline follows one circle, and none of it lies well outside that.
bool is_cut_disc(const FieldOfView& field) {
  std::array<Vec3f, kRays> corners;
  for (int ray = 0; ray < kRays; ++ray) corners[ray] = field.corner(ray);
  for (int trial = 0; trial < 64; ++trial) {
    // Through three corners: spread evenly, or with two of them opposite each other.
    const int first = trial * kRays / 64;
    const Vec3f& a = corners[first];
    const Vec3f b = corners[(first + (trial % 2 == 0 ? kRays / 3 : kRays / 10)) % kRays] - a;
    const Vec3f c = corners[(first + (trial % 2 == 0 ? 2 * kRays / 3 : kRays / 2)) % kRays] - a;
    const Vec3f offset = cross(c * dot(b, b) - b * dot(c, c), Vec3f{0, 0, 1}) / (2 * cross(b, c).z);
    const float radius = norm(offset);
    if (!(radius < field.diameter)) continue;
    int on_circle = 0;
    int outside = 0;
    for (int ray = 0; ray < kRays; ++ray) {
      const float excess = distance(corners[ray], a + offset) / radius - 1;
      on_circle += !field.cut[ray] && std::abs(excess) < 0.015F ? 1 : 0;
      outside += excess > 0.05F ? 1 : 0;
    }
    if (on_circle > kRays / 3 && outside < kRays / 32) return true;
  }
  return false;
}

}  // namespace

Vec3f FieldOfView::direction(int ray) {
  const float turn = static_cast<float>(ray) * 4 / kRays;
  const float x = std::abs(turn - 2) - 1;
  return normalized(Vec3f{x, std::copysign(1 - std::abs(x), 2 - turn), 0});
}

FieldOfView find_field_of_view(const Image& photograph) {
  const Channel red = channel_of(photograph, Primary::red);
  std::vector<float> lattice(kLattice * kLattice);
  for (int cell = 0; cell < std::ssize(lattice); ++cell)
    lattice[cell] = nearest(red, lattice_point(red, cell));
  const Levels levels = levels_of(red, lattice);

  FieldOfView field{.brightness = levels.field};
  float lit = 0;
  for (int cell = 0; cell < std::ssize(lattice); ++cell) {
    if (lattice[cell] > levels.threshold()) field.centre += (lattice_point(red, cell) - field.centre) / ++lit;
  }
  const Vec3f extent = extent_of(red);
  const float radius = std::sqrt(lit * extent.x * extent.y / std::numbers::pi_v<float>) / kLattice;
  std::array<float, kRays> limits{};
  for (int ray = 0; ray < kRays; ++ray) {
    const Vec3f direction = FieldOfView::direction(ray);
    field.reach[ray] = limits[ray] = distance_to_frame(red, field.centre, direction);
    if (std::isfinite(levels.surround) && lit > 0)
      field.reach[ray] = reach_along(red, levels, field.centre, direction, radius, limits[ray]);
  }
  level_outline(field, limits);
  std::vector<Vec3f> corners;
  for (int ray = 0; ray < kRays; ray += 4) {
    corners.push_back(field.corner(ray));
    for (const Vec3f& other : corners)
      field.diameter = std::max(field.diameter, distance(other, corners.back()));
  }
  return field;
}

bool shows_fundus(const Image& photograph) {
  const FieldOfView field = find_field_of_view(photograph);
  if (!is_cut_disc(field)) return false;
  const Channel red = channel_of(photograph, Primary::red);
  const Channel green = channel_of(photograph, Primary::green);
  const Channel blue = channel_of(photograph, Primary::blue);
  int warm = 0;
  int smooth = 0;
  for (int ray = 0; ray < kRays; ++ray) {
    const Vec3f outward = field.corner(ray) - field.centre;
    const Vec3f place = field.centre + outward * (0.2F + 0.1F * static_cast<float>(ray % 8));
    const float here = nearest(red, place);
    warm += here > 1.05F * nearest(green, place) && here > 1.25F * nearest(blue, place) ? 1 : 0;
    smooth += std::abs(nearest(red, place + outward * 0.03F) - here) < 0.1F * field.brightness ? 1 : 0;
  }
  return std::min(warm, smooth) > kRays * 7 / 10;
}

}  // namespace tubula
