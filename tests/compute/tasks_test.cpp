#include "tubula/compute/tasks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace tubula::test::tasks_test {

TEST(Tasks, FilterAndWriteInTheOrderOfAPlainLoop) {
  for (const int count : {0, 1, 2048, 10'001}) {
    std::vector<int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto is_wanted = [](int number) { return number % 7 < 2 || number > 8000; };
    std::vector<int> wanted;
    std::ranges::copy_if(numbers, std::back_inserter(wanted), is_wanted);
    EXPECT_EQ(filtered(Context(), numbers, is_wanted), wanted);

    std::string text;
    for (const int number : numbers) text += std::to_string(number);
    EXPECT_EQ(
        text_in_parallel(count, 64, [](std::string& part, Index item) { part += std::to_string(item); }),
        text);
  }
}

TEST(Tasks, AJobThatFailsCutsNoOtherShort) {
  const Context context;
  std::atomic<Index> done = 0;
  const auto count = [&] {
    parallel_for(context, 100'000, 10, [&](Index begin, Index end) { done += end - begin; });
  };
  const auto fail = [] { throw std::length_error("the disk is full"); };
  EXPECT_THROW(run_together(context, {fail, count, fail, count}), std::length_error);
  EXPECT_EQ(done, 200'000);
}

}  // namespace tubula::test::tasks_test
