#pragma once

// What the jobs of tubula_bench share.

#include <chrono>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/timings.hpp"

namespace tubula::bench {

using nlohmann::json;

/// A constant of this type adds a job to the program. Its function returns the report.
struct Job {
  using Function = json (*)(const Context& context, const Image& volume, const json& request);
  Job(const char* name, Function function);
};

Image read_volume(const json& request);
void write_volume(const Image& host, const std::string& path);

/// Times `work` as often as the request says, after one run to warm up.
template <class Work>
json measure(const Context& context, const json& request, const Work& work) {
  std::vector<double> seconds;
  for (int run = 0; run <= request.at("repeats").get<int>(); ++run) {
    context.synchronize();
    const auto start = std::chrono::steady_clock::now();
    work();
    context.synchronize();
    if (run > 0)
      seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return {{"seconds", seconds}, {"device", context.description()}, {"peak_memory", context.peak_memory()}};
}

/// Times `stage(image)`, which gives an image, and writes that to the request's output. If the request says
/// "resident" both stay on the device; otherwise the time is from the host to the host.
template <class Stage>
json measure_filter(const Context& context, const json& request, const Image& volume, const Stage& stage) {
  const bool resident = request.at("span") == "resident";
  const Image input = resident ? to_device(context, volume) : volume;
  Image output;
  json report = measure(context, request, [&] {
    output = {};
    output = resident ? stage(input) : to_host(context, stage(input));
  });
  write_volume(to_host(context, output), request.at("output"));
  return report;
}

/// Pairs of a stage and its seconds, from one more run: waiting for each stage slows the whole a little.
template <class Work>
json stages_of(const Work& work) {
  const Timings timings;
  work();
  json stages = json::array();
  for (const auto& [name, seconds] : timings.stages()) stages.push_back({name, seconds});
  return stages;
}

}  // namespace tubula::bench
