#pragma once

// The C++ side of common.py: a request in JSON as the only argument, raw volumes in files, and a JSON report.

#include <chrono>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/compute/timings.hpp"

namespace tubula::bench {

using nlohmann::json;

inline PixelType pixel_type(const std::string& name) {
  return name == "uint8" ? PixelType::uint8 : name == "int16" ? PixelType::int16 : PixelType::float32;
}

inline Image read_volume(const json& request) {
  const json& size = request.at("size");
  const json& spacing = request.at("spacing");
  Image image({.size = {size.at(0), size.at(1), size.at(2)},
               .spacing = {spacing.at(0), spacing.at(1), spacing.at(2)}},
              pixel_type(request.at("type")));
  const std::string path = request.at("input");
  std::ifstream file(path, std::ios::binary);
  if (!file.read(static_cast<char*>(image.bytes()), static_cast<std::streamsize>(image.byte_count())))
    throw std::runtime_error("cannot read " + path);
  return image;
}

inline void write_volume(const Image& host, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  if (!file.write(static_cast<const char*>(host.bytes()), static_cast<std::streamsize>(host.byte_count()))
           .flush())
    throw std::runtime_error("cannot write " + path);
}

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

/// The whole of a benchmark's `main`. `benchmark(context, volume, request)` returns the report.
template <class Benchmark>
int run(int argc, char** argv, const Benchmark& benchmark) {
  try {
    if (argc != 2) throw std::runtime_error("run this through its Python script in bench/");
    const json request = json::parse(argv[1]);
    const Context context({.device = request.at("device") == "cuda" ? Device::cuda : Device::cpu,
                           .threads = request.at("threads")});
    std::cout << benchmark(context, read_volume(request), request) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace tubula::bench
