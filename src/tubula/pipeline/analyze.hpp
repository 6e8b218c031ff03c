#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tubula/compute/context.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/graph/measures.hpp"
#include "tubula/io/label_names.hpp"
#include "tubula/nn/model.hpp"

namespace tubula {

/// The kind of image. `automatic` is `retina` for a photograph of the fundus,
/// `microscopy` for an optical stack, and otherwise `angio`.
enum class Preset { automatic, angio, retina, liver, airway, microscopy, lung };

/// "auto", "angio", "retina", "liver", "airway", "microscopy" or "lung".
std::string_view name(Preset preset);

/// Which labels of a mask count, and what they are called.
struct Labelling {
  std::vector<Index> labels;  ///< None stands for all but the background.
  LabelNames names;
  /// One for each root, or none. Trees that touch are split, and each gets the name of its root. The names
  /// are labelled from 1 as they first come. A root with an empty one only orients its tree.
  std::vector<std::string> root_names;
};

/// Whatever is left out is taken from the image.
struct AnalyzeOptions {
  Preset preset = Preset::automatic;
  Image within;  ///< A mask. Vessels are sought only where it is set.
  Image mask;  ///< A finished segmentation, which takes the place of the preset's. It is fitted on the image.
  Labelling labelling;      ///< For `mask`, or the labels of `within`.
  std::vector<Vec3> seeds;  ///< Points in the patient frame. Only what is connected to them is kept.

  bool dark = false;           ///< The vessels are darker than their surroundings.
  std::vector<double> sigmas;  ///< The scales searched, in the image's unit. Scale s suits a radius of 1.4 s.

  /// Whether vessel-enhancing diffusion runs first. Unset, it does if the vessels barely rise above the
  /// noise.
  std::optional<bool> denoise;

  /// Hysteresis on a vessel's contrast to its surroundings, in grey values: a vessel is followed down to the
  /// low one, and kept if it is connected to a stretch that reaches the high one.
  std::optional<double> low_contrast;
  std::optional<double> high_contrast;

  /// Grey values of blood, for bright vessels. Brighter tubes are bone. Darker ones are tissue, unless they
  /// are thin enough to be dimmed by blur. Only a CT gets these by itself.
  std::optional<double> floor;
  std::optional<double> ceiling;

  std::vector<Vec3> roots;  ///< Points in the patient frame that orient the trees, as in `MeasureOptions`.

  /// A trained network, which takes the place of the preset's segmentation. Its classes label the branches.
  Model model;

  /// A retina's optic disc, in pixels of the image, in place of the one that would be found.
  std::optional<Disc> disc;
};

struct Strips;

struct Analysis {
  Graph graph;
  Measures measures;  ///< After a change to the graph, `measure_graph` gives new ones.
  Image mask;         ///< uint8 0 and 1 on the input's grid, on the host.
  Image overview;     ///< An RGB picture of the centerlines over the image's projections.
  /// What the overview is drawn on, uncropped: grey projections, or an RGB photograph. Each is a 2D picture
  /// whose geometry lays it over the graph.
  std::vector<Image> views;
  /// The options with every automatic choice filled in. Nothing for the graph of a mask.
  std::optional<AnalyzeOptions> settings;
  double blur = 0;      ///< The standard deviation of the blur that the radii are corrected for.
  double examined = 0;  ///< The volume, or area, in which vessels were sought. 0 stands for the whole image.
  Device device = Device::cpu;
  std::vector<std::string> warnings;
  std::shared_ptr<const Strips> strips;  ///< For the report: the image straightened around the findings.
  /// As `mask`, with the presets for them: 1 in the liver, or 1 in the right lung and 2 in the left.
  Image organ;
  Image territories;  ///< The same, with the number of each of `Measures::territories`, from 1.
};

/// Finds and measures the vessels in an image, 2D or 3D, of any pixel type and on any device.
Analysis analyze(const Context& context, const Image& image, const AnalyzeOptions& options = {});

/// Measures the vessels of a finished mask: a binary one, a label map, probabilities, or a picture of red
/// arteries and blue veins. It is an input error if it looks like a scan, is inverted or has no clear
/// background. `disc` is as in `AnalyzeOptions`.
Analysis analyze_mask(const Context& context, const Image& mask, const std::vector<Vec3>& roots = {},
                      const Labelling& labelling = {}, const std::optional<Disc>& disc = {});

/// Writes the files of a result folder, all or none. Without `overwrite`, it is an error if one exists.
void save(const Analysis& analysis, const std::filesystem::path& folder, bool overwrite = false);

}  // namespace tubula
