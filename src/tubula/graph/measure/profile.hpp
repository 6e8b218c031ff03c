#pragma once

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

  /// Fills in what follows from the radii: the diameters, the area and the volume. A narrowing is 0 where one
  /// could show.
  void measure_calibre(BranchMeasures& measures) const;

 private:
  const Branch* branch_ = nullptr;
  std::vector<double> along_;
  std::vector<double> diameter_sums_;  ///< The integral of the diameter up to each point.
};

}  // namespace tubula
