#include "support/drawn_scans.hpp"

#include <random>

#include "support/images.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/smooth/gaussian.hpp"

namespace tubula::test {

Image scene(const Geometry& geometry, const std::function<double(const Vec3&)>& value, double noise) {
  const Image sharp = make_image<float>(geometry, [&](Index x, Index y, Index z) {
    return value(geometry.index_to_world(Index3{x, y, z}.as<double>()));
  });
  const Image blurred = gaussian(Context(), sharp, geometry.spacing * 0.8);
  const float* voxel = blurred.data<float>();
  std::mt19937 random(3);
  std::normal_distribution<double> normal;
  return make_image<float>(geometry, [&](Index, Index, Index) { return *voxel++ + noise * normal(random); });
}

double share_in(const Image& mask, const Shape& shape) {
  const Geometry& geometry = mask.geometry();
  const auto* set = mask.data<std::uint8_t>();
  double inside = 0;
  double both = 0;
  for (Index z = 0; z < geometry.size.z; ++z) {
    for (Index y = 0; y < geometry.size.y; ++y) {
      for (Index x = 0; x < geometry.size.x; ++x, ++set) {
        if (!shape(geometry.index_to_world(Index3{x, y, z}.as<double>()))) continue;
        inside += 1;
        both += *set;
      }
    }
  }
  return both / inside;
}

Image framed(const Image& image, const Index3& margin, float value) {
  Geometry geometry = image.geometry();
  geometry.origin = geometry.index_to_world(-margin.as<double>());
  geometry.size += margin * Index{2};
  Image whole = make_image<float>(geometry, [&](Index, Index, Index) { return value; });
  paste(image, margin, whole);
  return whole;
}

}  // namespace tubula::test
