#include "tubula/pipeline/results/results.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "tubula/compute/grid.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/graph/measure/image_record.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

/// What a summary.json says that a graph.json does not, or did not in version 1.
struct SavedSummary {
  double blur = 0;
  std::vector<std::string> warnings;
  Vec3 spacing{1, 1, 1};
  double examined = 0;
  std::vector<Vec3> given_roots;
  std::vector<Index> root_nodes;
};

/// Nothing if the file is damaged, or describes another graph.
std::optional<SavedSummary> summary_about(const Graph& graph, const fs::path& path) {
  try {
    const auto json = nlohmann::json::parse(MappedFile(path).bytes());
    if (json.at("branches") != graph.branches.size() ||
        !same_length(json.at("total_length"), graph.total_length()))
      return std::nullopt;
    SavedSummary summary{
        .blur = json.at("blur"), .warnings = json.at("warnings"), .root_nodes = json.at("root_nodes")};
    if (graph.image || !json.at("examined").is_number()) return summary;
    summary.examined = json.at("examined");
    for (int axis = 0; axis < graph.dimension; ++axis) summary.spacing[axis] = json.at("spacing").at(axis);
    if (!json.at("settings").is_object()) return summary;
    for (const auto& root : json.at("settings").at("roots"))
      summary.given_roots.push_back({root.at(0), root.at(1), root.size() > 2 ? root[2].get<double>() : 0});
    return summary;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Empty if it is missing or damaged.
Image image_if_readable(const fs::path& path) {
  try {
    return read_image(path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    return {};
  }
}

/// Whether the centerlines run in the mask, but for the few points that thin vessels leave outside.
bool lies_in_mask(const Graph& graph, const Image& mask) {
  const auto voxels = read_grid<std::uint8_t>(mask);
  Index balance = 0;
  for (const Branch& branch : graph.branches) {
    for (const Vec3& point : branch.points) {
      const Vec3 index = mask.geometry().world_to_index(point);
      const Index3 at{std::lround(index.x), std::lround(index.y), std::lround(index.z)};
      balance += voxels.contains(at.x, at.y, at.z) && voxels(at.x, at.y, at.z) != 0 ? 1 : -4;
    }
  }
  return balance >= 0;
}

/// Version 1 of graph.json left the grid to the mask, and the roots to the summary.
void complete_version_1(const Context& context, const SavedSummary& summary, Image mask, Graph& graph) {
  if (!mask.empty() && mask.geometry().dimension() == graph.dimension && summary.examined > 0) {
    // A PNG file keeps neither a spacing nor an origin.
    if (graph.dimension == 2)
      mask = mask.with_geometry(
          {.size = mask.geometry().size, .spacing = summary.spacing, .units = graph.units});
    if (mask.geometry().units == graph.units && lies_in_mask(graph, mask))
      graph.image = record_of(context, mask, summary.examined);
  }
  graph.roots = summary.given_roots;
  if (measure_graph(context, graph).roots == summary.root_nodes) return;
  graph.roots.clear();
  for (const Index node : summary.root_nodes) {
    if (node >= 0 && node < std::ssize(graph.nodes)) graph.roots.push_back(graph.nodes[node].position);
  }
}

bool is_mask_of(const Context& context, const Graph& graph, const Image& mask) {
  return !mask.empty() && graph.image && mask.geometry().size == graph.image->grid.size &&
         record_of(context, mask, 0).mask_voxels == graph.image->mask_voxels;
}

}  // namespace

std::vector<fs::path> files_beside_graph(const fs::path& graph) {
  std::vector<fs::path> files;
  if (graph.filename() != kGraphName) return files;
  for (const char* name : {"summary.json", "overview.png", mask_name(2), mask_name(3), kOrganName})
    files.push_back(graph.parent_path() / name);
  return files;
}

Analysis read_result(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / kGraphName : path;
  Analysis analysis{.graph = read_graph(file)};
  Graph& graph = analysis.graph;
  if (file.filename() != kGraphName) return analysis;

  const fs::path folder = file.parent_path();
  const FileNames names = result_files_in(folder);
  const std::string mask_file = mask_name(graph.dimension);
  const bool has_mask = names.contains(mask_file) && fs::exists(folder / mask_file, ignored);
  const Context context({.threads = 1});
  Image mask = has_mask ? image_if_readable(folder / mask_file) : Image();
  if (!mask.empty() && (graph.dimension == 2 || mask.type() != PixelType::uint8 || mask.channels() != 1))
    mask = to_mask(context, mask);

  if (const auto summary = summary_about(graph, folder / "summary.json")) {
    analysis.blur = summary->blur;
    analysis.warnings = summary->warnings;
    if (const Image overview = image_if_readable(folder / "overview.png");
        overview.type() == PixelType::uint8 && overview.channels() == 3)
      analysis.overview = overview;
    if (!graph.image && summary->examined > 0) complete_version_1(context, *summary, mask, graph);
  }
  if (graph.image && is_mask_of(context, graph, mask)) {
    analysis.mask = mask.with_geometry(graph.image->grid);
  } else if (has_mask) {
    analysis.warnings.push_back(fmt::format(
        "{} is left out, as it cannot be matched to the graph; one of the two may have been changed",
        mask_file));
  }
  if (names.contains(kOrganName) && graph.image) {
    const Image organ = image_if_readable(folder / kOrganName);
    if (!organ.empty() && organ.type() == PixelType::uint8 && organ.channels() == 1 &&
        organ.geometry().size == graph.image->grid.size) {
      analysis.organ = organ.with_geometry(graph.image->grid);
    } else {
      analysis.warnings.push_back(fmt::format(
          "{} is missing or no longer fits the graph, so the organ's measures are left out", kOrganName));
    }
  }
  return analysis;
}

}  // namespace tubula
