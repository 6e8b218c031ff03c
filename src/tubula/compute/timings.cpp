#include "tubula/compute/timings.hpp"

#include <algorithm>
#include <utility>

namespace tubula {
namespace {

thread_local Timings* current = nullptr;

}  // namespace

Timings::Timings() : outer_(std::exchange(current, this)) {}

Timings::~Timings() {
  current = outer_;
}

void end_stage(std::string_view name) {
  if (current == nullptr) return;
  std::vector<Timings::Stage>& stages = current->stages_;
  auto stage = std::ranges::find(stages, name, &Timings::Stage::name);
  if (stage == stages.end()) stage = stages.insert(stage, {name});
  const auto now = std::chrono::steady_clock::now();
  stage->seconds += std::chrono::duration<double>(now - std::exchange(current->last_end_, now)).count();
}

void end_stage(const Context& context, std::string_view name) {
  if (current != nullptr) context.synchronize();
  end_stage(name);
}

}  // namespace tubula
