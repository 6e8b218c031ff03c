#include "tubula/nn/perceptron.hpp"

#include <Eigen/Core>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>

namespace tubula::nn {

Perceptron::Perceptron(std::string_view file) {
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof length);
  const auto header = nlohmann::json::parse(file.substr(sizeof length, length));
  const auto floats = [&](const std::string& name) {
    const auto [begin, end] = header.at(name).at("data_offsets").get<std::array<std::uint64_t, 2>>();
    std::vector<float> values((end - begin) / sizeof(float));
    std::memcpy(values.data(), &file[sizeof length + length + begin], end - begin);
    return values;
  };
  // The rectifiers have the odd numbers.
  for (int number = 0; header.contains(std::to_string(number) + ".bias"); number += 2)
    layers_.push_back({floats(std::to_string(number) + ".weight"), floats(std::to_string(number) + ".bias")});
}

std::vector<float> Perceptron::operator()(std::span<const float> inputs) const {
  const auto columns_of = [](std::span<const float> values, Eigen::Index rows) {
    return Eigen::Map<const Eigen::MatrixXf>(values.data(), rows, std::ssize(values) / rows);
  };
  Eigen::MatrixXf values = columns_of(inputs, std::ssize(layers_[0].weights) / std::ssize(layers_[0].biases));
  for (const Dense& layer : layers_) {
    values = columns_of(layer.weights, values.rows()).transpose() * values;
    values.colwise() += columns_of(layer.biases, values.rows()).col(0);
    if (&layer != &layers_.back()) values = values.cwiseMax(0);
  }
  return {values.data(), values.data() + values.size()};
}

}  // namespace tubula::nn
