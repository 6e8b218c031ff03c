#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace tubula::nn {

/// Dense layers with rectifiers between them, for the host.
class Perceptron {
 public:
  /// From one of the library's own safetensors files, with the floats of PyTorch's `Sequential`.
  explicit Perceptron(std::string_view file);

  /// The outputs for each of several inputs, which follow each other.
  std::vector<float> operator()(std::span<const float> inputs) const;

 private:
  struct Dense {
    std::vector<float> weights;  ///< By output, and then by input.
    std::vector<float> biases;
  };

  std::vector<Dense> layers_;
};

}  // namespace tubula::nn
