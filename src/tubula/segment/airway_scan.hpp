#pragma once

#include "tubula/segment/airways.hpp"

namespace tubula::airway {

struct PreparedScan {
  Image floats;  ///< On the context's device.
  bool smoothed = false;
  float faintest_wall = 0;
};

/// Checks that the image is a CT, smooths it as much as its noise asks for, and fills what is not `within`
/// with tissue. `floats` may be changed.
PreparedScan prepare_scan(const Context& context, Image floats, const AirwayOptions& options);

/// Sets `values` to soft tissue where `within` is 0.
void fill_outside_cpu(const Context& context, const std::uint8_t* within, float* values, Index count);
void fill_outside_cuda(const Context& context, const std::uint8_t* within, float* values, Index count);

}  // namespace tubula::airway
