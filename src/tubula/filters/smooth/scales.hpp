#pragma once

// The lists of Gaussian scales that users give.

#include <vector>

namespace tubula {

/// Throws a usage error unless all are positive and finite.
void check_sigmas(const std::vector<double>& sigmas);

/// Sorted, each once.
std::vector<double> ascending(std::vector<double> sigmas);

}  // namespace tubula
