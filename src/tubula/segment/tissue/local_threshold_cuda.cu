#include "tubula/compute/cuda/launch.cuh"
#include "tubula/segment/tissue/local_threshold_backend.hpp"

namespace tubula {

void run_pass_cuda(const Context& context, const CellSurvey& pass) {
  launch_for_each(context, "survey cells", pass.count(), pass);
}

void run_pass_cuda(const Context& context, const SlidingExtreme& pass) {
  launch_for_each(context, "sliding extreme", pass.count(), pass);
}

void run_pass_cuda(const Context& context, const LevelTest& pass) {
  launch_for_each(context, "local threshold", pass.count(), pass);
}

}  // namespace tubula
