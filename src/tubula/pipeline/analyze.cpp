#include "tubula/pipeline/analyze.hpp"

#include <cmath>
#include <functional>
#include <utility>

#include "tubula/centerline/thin.hpp"
#include "tubula/filters/convert.hpp"
#include "tubula/filters/distance.hpp"
#include "tubula/filters/label_cavities.hpp"
#include "tubula/filters/orient.hpp"
#include "tubula/filters/voxel_list.hpp"
#include "tubula/graph/blur_model.hpp"
#include "tubula/graph/evidence.hpp"
#include "tubula/graph/loops.hpp"
#include "tubula/graph/refine.hpp"
#include "tubula/graph/simplify.hpp"
#include "tubula/graph/skeleton_network.hpp"
#include "tubula/pipeline/settings.hpp"
#include "tubula/render/overview.hpp"
#include "tubula/segment/limits.hpp"

namespace tubula {
namespace {

/// A 2D graph has no z, so a slice that is not axial is measured in its own plane.
Image placed_for_measuring(const Image& image, std::vector<std::string>& warnings) {
  Geometry geometry = image.geometry();
  if (image.empty() || geometry.dimension() == 3) return image;
  if (std::abs(geometry.direction[0].z) + std::abs(geometry.direction[1].z) > 1e-4) {
    geometry = {.size = geometry.size, .spacing = geometry.spacing, .units = geometry.units};
    warnings.emplace_back(
        "this slice is not axial, so positions are along its own axes, from its first pixel");
  }
  geometry.origin.z = geometry.direction[0].z = geometry.direction[1].z = 0;
  return image.with_geometry(geometry);
}

/// Leaves the projections of `canonical`, and lets go of it as soon as it can.
SectionImage prepare(const Context& context, Image canonical, bool dark, Projections& projections) {
  const Image floats = to_float(context, std::exchange(canonical, {}), dark);
  projections = project(context, floats);
  return prepare_sections(context, floats);
}

Network skeleton_of(const Context& context, Image mask) {
  // Thinning would leave a shell around each cavity. In 2D they are the insides of loops.
  if (mask.geometry().dimension() == 3) mask = fill_cavities(context, mask);
  const Buffer<Index> voxels = list_set_voxels(context, thin(context, mask));
  const std::vector<float> radii = gather(context, distance_transform(context, mask), voxels);
  Network network = link_skeleton(mask.geometry(), voxels.to_vector(context), radii);
  do {
    open_pinholes(network);
  } while (simplify(network));
  smooth_paths(context, network);
  return network;
}

/// Each round's sections are cut more squarely than the last. The first are too rough to judge branches by,
/// and the last must follow the final change.
void fit(const Context& context, const SectionImage& image, Network& network,
         const std::function<void()>& clean) {
  constexpr int kRounds = 5;
  for (int round = 1; round <= kRounds; ++round) {
    measure(context, image, network);
    if (round > 1 && round < kRounds) clean();
    fit_to_sections(context, network);
  }
}

std::vector<Stroke> final_strokes(const Network& network, const BlurModel& model, float ceiling) {
  // A vessel a voxel or two wide half fills few of the voxels that it passes through, so those need a margin.
  // Added in quadrature, it vanishes for wide ones.
  const float margin = 0.85F * network.voxel();
  std::vector<Stroke> strokes;
  for (const Path& path : network.paths) {
    for (int i = 0; i + 1 < path.size(); ++i) {
      const Lumen lumen = (path.samples[i].lumen + path.samples[i + 1].lumen) * 0.5F;
      const float radius = model.true_radius(lumen.radius);
      strokes.push_back({.from = path.samples[i].position,
                         .to = path.samples[i + 1].position,
                         .core = radius / 2,
                         .reach = lumen.longest_ray + model.blur(),
                         .level = model.level_at(lumen, std::hypot(radius, margin)),
 .ceiling = ceiling});
    }
  }
  return strokes;
}

void report(const Context& context, const Network& network, const BlurModel& model,
            const Projections& projections, Analysis& analysis) {
  analysis.graph = to_graph(network, [&](float radius) { return model.true_radius(radius); });
  analysis.overview = draw_overview(projections, analysis.graph);
  analysis.blur = model.blur();
  analysis.device = context.device();
}

}  // namespace

Analysis analyze(const Context& context, const Image& image, const AnalyzeOptions& options) {
  Analysis analysis{.settings = checked(options, image.geometry())};
  AnalyzeOptions& settings = *analysis.settings;
  const Image placed = placed_for_measuring(image, analysis.warnings);
  Projections projections;
  const SectionImage sections = prepare(context, to_canonical(context, placed), options.dark, projections);

  const auto ridges =
      find_ridge_points(context, sections.floats, section_smoothing(placed.geometry()), settings.sigmas);
  const std::vector<TubePiece> pieces = confirm_tubes(context, sections, ridges);
  const VesselLimits limits =
      choose_limits(context, sections, pieces,
                    {options.low_contrast, options.high_contrast, options.floor, options.ceiling});
  record(limits, settings);

  Image rough = paint(context, sections.floats, rough_strokes(pieces, limits, sections.blur));
  Network network = skeleton_of(context, std::move(rough));
  fit(context, sections, network, [&] {
    do {
      drop_unsupported(context, network, limits);
    } while (simplify(network));
  });

  const BlurModel model = BlurModel::fitted(network, sections.blur);
  const Image mask = paint(context, sections.floats, final_strokes(network, model, limits.ceiling));
  analysis.mask =
      to_host(context, from_canonical(context, mask, placed.geometry())).with_geometry(image.geometry());
  report(context, network, model, projections, analysis);
  if (network.paths.empty()) {
    analysis.warnings.emplace_back(options.dark
                                       ? "no dark vessels were found"
                                       : "no bright vessels were found; if they are dark, use --dark");
  }
  return analysis;
}

Analysis analyze_mask(const Context& context, const Image& mask) {
  Analysis analysis;
  const Image binary = to_mask(context, placed_for_measuring(mask, analysis.warnings));
  const Image canonical = to_canonical(context, binary);
  Network network = skeleton_of(context, canonical);
  Projections projections;
  const SectionImage sections = prepare(context, canonical, false, projections);
  fit(context, sections, network, [&] { simplify(network); });

  analysis.mask = to_host(context, binary).with_geometry(mask.geometry());
  report(context, network, BlurModel(mask.geometry().dimension(), sections.blur), projections, analysis);
  if (network.paths.empty())
    analysis.warnings.emplace_back("the mask holds nothing that is longer than it is wide");
  return analysis;
}

}  // namespace tubula
