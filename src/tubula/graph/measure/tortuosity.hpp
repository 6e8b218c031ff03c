#pragma once

// The sum of angles and the inflection count of Bullitt et al. (IEEE TMI 22(9), 2003), on a polygon
// simplified after Douglas and Peucker (The Canadian Cartographer 10(2), 1973).

#include <array>
#include <vector>

#include "tubula/graph/measures.hpp"

namespace tubula {

/// A branch with the distance along it to each point. One object serves many branches, to keep its memory.
class Profile {
 public:
  void assign(const Branch& branch);

  const Branch& branch() const { return *branch_; }
  double length() const { return along_.back(); }
  const std::vector<double>& along() const { return along_; }

  /// Between two distances from the first point, which are clamped to the branch.
  double mean_diameter(double from, double to) const;
  /// The vessel's own diameter near one side: past the junction or cap, and short of the middle.
  double diameter_near(int side) const;

  /// Fills in the diameters, the area and the volume. A narrowing is 0 where one could show.
  void measure_calibre(BranchMeasures& measures) const;

 private:
  const Branch* branch_ = nullptr;
  std::vector<double> along_;
  std::vector<double> diameter_sums_;  ///< The integral of the diameter up to each point.
};

/// How finely an image shows a centerline.
struct Resolution {
  double voxel = 1;               ///< The shortest side of a voxel.
  double outline_step = 1;        ///< The size of the steps in an outline.
  std::array<Vec3, 3> to_voxels;  ///< The rows of the matrix that takes a displacement to voxels.

  Vec3 in_voxels(const Vec3& offset) const {
    return {dot(to_voxels[0], offset), dot(to_voxels[1], offset), dot(to_voxels[2], offset)};
  }
};

/// The angle between two unit vectors, in radians.
double angle_between(const Vec3& a, const Vec3& b);

/// The way that a branch takes, without its jitter: a polygon that bends only where the centerline strays
/// from a straight line by a voxel or so. One object serves many branches, to keep its memory.
class SimplifiedCurve {
 public:
  explicit SimplifiedCurve(const Resolution& resolution) : resolution_(resolution) {}

  void assign(const Profile& profile, double mean_diameter);

  /// The unit vector along which the branch leaves its node at `side`.
  Vec3 direction(int side) const;

  /// Fills in the sum of angles, the inflections, the curvature and the torsion.
  void measure_bends(int dimension, BranchMeasures& measures) const;

 private:
  /// A station of the polygon at which it really turns.
  struct Bend {
    int station;
    Vec3 binormal;
  };

  void place_stations(const Profile& profile, double mean_diameter);
  void find_corners();
  /// A station on the parabola that best fits it and `reach` others to either side.
  Vec3 smoothed_station(int station, int reach) const;
  void build_polygon();
  /// The direction of the polygon's leg that is `steps` from `side`, away from that side, times its length.
  Vec3 leg(int side, int steps) const;
  /// How much of the first turn from `side` is taken to go on between the first leg's middle and the node.
  double overhang(int side) const;
  double twist() const;

  Resolution resolution_;
  Vec3 chord_;
  double margin_ = 0;  ///< The length from either node to the nearest station.
  double step_ = 0;    ///< The length between stations.
  double squared_tolerance_ = 0;
  std::vector<Vec3> stations_;  ///< Means over equal stretches of the centerline.
  std::vector<Vec3> voxels_;    ///< The same in voxels.
  std::vector<int> pending_;
  std::vector<int> corners_;   ///< The first station, those that the tolerance demands, and the last.
  std::vector<Vec3> polygon_;  ///< The corners, and the stations half-way between them.
  std::vector<Bend> bends_;
};

}  // namespace tubula
