// Loopy belief propagation (Kschischang and others, IEEE Trans Inf Theory 47(2), 2001).
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace tubula::retina {

inline constexpr int kStates = 9;
inline constexpr int kMostVariables = 6;  ///< Of a factor.

/// How likely each state of a variable is.
using Belief = std::array<double, kStates>;

/// The states that some variables may have together. No variable is in it twice.
struct Factor {
  std::vector<int> variables;
  std::vector<std::uint8_t> states;  ///< For each combination, those of all the variables.
  std::vector<double> weights;       ///< One for each combination.

  /// Lists every combination, with the weight whose logarithm is minus its cost.
  void tabulate(const std::function<double(std::span<const std::uint8_t>)>& cost);
};

/// Each variable's belief, given all others. With `decides`, they are then drawn to one joint state.
std::vector<Belief> propagate_beliefs(std::vector<Belief> priors, const std::vector<Factor>& factors,
                                      bool decides);

}  // namespace tubula::retina
