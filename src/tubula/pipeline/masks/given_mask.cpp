#include "tubula/pipeline/masks/given_mask.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tubula/core/message.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/pipeline/masks/census.hpp"
#include "tubula/pipeline/masks/colours.hpp"
#include "tubula/pipeline/masks/label_rule.hpp"

namespace tubula {
namespace {

/// The usual mask of a network on the GPU, which can stay there.
bool is_sparse_binary_on_gpu([[maybe_unused]] const Context& context, [[maybe_unused]] const Image& mask) {
#if TUBULA_HAS_CUDA
  if (mask.device() == Device::cuda && context.device() == Device::cuda && mask.channels() == 1) {
    const std::optional<Index> ones = count_ones_cuda(context, mask);
    return ones && 2 * *ones <= mask.geometry().voxel_count();
  }
#endif
  return false;
}

class MaskInterpreter {
 public:
  MaskInterpreter(const Context& context, MaskRole role) : context_(context), role_(role) {}

  GivenMask of_grey(const Image& image, const Labelling& labelling) {
    const Census census = take_census(context_, image);
    const std::optional<LabelMeaning> meaning = meaning_of_labels(census, labelling);
    // As in a result's labels.png.
    if (meaning && meaning->labels == std::vector<Index>{kArtery, kVein, kUnknownVessel} &&
        labelling.labels.empty() && !labelling.names.contains(kUnknownVessel) &&
        image.geometry().dimension() == 2 && image.type() == PixelType::uint8) {
      if (const auto layers = crossing_arteries_and_veins(image))
        return of_arteries_and_veins(*layers, {}, {});
    }
    GivenMask given = meaning ? of_labels(image, *meaning) : of_soft(image, census, labelling);
    if (labelling.labels.empty() && is_inverted(given)) {
      reject_or_warn(given.is_soft
                         ? "the mask looks inverted: it is high in the background; give the vessels' own "
                           "probability, or one minus this"
                         : inversion_message(census),
                     given);
    }
    return given;
  }

  GivenMask of_colours(const Image& picture, const Labelling& labelling) {
    const Annotation annotation = annotation_of(context_, picture);
    if (annotation.is_grey) return of_grey(annotation.strength, labelling);
    GivenMask given = of_grey(annotation.strength, {});
    given.labels.clear();
    given.layers[0].values = {};
    const auto layers =
        arteries_and_veins(context_, picture, apply(context_, {}, given.set_voxels(context_)));
    if (layers) return of_arteries_and_veins(*layers, labelling.labels, given.warnings);
    if (labelling.labels.empty()) return given;
    throw input_error(
        "<label> needs a mask of one channel, or of red arteries and blue veins, but this one has other "
        "colours; save its labels as grey values");
  }

 private:
  void reject_or_warn(const std::string& cause, GivenMask& given) const {
    if (role_ == MaskRole::vessels) throw Error(ErrorKind::input, cause);
    given.warnings.push_back(cause);
  }

  GivenMask of_labels(const Image& image, const LabelMeaning& meaning) {
    GivenMask given{.layers = {{meaning.rule.is_plain() ? image : apply(context_, meaning.rule, image),
                                meaning.labels.size() > 1 ? image : Image()}},
                    .rule = meaning.rule,
                    .labels = meaning.labels};
    if (!meaning.ambiguity.empty()) reject_or_warn(meaning.ambiguity, given);
    if (!meaning.remark.empty()) given.warnings.push_back(meaning.remark);
    set_voxels_ = meaning.set_voxels;
    return given;
  }

  GivenMask of_soft(const Image& image, const Census& census, const Labelling& labelling) {
    const SoftMask shades = as_soft_mask(context_, image, census);
    const bool is_picked = std::ranges::count(labelling.labels, shades.top) > 0;
    if (!labelling.labels.empty() && (shades.lumen.empty() || !is_picked)) {
      throw input_error(
          "<label> {} needs whole numbers, but {}", fmt::join(labelling.labels, ","),
          shades.lumen.empty() ? shades.ambiguity : "the mask holds probabilities; leave it out");
    }
    if (shades.lumen.empty()) {
      GivenMask given{.layers = {{image}}};
      reject_or_warn(shades.ambiguity, given);
      given.warnings.back() += "; all but 0 was taken as set";
      return given;
    }
    GivenMask given{.layers = {{shades.lumen}}, .is_soft = true, .warnings = {shades.remark}};
    if (is_picked || labelling.names.contains(shades.top)) given.labels = {shades.top};
    set_voxels_ = shades.set_voxels;
    return given;
  }

  GivenMask of_arteries_and_veins(const std::array<Image, 2>& layers, const std::vector<Index>& picked,
                                  const std::vector<std::string>& warnings) const {
    GivenMask given{.names = {{kArtery, std::string(kArteryName)}, {kVein, std::string(kVeinName)}},
                    .warnings = warnings};
    for (const Index label : {kArtery, kVein}) {
      if (!picked.empty() && std::ranges::count(picked, label) == 0) continue;
      const Image& layer = layers.at(label - kArtery);
      given.layers.push_back({picked.empty() ? layer : apply(context_, {{label}}, layer), layer});
      given.labels.push_back(label);
    }
    if (!given.layers.empty()) return given;
    throw input_error("no pixel of the mask has <label> {}; its red arteries are 1, and its blue veins 2",
                      fmt::join(picked, ","));
  }

  bool is_inverted(const GivenMask& given) const {
    const Geometry& grid = given.layers[0].lumen.geometry();
    if (role_ == MaskRole::region || 2 * set_voxels_ <= grid.voxel_count()) return false;
    return looks_inverted(find_voids(apply(context_, {}, given.set_voxels(context_)), {}, grid.size), grid);
  }

  const Context& context_;
  MaskRole role_;
  Index set_voxels_ = 0;
};

}  // namespace

Image either_of(const Image& a, const Image& b) {
  Image both(a.geometry(), PixelType::uint8);
  const auto* first = a.data<std::uint8_t>();
  std::transform(first, first + a.geometry().voxel_count(), b.data<std::uint8_t>(), both.data<std::uint8_t>(),
                 [](int one, int other) { return one != 0 || other != 0; });
  return both;
}

Image GivenMask::set_voxels(const Context& context) const {
  const Image& first = layers.front().lumen;
  if (layers.size() > 1) return either_of(first, layers.back().lumen);
  return is_soft ? inside_wall(context, first) : first;
}

GivenMask interpret_mask(const Context& context, const Image& mask, MaskRole role,
                         const Labelling& labelling) {
  if (mask.empty()) throw usage_error("the mask has no voxels; read or allocate an image first");
  GivenMask given;
  if (labelling.labels.empty() && is_sparse_binary_on_gpu(context, mask)) {
    given.layers = {{mask}};
    if (labelling.names.contains(1)) given.labels = {1};
  } else {
    MaskInterpreter interpreter(context, role);
    const Image host = to_host(context, mask);
    given =
        host.channels() == 1 ? interpreter.of_grey(host, labelling) : interpreter.of_colours(host, labelling);
  }
  for (const auto& [label, text] : labelling.names) given.names[label] = text;
  return given;
}

}  // namespace tubula
