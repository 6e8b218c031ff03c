#include <gmock/gmock.h>

#include <cstdio>
#include <cstdlib>

#include "tubula/core/message.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::test::jobs_test {

using testing::AllOf;
using testing::HasSubstr;

TEST(DeviceChoice, TriesTheGpuOnlyForAJobThatRepaysItsStart) {
  const DeviceChoice choice{.threads = 1};
  EXPECT_FALSE(choice.tries_gpu(1'000'000, cost::kAnalyze));
  EXPECT_TRUE(choice.tries_gpu(100'000'000, cost::kAnalyze));
  EXPECT_FALSE(choice.tries_gpu(100'000'000, 0));
  EXPECT_FALSE(DeviceChoice{Device::cpu}.tries_gpu(100'000'000, cost::kAnalyze));
  EXPECT_TRUE(DeviceChoice{Device::cuda}.tries_gpu(1, 0));
}

TEST(DeviceChoice, FallsBackToTheCpuAndSaysSo) {
  std::string told;
  const DeviceChoice choice{.threads = 1, .notice = [&](std::string_view line) { told = line; }};
  EXPECT_EQ(choice.open(100, cost::kGraph).device(), Device::cpu);
  EXPECT_THAT(told, HasSubstr("would not repay"));
  EXPECT_EQ(choice.open(Index{1} << 32, cost::kGraph).device(),
            cuda_available() ? Device::cuda : Device::cpu);
  EXPECT_THAT(told, HasSubstr(cuda_available() ? "device: cuda" : "no GPU"));
}

TEST(Messages, SpellOptionsForTheCallerAndLeaveArgumentsAlone) {
  const auto message = [] {
    return worded("{}: <mesh()> takes <roots>, <max_memory>, <flare=false> or <rule=band>", "--x <y>");
  };
  EXPECT_EQ(message(), "--x <y>: mesh() takes roots, max_memory, flare=False or rule=\"band\"");
  EXPECT_EQ(message().option, "roots");
  // The program's spelling lasts as long as its process.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((spell_options_as_flags(), std::fputs(message().c_str(), stderr), std::_Exit(0)),
              testing::ExitedWithCode(0),
              "^--x <y>: `tubula mesh` takes --root, --max-memory, --no-flare or --rule band$");
}

TEST(Messages, OfAJobCarryTheirOptionAndTheUsersPath) {
  const auto convert = [] { convert_file({.frame = 1}, "a.json", testing::TempDir() + "--x <y>.swc"); };
  EXPECT_THAT(convert, testing::Throws<Error>(testing::Property(&Error::option, "frame")));
  EXPECT_THAT(
      [] { convert_file({}, "--x <y>.nii", "b.stl"); },
      testing::ThrowsMessage<Error>(AllOf(HasSubstr("convert --x <y>.nii to"), HasSubstr("use mesh()"))));
}

}  // namespace tubula::test::jobs_test
