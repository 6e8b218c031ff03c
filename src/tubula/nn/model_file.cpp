// A safetensors file is the length of a JSON header, that header, and the tensors' bytes.

#include <fmt/ranges.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "tubula/core/message.hpp"
#include "tubula/nn/unet.hpp"

namespace tubula::nn {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kLongestHeader = 1 << 18;
constexpr int kMostLevels = 7;
constexpr int kWidest = 512;

[[noreturn]] void refuse_as_foreign(std::string_view sign) {
  throw input_error("it is no model of Tubula's ({}); give one that `tubula train` wrote", sign);
}

[[noreturn]] void refuse_as_damaged(std::string_view sign) {
  throw input_error("the model is truncated or damaged ({}); copy or train it again", sign);
}

double number_within(const Json& value, double least, double most, std::string_view name) {
  const auto number = value.get<double>();
  if (!(number >= least && number <= most)) refuse_as_damaged(fmt::format("its {} is {:g}", name, number));
  return number;
}

int count_within(const Json& value, int most, std::string_view name) {
  return static_cast<int>(number_within(value, 1, most, name));
}

class Tensors {
 public:
  Tensors(const Json& header, std::string_view data) : header_(header), data_(data) {}

  std::string_view bytes_of(const std::string& name) const {
    const auto [begin, end] = header_.at(name).at("data_offsets").get<std::array<std::uint64_t, 2>>();
    if (begin > end || end > data_.size()) refuse_as_damaged("it ends before its weights do");
    return data_.substr(begin, end - begin);
  }

  /// Appends a layer's weights and biases, padded to whole blocks.
  Layer add(const std::string& name, Layer layer, std::vector<std::uint16_t>& parameters) const {
    const auto weights =
        halves(name + ".weight", {layer.outputs, layer.inputs, layer.depth, layer.side, layer.side});
    const auto biases = halves(name + ".bias", {layer.outputs});
    layer.weights = std::ssize(parameters);
    layer.biases =
        layer.weights + layer.output_blocks() * layer.input_blocks() * layer.taps() * kBlock * kBlock;
    parameters.resize(layer.biases + layer.output_blocks() * kBlock);
    auto weight = weights.begin();
    for (int out = 0; out < layer.outputs; ++out) {
      for (int in = 0; in < layer.inputs; ++in) {
        const Index first_tap = (out / kBlock * layer.input_blocks() + in / kBlock) * layer.taps();
        for (int tap = 0; tap < layer.taps(); ++tap)
          parameters[layer.weights + ((first_tap + tap) * kBlock + out % kBlock) * kBlock + in % kBlock] =
              *weight++;
      }
    }
    std::ranges::copy(biases, parameters.begin() + layer.biases);
    return layer;
  }

 private:
  std::vector<std::uint16_t> halves(const std::string& name, const std::vector<int>& shape) const {
    std::size_t count = 1;
    for (const int side : shape) count *= side;
    const std::string_view bytes = bytes_of(name);
    if (header_[name].at("dtype") != "F16" || header_[name].at("shape") != shape || bytes.size() != 2 * count)
      refuse_as_damaged(fmt::format("{} is not {} numbers of half precision", name, fmt::join(shape, " x ")));
    std::vector<std::uint16_t> values(count);
    std::memcpy(values.data(), bytes.data(), bytes.size());
    constexpr std::uint16_t kExponent = 0x7C00;
    if (std::ranges::count_if(values, [](std::uint16_t value) { return (value & kExponent) == kExponent; }) >
        0)
      refuse_as_damaged(name + " is not finite");
    return values;
  }

