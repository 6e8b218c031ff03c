#include "cli/options/shared_options.hpp"

#include <sstream>

#include "tubula/io/graph/markups.hpp"

namespace tubula::cli {

void LabelOption::declare(Arguments& arguments, const std::string& mask) {
  Declaration& option =
      arguments.numbers({"--label", "A[,B,..]",
                         "Use only these values or names of " + mask + " (default all but the background)"},
                        labels_, {});
  option.store = [this, store_numbers = option.store](const std::string& text) {
    std::string numbers;
    std::istringstream words(text + ',');
    for (std::string word; std::getline(words, word, ',');) {
      if (word.find_first_not_of("0123456789+-. ") == std::string::npos) {
        numbers += ',' + word;
      } else {
        names_.push_back(word);
      }
    }
    if (!numbers.empty()) store_numbers(numbers.substr(1));
  };
}

std::vector<Index> LabelOption::picked(const LabelNames& known) const {
  std::vector<Index> all = labels_named(names_, known);
  all.insert(all.end(), labels_.begin(), labels_.end());
  return all;
}

Image set_voxels_of(const Session& session, const Image& mask, MaskRole role,
                    const std::vector<Index>& labels) {
  const Context host({.threads = session.computing.cores()});
  const GivenMask given = interpret_mask(host, mask, role, {labels});
  for (const std::string& warning : given.warnings) session.note("warning: " + warning);
  return given.set_voxels(host);
}

Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels) {
  const std::vector<Index> picked =
      labels.picked(labels.names().empty() ? LabelNames() : session.segment_names(path));
  return set_voxels_of(session, session.read(path), MaskRole::shape, picked);
}

std::filesystem::path graph_of_result(const Session& session, const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::path graph = std::filesystem::is_directory(path, ignored) ? path / kGraphName : path;
  session.inputs.add(graph);
  for (const auto& file : files_beside_graph(graph)) session.inputs.add(file);
  return graph;
}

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
