#pragma once

#include <string>
#include <vector>

#include "tubula/pipeline/analyze.hpp"

namespace tubula {

/// In mm. A liver's noise hides a vein for this long.
inline constexpr double kLiverGap = 25;

/// The median along each branch, of floats on the context's device.
std::vector<float> brightness_of(const Context& context, const Image& floats, const Graph& graph);

/// Splits the graph among the roots that have names, if any has. `scan` may be empty. The overview is
/// cleared.
void name_trees(const Context& context, const Image& scan, const std::vector<Vec3>& roots,
                const std::vector<std::string>& names, Analysis& analysis);

}  // namespace tubula
