#pragma once

#include <vector>

#include "cli/options/arguments.hpp"
#include "cli/session.hpp"

namespace tubula::cli {

/// The options by which a user points at places in an image. Each may be repeated, and several points may
/// follow one option.
class SeedOptions {
 public:
  void declare(Arguments& arguments);

  std::size_t count() const { return points_.size() + voxels_.size(); }

  /// The seeds in the patient frame, for an image from `Session::read`.
  std::vector<Vec3> resolve(const Session& session, const Geometry& geometry) const;

 private:
  std::vector<std::vector<double>> points_;
  std::vector<std::vector<Index>> voxels_;
};

}  // namespace tubula::cli
