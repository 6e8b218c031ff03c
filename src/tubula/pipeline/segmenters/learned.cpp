#include "tubula/pipeline/segmenters/learned.hpp"

#include <algorithm>
#include <utility>

#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/resample/rescale.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula {
namespace {

/// In canonical orientation. Grey values lose their padding, and those of a CT are in Hounsfield units.
Image shown_to_model(Scan& scan, bool takes_colour) {
  if (takes_colour && scan.image().channels() >= 3) return to_canonical(scan.context(), scan.image());
  const bool is_dark = std::exchange(scan.settings().dark, false);
  Image floats = scan.read();
  scan.settings().dark = is_dark;
  return floats;
}

/// `TrainingExample::classes` on the mask's own grid.
Image classes_of(const Context& host, const GivenMask& given, const std::vector<Index>& labels) {
  Image classes(given.layers[0].lumen.geometry(), PixelType::uint8);
  for (const GivenMask::Layer& layer : given.layers) {
    const Image set = apply(host, {}, given.is_soft ? inside_wall(host, layer.lumen) : layer.lumen);
    const std::vector<Index> offsets = list_set_voxels(host, set).to_vector(host);
    const auto found = layer.values.empty() ? std::vector<std::optional<Index>>()
                                            : labels_at(given.rule, layer.values, offsets);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const auto label = found.empty() ? labels.begin() : std::ranges::find(labels, found[i]);
      std::uint8_t& voxel = classes.data<std::uint8_t>()[offsets[i]];
      // An artery and a vein cross where both are set.
      voxel = label == labels.end() || voxel != 0 ? TrainingExample::kUnnamed : label - labels.begin() + 1;
    }
  }
  return classes;
}

}  // namespace

TrainingExample training_example(const Context& context, const Image& image, const Image& mask,
                                 std::optional<Index> unlabelled) {
  check_spacing(image.geometry());
  if (unlabelled && mask.channels() > 1)
    throw input_error("<unlabelled> needs a mask of one channel; save its labels as grey values");
  // What is unlabelled may well be most of the image, which would look inverted.
  const GivenMask given = interpret_mask(context, mask, unlabelled ? MaskRole::region : MaskRole::vessels);
  TrainingExample example{.labels = given.labels, .names = given.names, .warnings = given.warnings};
  std::erase(example.labels, unlabelled);
  if (example.labels.size() > TrainingExample::kMostLabels)
    throw input_error("the mask has {} labels; give at most {}", example.labels.size(),
                      TrainingExample::kMostLabels);
  Image classes = classes_of(context, given, example.labels);
  if (unlabelled) {
    const Image unknown = apply(context, {{*unlabelled}}, mask);
    for (const Index offset : list_set_voxels(context, unknown).to_vector(context))
      classes.data<std::uint8_t>()[offset] = TrainingExample::kUnlabelled;
  }
  const RegriddedMask placed = mask_on_grid(context, classes, image.geometry());
  if (!placed.remark.empty()) example.warnings.push_back(placed.remark);

  AnalyzeOptions settings;
  std::vector<std::string> about_positions;
  Scan scan(context, image, settings, about_positions);
  example.values = shown_to_model(scan, image.geometry().dimension() == 2);
  example.is_ct = scan.hounsfield().certainty == Hounsfield::Certainty::sure;
  classes = to_canonical(context, placed.mask.with_geometry(scan.image().geometry()));
  const VoxelBox box = box_of(example.values.geometry(), classes.geometry());
  example.classes = crop(classes, box.begin, box.end);
  return example;
}

Segmentation segment_with_model(Scan& scan) {
  const Context& context = scan.context();
  const AnalyzeOptions& settings = scan.settings();
  const nn::UNet& network = settings.model.network();
  check_suits(network, scan.image().geometry());
  if (settings.preset == Preset::retina || network.scale.kind != nn::Scale::Kind::spacing)
    return segment_fundus(scan);
  if (settings.preset == Preset::automatic && network.channels == 3) {
    if (std::optional<Segmentation> found = segment_if_fundus(scan)) return std::move(*found);
  }

  Image image = shown_to_model(scan, network.channels == 3);
  if (network.normalisation.kind == nn::Normalisation::Kind::fixed &&
      scan.hounsfield().certainty == Hounsfield::Certainty::no)
    scan.warn(
        "the model learned from CT, and these values do not look like Hounsfield units; check the result");
  const Geometry shown = image.geometry();
  Prediction predicted =
      find_lumen(context, network, std::exchange(image, {}), working_grid(network, shown, {{}, shown.size}));
  Image lumen = rescale_to_mask(context, std::exchange(predicted.logits, {}), shown);
  if (shown.voxel_count() != scan.image().geometry().voxel_count()) lumen = scan.stored(lumen);
  end_stage(context, "segmenting");
  Segmentation found = fit_to_lumen(scan, lumen);
  found.classes = predicted.classes;
  return found;
}

}  // namespace tubula
