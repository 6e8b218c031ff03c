#pragma once

#include <filesystem>
#include <vector>
#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// The files beside a graph that `read_result` may take something from.
std::vector<std::filesystem::path> files_beside_graph(const std::filesystem::path& graph);

/// A graph.json, or that of a folder, with what is still true of the result that it lies in. It has no
/// measures yet.
Analysis read_result(const std::filesystem::path& path);

/// Gives it those, and the pictures that it lacks. Any `roots` replace the graph's.
Analysis measure_again(const Context& context, Analysis analysis, const std::vector<Vec3>& roots);

/// A uint8 host mask of `before`, made to fit `after`. It loses the voxels that are nearer to the wall of a
/// vessel that is gone than to one that is left, and gains a tube wherever a gap was bridged.
Image edited_mask(const Context& context, const Image& mask, const Graph& before, const Graph& after);

}  // namespace tubula
