// Times a model from its input on the device to its logits there, normalisation included.

#include <algorithm>

#include "common.hpp"
#include "tubula/compute/memory/block_reuse.hpp"
#include "tubula/nn/model.hpp"
#include "tubula/nn/unet.hpp"

namespace tubula::bench {
namespace {

json time_network(const Context& context, const Image& volume, const json& request) {
  const Model model = read_model(request.at("model").get<std::string>());
  // Colours arrive one after another along z.
  Geometry geometry = volume.geometry();
  geometry.size.z /= model.network().channels;
  std::vector<Image> colours;
  for (Index channel = 0; channel < model.network().channels; ++channel) {
    Image colour(geometry, PixelType::float32);
    std::copy_n(volume.data<float>() + channel * geometry.voxel_count(), geometry.voxel_count(),
                colour.data<float>());
    colours.push_back(to_device(context, colour));
  }
  // As in the pipeline, and as the peers keep their memory.
  const BlockReuse reuse;
  Image logits;
  json report = measure(context, request, [&] {
    logits = {};
    logits = nn::predict(context, model.network(), colours).front();
  });
  write_volume(to_host(context, logits), request.at("output"));
  return report;
}

const Job kNetworkJob("network", time_network);

}  // namespace
}  // namespace tubula::bench
