#include "tubula/io/files/file.hpp"
#include "tubula/nn/model.hpp"
#include "tubula/nn/unet.hpp"

namespace tubula {

Model read_model(const std::filesystem::path& path) {
  const MappedFile file(path);
  try {
    auto network = std::make_shared<const nn::UNet>(nn::parse_unet(file.bytes()));
    if (network->outputs.front() != "lumen")
      throw Error(ErrorKind::input, "this model does not segment vessels");
    return Model(std::move(network));
  } catch (const Error& error) {
    fail_to_read(path, error.what());
  }
}

}  // namespace tubula
