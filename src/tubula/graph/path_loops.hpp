#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "tubula/compute/parallel.hpp"
#include "tubula/graph/network.hpp"

namespace tubula {

/// Calls `body` with each path's number, on the context's threads.
inline void for_each_path(const Context& context, const Network& network,
                          const std::function<void(Index)>& body) {
  constexpr Index kPathsPerTask = 8;
  parallel_for(context, std::ssize(network.paths), kPathsPerTask, [&](Index begin, Index end) {
    for (Index id = begin; id < end; ++id) body(id);
  });
}

/// The same for some numbers of paths or of nodes.
inline void for_each_of(const Context& context, const std::vector<int>& numbers,
                        const std::function<void(int)>& body) {
  constexpr Index kNumbersPerTask = 16;
  parallel_for(context, std::ssize(numbers), kNumbersPerTask, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(numbers[i]);
  });
}

/// Where each path starts in a list of all samples, and then the length of that list.
inline std::vector<Index> path_starts(const Network& network) {
  std::vector<Index> starts{0};
  for (const Path& path : network.paths) starts.push_back(starts.back() + path.size());
  return starts;
}

/// That list's positions.
inline std::vector<Vec3f> sample_positions(const Context& context, const Network& network,
                                           const std::vector<Index>& starts) {
  std::vector<Vec3f> places(starts.back());
  for_each_path(context, network, [&](Index id) {
    std::ranges::transform(network.paths[id].samples, places.begin() + starts[id], &Sample::position);
  });
  return places;
}

}  // namespace tubula
