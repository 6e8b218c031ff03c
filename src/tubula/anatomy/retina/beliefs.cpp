#include "tubula/anatomy/retina/beliefs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tubula::retina {
namespace {

constexpr struct {
  int sweeps = 16;
  int deciding_sweeps = 8;
  double kept = 0.3;    // Of the last message, so that loops do not swing.
  double least = 1e-7;  // Of a message, so that no factor rules a state out alone.
} kPropagation;

void normalise(Belief& belief) {
  const double scale = 1 / (std::accumulate(belief.begin(), belief.end(), 0.0) + 1e-300);
  for (double& chance : belief) chance *= scale;
}

/// For each variable and state, the weight of the factor's combinations that have it.
template <std::size_t kCount>
void sum_shares(const Factor& factor, const std::vector<Belief>& beliefs, Belief* __restrict shares) {
  std::array<const double*, kCount> chances{};
  for (std::size_t i = 0; i < kCount; ++i) chances[i] = beliefs[factor.variables[i]].data();
  const std::uint8_t* states = factor.states.data();
  for (double weight : factor.weights) {
    // Read first, since a byte may be anything that is written.
    std::array<int, kCount> row{};
#pragma GCC unroll 6
    for (std::size_t i = 0; i < kCount; ++i) {
      row[i] = *states++;
      weight *= chances[i][row[i]];
    }
#pragma GCC unroll 6
    for (std::size_t i = 0; i < kCount; ++i) shares[i][row[i]] += weight;
  }
}

/// `messages` are the factor's own, one for each of its variables.
void update(const Factor& factor, std::vector<Belief>& messages, std::vector<Belief>& beliefs) {
  const std::size_t count = factor.variables.size();
  for (std::size_t i = 0; i < count; ++i) {
    Belief& without = beliefs[factor.variables[i]];
    for (int state = 0; state < kStates; ++state) {
      without[state] /= messages[i][state];
      messages[i][state] *= kPropagation.kept;
    }
    normalise(without);
  }
  static constexpr std::array kSummers{sum_shares<1>, sum_shares<2>, sum_shares<3>,
                                       sum_shares<4>, sum_shares<5>, sum_shares<kMostVariables>};
  std::array<Belief, kMostVariables> shares{};
  kSummers[count - 1](factor, beliefs, shares.data());
  for (std::size_t i = 0; i < count; ++i) {
    Belief& sent = shares[i];
    for (int state = 0; state < kStates; ++state) sent[state] /= beliefs[factor.variables[i]][state] + 1e-200;
    normalise(sent);
    for (int state = 0; state < kStates; ++state)
      messages[i][state] += (1 - kPropagation.kept) * (sent[state] + kPropagation.least);
  }
  for (std::size_t i = 0; i < count; ++i) {
    Belief& belief = beliefs[factor.variables[i]];
    for (int state = 0; state < kStates; ++state) belief[state] *= messages[i][state];
    normalise(belief);
  }
}

}  // namespace

void Factor::tabulate(const std::function<double(std::span<const std::uint8_t>)>& cost) {
  const auto combinations = static_cast<int>(std::lround(std::pow(kStates, variables.size())));
  for (int number = 0; number < combinations; ++number) {
    for (int rest = number, place = 0; place < std::ssize(variables); ++place, rest /= kStates)
      states.push_back(rest % kStates);
    weights.push_back(std::exp(-cost(std::span(states).last(variables.size()))));
  }
}

std::vector<Belief> propagate_beliefs(std::vector<Belief> priors, const std::vector<Factor>& factors,
                                      bool decides) {
  std::vector<Belief> beliefs = std::move(priors);
  std::ranges::for_each(beliefs, normalise);
  Belief even;
  even.fill(1.0 / kStates);
  std::vector<std::vector<Belief>> messages(factors.size());
  for (std::size_t id = 0; id < factors.size(); ++id) messages[id].assign(factors[id].variables.size(), even);
  for (int sweep = -kPropagation.sweeps; sweep < (decides ? kPropagation.deciding_sweeps : 0); ++sweep) {
    // What is likely becomes more so, and the sweep tells its neighbours.
    for (std::size_t id = 0; id < beliefs.size() && sweep >= 0; ++id) {
      for (double& chance : beliefs[id]) chance *= std::sqrt(std::sqrt(chance));
    }
    for (std::size_t step = 0; step < factors.size(); ++step) {
      const std::size_t id = sweep % 2 == 0 ? step : factors.size() - 1 - step;
      update(factors[id], messages[id], beliefs);
    }
  }
  return beliefs;
}

}  // namespace tubula::retina
