#include "tubula/core/mesh.hpp"

#include "tubula/core/vector_math.hpp"

namespace tubula {

double Mesh::area() const {
  double sum = 0;
  for (const auto& [a, b, c] : triangles)
    sum += norm(cross(vertices[b] - vertices[a], vertices[c] - vertices[a]));
  return sum / 2;
}

double Mesh::volume() const {
  double sum = 0;
  for (const auto& [a, b, c] : triangles)
    sum += dot(vertices[a].as<double>(), cross(vertices[b].as<double>(), vertices[c].as<double>()));
  return sum / 6;
}

}  // namespace tubula
