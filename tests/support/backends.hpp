#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"

namespace tubula::test {

struct Backend {
  std::string name;
  Device device;
  std::int64_t simd_target;  ///< 0 leaves the choice to the library.
};

inline std::ostream& operator<<(std::ostream& stream, const Backend& backend) {
  return stream << backend.name;
}

/// Each SIMD target that this CPU runs, then CUDA.
std::vector<Backend> every_backend();
/// The best SIMD target, then CUDA: for tests that take long.
std::vector<Backend> both_devices();

/// Gives a test the context of one back end. Without a GPU the CUDA instance is skipped.
class BackendTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;
  void TearDown() override;

  const Context& context() const { return *context_; }

 private:
  std::optional<Context> context_;
};

}  // namespace tubula::test

/// Declares a suite whose TEST_P tests run on `backends`. Their names end in the back end's, such as "/cuda".
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TUBULA_BACKEND_SUITE(Suite, backends)                    \
  class Suite : public ::tubula::test::BackendTest {};           \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(backends), \
                           [](const auto& instance) { return instance.param.name; })
// NOLINTEND(bugprone-macro-parentheses)
