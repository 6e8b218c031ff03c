#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace tubula {

namespace nn {
struct UNet;
}

/// A trained network that segments vessels, as `tubula train` writes it. Copies share the weights.
class Model {
 public:
  Model() = default;
  explicit Model(std::shared_ptr<const nn::UNet> network) : network_(std::move(network)) {}

  bool empty() const { return network_ == nullptr; }
  /// For the library's own use.
  const nn::UNet& network() const { return *network_; }

 private:
  std::shared_ptr<const nn::UNet> network_;
};

/// A damaged file, or a safetensors file of another program, is an input error.
Model read_model(const std::filesystem::path& path);

}  // namespace tubula
