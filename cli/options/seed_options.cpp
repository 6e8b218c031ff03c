#include "cli/options/seed_options.hpp"

#include "tubula/io/graph/markups.hpp"

namespace tubula::cli {

void SeedOptions::declare(Arguments& arguments) {
  arguments.number_lists({"--seed", "X,Y[,Z]", "A point in a vessel, in mm (LPS) or pixels"}, points, {2, 3});
  arguments.number_lists({"--seed-voxel", "I,J[,K]", "The same as indices in the file, x first"}, voxels,
                         {2, 3});
  // The file is read at once, so that `count` includes its points.
  const auto read_file = [this, inputs = arguments.inputs()](const std::string& path) {
    if (path.empty()) throw Error(ErrorKind::usage, "--seeds cannot be \"\"; give a path");
    inputs.add(path);
    for (const Vec3& point : read_markups(path)) points.push_back({point.x, point.y, point.z});
  };
  arguments.add({{"--seeds", "FILE", "The points of a .csv, or of 3D Slicer's .mrk.json or .fcsv"},
                 read_file,
                 Declaration::Takes::several_values});
}

}  // namespace tubula::cli
