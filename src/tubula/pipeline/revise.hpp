#pragma once

// Results that are measured again, or corrected. `save` writes them.

#include "tubula/graph/edit.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// Measures a graph.json, or that of a result folder, with the outcome of the run that wrote it. Any `roots`
/// replace the file's. The mask and the overview are taken from beside it, if they still belong to it.
Analysis remeasure(const Context& context, const std::filesystem::path& path,
                   const std::vector<Vec3>& roots = {});

/// `edit_graph`, with a mask, measures and pictures to match.
Analysis edit(const Context& context, const Analysis& analysis, const Edits& edits);

}  // namespace tubula
