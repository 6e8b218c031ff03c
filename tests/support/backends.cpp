#include "support/backends.hpp"

#include <hwy/targets.h>

namespace tubula::test {

std::vector<Backend> every_backend() {
  std::vector<Backend> backends;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    backends.push_back({hwy::TargetName(target), Device::cpu, target});
  }
  backends.push_back({"cuda", Device::cuda, 0});
  return backends;
}

std::vector<Backend> both_devices() {
  return {{"cpu", Device::cpu, 0}, {"cuda", Device::cuda, 0}};
}

void BackendTest::SetUp() {
  if (GetParam().device == Device::cuda && !cuda_available()) GTEST_SKIP() << "no CUDA device";
  hwy::SetSupportedTargetsForTest(GetParam().simd_target);
  context_.emplace(ContextOptions{.device = GetParam().device});
}

void BackendTest::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace tubula::test
