// Conjugate gradients after approximate elimination (Kyng and Sachdeva, FOCS 2016). A tree is eliminated
// exactly. A capillary bed is not, as a full Cholesky factor of a 3D mesh takes many seconds.

#include "tubula/flow/circuit.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <queue>
#include <random>
#include <utility>

#include "tubula/core/error.hpp"

namespace tubula {
namespace {

constexpr int kMostCircuitRounds = 1000;
constexpr double kCircuitTolerance = 1e-15;
/// Joining each pair of this many neighbours adds no more links than it removes.
constexpr std::size_t kExactNeighbours = 3;

/// Of a network whose last node is held at 0.
class Elimination {
 public:
  explicit Elimination(int nodes) : ground_(nodes), links_(nodes), degrees_(nodes), is_gone_(nodes + 1) {}

  void join(int a, int b, double conductance) {
    for (const auto& [own, other] : {std::pair(a, b), std::pair(b, a)}) {
      if (own == ground_) continue;
      links_[own].push_back({other, conductance});
      ++degrees_[own];
    }
  }

  /// The node with the fewest links goes first.
  void factor() {
    std::priority_queue<std::pair<int, int>> waiting;
    for (int node = 0; node < ground_; ++node) waiting.emplace(-degrees_[node], node);
    while (!waiting.empty()) {
      const auto [rank, node] = waiting.top();
      waiting.pop();
      if (is_gone_[node]) continue;
      if (degrees_[node] > -rank) {
        waiting.emplace(-degrees_[node], node);
        continue;
      }
      const std::size_t first = shares_.size();
      eliminate(node);
      for (std::size_t i = first; i < shares_.size(); ++i) {
        const int other = shares_[i].node;
        if (other != ground_ && degrees_[other] <= -rank) waiting.emplace(-degrees_[other], other);
      }
    }
  }

  Eigen::VectorXd solve(Eigen::VectorXd values) const {
    for (const Step& step : steps_) {
      for (std::size_t i = step.first; i < step.end; ++i)
        values[shares_[i].node] += shares_[i].weight * values[step.node];
    }
    values[ground_] = 0;
    for (std::size_t count = steps_.size(); count > 0; --count) {
      const Step& step = steps_[count - 1];
      double value = values[step.node] * step.resistance;
      for (std::size_t i = step.first; i < step.end; ++i)
        value += shares_[i].weight * values[shares_[i].node];
      values[step.node] = value;
    }
    return values;
  }

 private:
  struct Neighbour {
    int node;
    double weight;
  };

  struct Step {
    int node;
    double resistance;
    std::size_t first;  ///< Of its shares.
    std::size_t end;
  };

  /// Each once, the weakest first.
  std::vector<Neighbour> take_neighbours(int node) {
    std::vector<Neighbour> all = std::move(links_[node]);
    std::ranges::sort(all, {}, &Neighbour::node);
    std::size_t count = 0;
    for (const Neighbour& link : all) {
      if (is_gone_[link.node]) continue;
      if (link.node != ground_) --degrees_[link.node];
      if (count > 0 && all[count - 1].node == link.node) {
        all[count - 1].weight += link.weight;
      } else {
        all[count++] = link;
      }
    }
    all.resize(count);
    std::ranges::sort(all, {}, &Neighbour::weight);
    return all;
  }

  void eliminate(int node) {
    is_gone_[node] = true;
    const std::vector<Neighbour> around = take_neighbours(node);
    sums_.assign(1, 0);
    for (const Neighbour& link : around) sums_.push_back(sums_.back() + link.weight);
    const double total = sums_.back();
    steps_.push_back({node, total > 0 ? 1 / total : 0, shares_.size(), shares_.size() + around.size()});
    for (std::size_t i = 0; i < around.size(); ++i) {
      const double share = around[i].weight / total;
      shares_.push_back({around[i].node, share});
      if (around.size() - i <= kExactNeighbours) {
        for (std::size_t k = i + 1; k < around.size(); ++k)
          join(around[i].node, around[k].node, share * around[k].weight);
        continue;
      }
      // One link stands for those to all stronger neighbours, and is drawn by their weights.
      const double stronger = total - sums_[i + 1];
      const double drawn =
          sums_[i + 1] + stronger * static_cast<double>(random_()) / std::minstd_rand::modulus;
      const auto chosen = std::upper_bound(sums_.begin() + i + 2, sums_.end() - 1, drawn) - sums_.begin() - 1;
      join(around[i].node, around[chosen].node, share * stronger);
    }
  }

  int ground_;
  std::vector<std::vector<Neighbour>> links_;
  std::vector<int> degrees_;
  std::vector<bool> is_gone_;
  std::vector<Step> steps_;
  std::vector<Neighbour> shares_;
  std::vector<double> sums_;
  std::minstd_rand random_;
};

}  // namespace

std::vector<double> potentials_in(const std::vector<Conductor>& conductors, int nodes) {
  std::vector<Conductor> grounded;
  Elimination elimination(nodes);
  Eigen::VectorXd residual = Eigen::VectorXd::Zero(nodes + 1);
  for (const auto& [from, to, conductance] : conductors) {
    const int a = from < 0 ? nodes : from;
    const int b = to < 0 ? nodes : to;
    if (a == b) continue;
    grounded.push_back({a, b, conductance});
    elimination.join(a, b, conductance);
    if (from == Conductor::kHigh) residual[b] += conductance;
    if (to == Conductor::kHigh) residual[a] += conductance;
  }
  elimination.factor();

  Eigen::VectorXd potentials = Eigen::VectorXd::Zero(nodes + 1);
  Eigen::VectorXd direction = elimination.solve(residual);
  double energy = residual.dot(direction);
  const double enough = energy * kCircuitTolerance * kCircuitTolerance;
  for (int round = 0; energy > enough; ++round) {
    if (round == kMostCircuitRounds)
      throw Error(ErrorKind::internal, "the flow did not settle; please report this");
    Eigen::VectorXd outflows = Eigen::VectorXd::Zero(nodes + 1);
    for (const auto& [a, b, conductance] : grounded) {
      const double current = conductance * (direction[a] - direction[b]);
      outflows[a] += current;
      outflows[b] -= current;
    }
    const double step = energy / direction.dot(outflows);
    potentials += step * direction;
    residual -= step * outflows;
    const Eigen::VectorXd correction = elimination.solve(residual);
    const double before = std::exchange(energy, residual.dot(correction));
    direction = correction + energy / before * direction;
  }
  return {potentials.begin(), potentials.end() - 1};
}

}  // namespace tubula