  const Json& header_;
  std::string_view data_;
};

void read_layers(const Json& shape, const Tensors& tensors, UNet& network) {
  network.dimension = static_cast<int>(number_within(shape.at("dimension"), 2, 3, "dimension"));
  network.channels =
      shape.at("channels") == 3 ? 3 : count_within(shape.at("channels"), 1, "number of channels");
  network.fold = count_within(shape.at("fold"), network.dimension == 2 ? 2 : 1, "fold");
  network.outputs = shape.at("outputs").get<std::vector<std::string>>();
  const int cells = network.fold * network.fold;
  const int depth = network.dimension == 3 ? 3 : 1;
  const Json& widths = shape.at("widths");
  network.levels.resize(count_within(widths.size(), kMostLevels, "number of levels"));
  int before = network.channels * cells;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const auto add = [&](std::string_view part, const Layer& layer) {
      return tensors.add(fmt::format("{}.{}", part, i), layer, network.parameters);
    };
    Level& level = network.levels[i];
    const int width = count_within(widths.at(i), kWidest, "width");
    level.enter = add("enter", {before, width, 3, depth});
    level.down = add("down", {width, width, 3, depth});
    before = width;
    if (i + 1 == widths.size()) break;
    for (int axis = 0; axis < network.dimension; ++axis)
      level.pool[axis] = count_within(shape.at("pools").at(i).at(axis), 2, "pooling");
    level.narrow = add("narrow", {count_within(widths.at(i + 1), kWidest, "width"), width, 1, 1});
    level.up = add("up", {width, width, 3, depth});
  }
  Index3 cells_in_stride{1, 1, 1};
  for (std::size_t i = network.levels.size(); i-- > 0;) {
    Level& level = network.levels[i];
    cells_in_stride = cells_in_stride * level.pool;
    level.enter.has_squares = level.down.has_squares = level.up.has_squares =
        depth == 1 && std::min(cells_in_stride.x, cells_in_stride.y) >= kSquare;
  }
  const int outputs = count_within(network.outputs.size(), kWidest / cells, "number of outputs");
  network.head =
      tensors.add("head", {network.levels[0].down.outputs, outputs * cells, 1, 1, false}, network.parameters);
}

Scale scale_of(const Json& scale, int dimension) {
  for (const auto& [key, kind] :
       {std::pair("field", Scale::Kind::field), std::pair("frame", Scale::Kind::frame)}) {
    if (dimension == 2 && scale.contains(key))
      return {.kind = kind, .pixels = number_within(scale[key], 16, 8192, key)};
  }
  Scale given{.units = scale.at("units") == "mm" ? Units::mm : Units::pixels};
  for (int axis = 0; axis < 3; ++axis)
    given.spacing[axis] = number_within(scale.at("spacing").at(axis), 1e-6, 1e6, "spacing");
  return given;
}

Normalisation normalisation_of(const Json& normalisation) {
  const Json& kind = normalisation.at("kind");
  if (kind == "image") return {Normalisation::Kind::image};
  if (kind == "peak") return {Normalisation::Kind::peak};
  if (kind == "local") return {Normalisation::Kind::local};
  if (kind != "fixed") refuse_as_damaged("its normalisation is unknown");
  return {Normalisation::Kind::fixed,
          static_cast<float>(number_within(normalisation.at("centre"), -1e30, 1e30, "centre")),
          static_cast<float>(number_within(normalisation.at("spread"), 1e-30, 1e30, "spread"))};
}

UNet unet_of(const Json& header, std::string_view data) {
  const Json& metadata = header.at("__metadata__");
  const auto part = [&](const char* key) { return Json::parse(metadata.at(key).get<std::string>()); };
  const Tensors tensors(header, data);
  std::uint32_t checksum = 0;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    const std::string_view bytes = tensors.bytes_of(item.key());
    checksum = crc32_gzip_refl(checksum, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  }
  UNet network{.checksum = fmt::format("{:08x}", checksum)};
  if (metadata.at("crc32") != network.checksum) refuse_as_damaged("its weights do not have their checksum");
  // Padding to whole blocks adds a little.
  network.parameters.reserve(data.size() * 5 / 8);
  read_layers(part("shape"), tensors, network);
  network.scale = scale_of(part("scale"), network.dimension);
  network.normalisation = normalisation_of(part("normalisation"));
  for (const Json& entry : part("classes"))
    network.classes[entry.at("label").get<Index>()] = entry.at("name").get<std::string>();
  if (network.tells_classes() && network.outputs.size() != network.classes.size() + 1)
    refuse_as_damaged("its classes and outputs do not match");
  return network;
}

}  // namespace

UNet parse_unet(std::string_view bytes) {
  std::uint64_t length = 0;
  if (bytes.size() <= sizeof length || bytes[sizeof length] != '{')
    refuse_as_foreign("it is no safetensors file");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes.remove_prefix(sizeof length);
  if (length > kLongestHeader) refuse_as_foreign("its header is too long");
  if (length > bytes.size()) refuse_as_damaged("it ends in its header");
  try {
    const Json header = Json::parse(bytes.substr(0, length));
    if (!header.contains("/__metadata__/format"_json_pointer) ||
        header["__metadata__"]["format"] != "tubula-unet")
      refuse_as_foreign("it holds another program's weights");
    if (header["__metadata__"].at("version") != "1")
      throw Error(ErrorKind::input, "the model is of a later release of Tubula; upgrade, or train it again");
    return unet_of(header, bytes.substr(length));
  } catch (const Json::exception&) {
    refuse_as_damaged("its header lacks a part, or is no JSON");
  }
}

}  // namespace tubula::nn
