// Work on the host's threads that is no plain loop over an image.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "tubula/compute/parallel.hpp"

namespace tubula {

/// Runs jobs that do not depend on each other on the context's threads. None may give a GPU work.
void run_together(const Context& context, const std::vector<std::function<void()>>& jobs);

/// The same for work that has no context, as writing files, on the threads that the process may use.
void run_together(const std::vector<std::function<void()>>& jobs);

/// What `append(text, item)` gives for 0..count, in that order, made on those threads.
std::string text_in_parallel(Index count, Index items_per_task,
                             const std::function<void(std::string&, Index)>& append);

/// Sorts numbers by their keys, and those of equal keys by themselves.
void sort_in_parallel(const Context& context, std::vector<std::pair<float, Index>>& keyed);

/// Those of a long list that pass `test`, in their order.
template <class List, class Test>
List filtered(const Context& context, const List& items, const Test& test) {
  constexpr Index kItemsPerTask = 2048;
  std::vector<char> passes(items.size());
  std::vector<Index> starts(divide_up(std::ssize(items), kItemsPerTask) + 1);
  parallel_for(context, std::ssize(items), kItemsPerTask, [&](Index begin, Index end) {
    Index count = 0;
    for (Index i = begin; i < end; ++i) count += passes[i] = test(items[i]) ? 1 : 0;
    starts[begin / kItemsPerTask + 1] = count;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  List kept(starts.back());
  parallel_for(context, std::ssize(items), kItemsPerTask, [&](Index begin, Index end) {
    for (Index i = begin, next = starts[begin / kItemsPerTask]; i < end; ++i) {
      if (passes[i] != 0) kept[next++] = items[i];
    }
  });
  return kept;
}

/// The lists that `list_of` gives for some parts, one after another.
template <class Result, class Parts, class ListOf = std::identity>
Result concatenated(const Context& context, const Parts& parts, const ListOf& list_of = {}) {
  constexpr Index kItemsPerTask = 4096;
  std::vector<Index> starts{0};
  for (const auto& part : parts) starts.push_back(starts.back() + std::ssize(std::invoke(list_of, part)));
  Result all(starts.back());
  parallel_for(context, starts.back(), kItemsPerTask, [&](Index begin, Index end) {
    Index part = std::ranges::upper_bound(starts, begin) - starts.begin() - 1;
    for (Index i = begin; i < end; ++i) {
      while (starts[part + 1] <= i) ++part;
      all[i] = std::invoke(list_of, parts[part])[i - starts[part]];
    }
  });
  return all;
}

/// The values that `pick`, which returns an optional, gives for the items of a long list, in their order.
template <class List, class Pick>
auto collected(const Context& context, const List& items, const Pick& pick) {
  constexpr Index kItemsPerTask = 2048;
  using Values = std::vector<typename decltype(pick(items[0]))::value_type>;
  std::vector<Values> parts(divide_up(std::ssize(items), kItemsPerTask));
  parallel_for(context, std::ssize(items), kItemsPerTask, [&](Index begin, Index end) {
    Values part;
    for (Index i = begin; i < end; ++i) {
      if (const auto value = pick(items[i])) part.push_back(*value);
    }
    parts[begin / kItemsPerTask] = std::move(part);
  });
  Values values;
  for (const Values& part : parts) values.insert(values.end(), part.begin(), part.end());
  return values;
}

}  // namespace tubula
