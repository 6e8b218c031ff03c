// The C++ side of common.py: a job's name and a request in JSON, raw volumes in files, and a JSON report.

#include <fstream>
#include <iostream>
#include <map>
#include <stdexcept>

#include "common.hpp"

namespace tubula::bench {
namespace {

std::map<std::string, Job::Function>& jobs() {
  static std::map<std::string, Job::Function> all;
  return all;
}

PixelType pixel_type(const std::string& name) {
  return name == "uint8" ? PixelType::uint8 : name == "int16" ? PixelType::int16 : PixelType::float32;
}

json run_job(const std::string& name, const json& request) {
  if (!jobs().contains(name)) throw std::runtime_error("there is no job called " + name);
  const Context context({.device = request.at("device") == "cuda" ? Device::cuda : Device::cpu,
                         .threads = request.at("threads")});
  return jobs()[name](context, request.contains("input") ? read_volume(request) : Image(), request);
}

}  // namespace

Job::Job(const char* name, Function function) {
  jobs()[name] = function;
}

Image read_volume(const json& request) {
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

void write_volume(const Image& host, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  if (!file.write(static_cast<const char*>(host.bytes()), static_cast<std::streamsize>(host.byte_count()))
           .flush())
    throw std::runtime_error("cannot write " + path);
}

}  // namespace tubula::bench

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("run this through a Python script in bench/");
    std::cout << tubula::bench::run_job(argv[1], nlohmann::json::parse(argv[2])) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
