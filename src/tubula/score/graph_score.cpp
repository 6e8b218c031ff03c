#include <algorithm>
#include <cmath>
#include <vector>

#include "tubula/core/message.hpp"
#include "tubula/filters/segment_index.hpp"
#include "tubula/score/score.hpp"

namespace tubula {
namespace {

/// A matched piece of the result, away from the true junctions.
struct Match {
  double length;
  double distance;
  double radius_error;
};

void check(const Graph& graph, std::string_view role) {
  for (std::size_t id = 0; id < graph.branches.size(); ++id) {
    const Branch& branch = graph.branches[id];
    const auto is_node = [&](Index node) { return node >= 0 && node < std::ssize(graph.nodes); };
    const auto is_radius = [](double radius) { return std::isfinite(radius) && radius >= 0; };
    if (branch.points.empty() || branch.radii.size() != branch.points.size() ||
        !std::isfinite(branch.length()) || !std::ranges::all_of(branch.nodes, is_node) ||
        !std::ranges::all_of(branch.radii, is_radius)) {
      throw input_error(
          "branch {} of the {} is not valid; it needs two of the graph's nodes, finite points, and a radius "
          "of 0 or more for each point",
          id, role);
    }
  }
}

/// Short enough for a piece's middle to stand for all of it, whatever the spacing of the graphs' points.
double piece_length(const Graph& truth, const GraphScore& score) {
  constexpr double kMostPieces = 2e6;
  double radius = 0;
  for (const Branch& branch : truth.branches)
    radius += branch.mean_diameter() / 2 * branch.length() / score.true_length;
  return std::max(radius / 8, (score.result_length + score.true_length) / kMostPieces);
}

std::vector<TubeSegment> cut_into_pieces(const Graph& graph, double longest) {
  std::vector<TubeSegment> pieces;
  for (const TubeSegment& segment : segments_of(graph)) {
    const double count = std::ceil(distance(segment.start, segment.end) / longest);
    for (Index i = 0; i < static_cast<Index>(count); ++i) {
      const double from = static_cast<double>(i) / count;
      const double to = static_cast<double>(i + 1) / count;
      pieces.push_back({segment.position_at(from), segment.position_at(to), segment.radius_at(from),
                        segment.radius_at(to)});
    }
  }
  return pieces;
}

/// Which of the truth's pieces are within twice a junction's largest radius of it.
std::vector<bool> mark_junction_zones(const Graph& truth, const SegmentIndex& index, std::size_t pieces) {
  std::vector<double> largest_radius(truth.nodes.size());
  for (const Branch& branch : truth.branches) {
    largest_radius[branch.nodes[0]] = std::max(largest_radius[branch.nodes[0]], branch.radii.front());
    largest_radius[branch.nodes[1]] = std::max(largest_radius[branch.nodes[1]], branch.radii.back());
  }
  std::vector<bool> marks(pieces);
  for (std::size_t node = 0; node < truth.nodes.size(); ++node) {
    if (truth.nodes[node].kind != NodeKind::junction) continue;
    for (const Index piece : index.with_middle_within(truth.nodes[node].position, 2 * largest_radius[node]))
      marks[piece] = true;
  }
  return marks;
}

void summarise(std::vector<Match>& matches, GraphScore& score) {
  Match sum{};
  for (const Match& match : matches) {
    sum.length += match.length;
    sum.distance += match.length * match.distance;
    sum.radius_error += match.length * match.radius_error;
  }
  if (sum.length == 0) return;
  score.mean_distance = sum.distance / sum.length;
  score.radius_error = sum.radius_error / sum.length;
  std::ranges::sort(matches, {}, &Match::distance);
  double passed = 0;
  for (const Match& match : matches) {
    score.median_distance = match.distance;
    passed += match.length;
    if (passed >= sum.length / 2) break;
  }
}

void compare(const Graph& result, const Graph& truth, GraphScore& score) {
  const double longest = piece_length(truth, score);
  const std::vector<TubeSegment> result_pieces = cut_into_pieces(result, longest);
  const std::vector<TubeSegment> true_pieces = cut_into_pieces(truth, longest);
  const SegmentIndex result_index(result_pieces);
  const SegmentIndex true_index(true_pieces);

  double missed = 0;
  double found = 0;
  for (const TubeSegment& piece : true_pieces) {
    const bool matched = result_index.nearest(piece.position_at(0.5)).distance <= piece.radius_at(0.5);
    (matched ? found : missed) += distance(piece.start, piece.end);
  }

  const std::vector<bool> near_junction = mark_junction_zones(truth, true_index, true_pieces.size());
  std::vector<Match> matches;
  double wrong = 0;
  double right = 0;
  for (const TubeSegment& piece : result_pieces) {
    const SegmentIndex::Nearest nearest = true_index.nearest(piece.position_at(0.5));
    const double length = distance(piece.start, piece.end);
    const bool matched = nearest.distance <= nearest.radius;
    (matched ? right : wrong) += length;
    if (matched && !near_junction[nearest.segment])
      matches.push_back({length, nearest.distance, std::abs(piece.radius_at(0.5) - nearest.radius)});
  }

  score.recall = found / (found + missed);
  score.precision = right / (right + wrong);
  score.overlap = (found + right) / (found + right + missed + wrong);
  summarise(matches, score);
}

}  // namespace

GraphScore score_graphs(const Graph& result, const Graph& truth) {
  if (result.units != truth.units || result.dimension != truth.dimension)
    throw input_error("the graphs differ in units or dimension; compare graphs of the same image");
  check(result, "result");
  check(truth, "truth");
  GraphScore score{.result_length = result.total_length(),
                   .true_length = truth.total_length(),
                   .result_branches = std::ssize(result.branches),
                   .true_branches = std::ssize(truth.branches)};
  if (score.true_length > 0) score.length_ratio = score.result_length / score.true_length;
  if (score.result_length > 0 && score.true_length > 0) {
    compare(result, truth, score);
  } else if (score.result_length == score.true_length) {
    score.overlap = score.precision = score.recall = 1;
  }
  return score;
}

}  // namespace tubula
