#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tubula/compute/context_state.hpp"
#include "tubula/core/error.hpp"

namespace tubula::test {

/// A context that schedules tiles as if its one device were `devices`, with `workers_each` threads on each.
inline Context team_context(const ContextOptions& options, int devices, int workers_each) {
  Context context(options);
  context.state()->pretended_devices = devices;
  context.state()->workers_per_device = workers_each;
  return context;
}

/// The bytes that `stage(context)` asks for when it is given next to none. It must be a matter of KiB.
template <class Stage>
std::size_t least_memory_of(Device device, const Stage& stage) {
  try {
    stage(Context({.device = device, .max_memory = 1}));
    ADD_FAILURE() << "one byte was enough";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::resource);
    const std::string message = error.what();
    const std::string advice = message.substr(message.find("give max_memory ") + 16);
    EXPECT_TRUE(advice.ends_with("K or more")) << message;
    return std::stoul(advice) << 10;
  }
  return 0;
}

}  // namespace tubula::test
