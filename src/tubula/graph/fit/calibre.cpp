#include "tubula/graph/fit/fit.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/statistics.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/graph/fit/curve.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

constexpr struct CalibreParameters {
  double thick_slice_ratio = 1.1;    ///< Voxels that are more nearly cubic need no correction.
  float max_dimmed_blurs = 3;        ///< Blur does not dim a vessel of a greater radius.
  Ramp roundness{0.5F, 0.85F};       ///< The share of an outline on its circle, to confidence.
  float unmeasured_in_mask = 0.45F;  ///< The confidence of a sample without a section of its own.
  float unmeasured_in_scan = 0.25F;
  Ramp measured_dip{0.08F, 0.2F};    ///< The loss of contrast from which brightness gives the radius,
  Ramp measured_blurs{2.3F, 1.9F};   ///< in a vessel this thin.
  Ramp unmeasured_dip{0.25F, 0.4F};  ///< The same without an outline, where the line may have strayed.
  Ramp unmeasured_blurs{5, 3};
  double narrowing_ratio = 0.8;    ///< A narrower place must be dimmer too,
  Ramp missing_dip{0.22F, 0.03F};  ///< or loses confidence by this share of the contrast.
} kCalibre;

/// Thick slices blur a vessel that runs through them less than the model's mean over all directions.
void allow_for_thick_slices(const Geometry& geometry, const Path& path, const BlurModel& model,
                            Branch& branch) {
  if (geometry.coarsest_spacing() < kCalibre.thick_slice_ratio * geometry.finest_spacing()) return;
  // A voxel's width and linear interpolation add a quarter of its side squared to the variance along an axis.
  const Vec3f variances = (geometry.spacing * geometry.spacing / 4.0).as<float>();
  const auto axes = static_cast<float>(geometry.dimension());
  const float sum = variances.x + variances.y + (geometry.dimension() == 3 ? variances.z : 0);
  const float least = std::min(model.blur(), 0.75F * static_cast<float>(geometry.finest_spacing()));
  for (int i = 0; i < path.size(); ++i) {
    const Vec3f tangent = path.tangent(i);
    const float excess = (sum - dot(variances, tangent * tangent)) / (axes - 1) - sum / axes;
    // Blur along only one axis of a section shrinks its area no more than the mean does.
    if (excess >= 0) continue;
    const float blur = std::sqrt(std::max(model.blur() * model.blur() + excess, least * least));
    branch.radii[i] = BlurModel(geometry.dimension(), blur).true_radius(path.samples[i].lumen.radius);
  }
}

/// Blur rounds a thin section, so each width is freed of it by itself.
void add_widths(const Path& path, const BlurModel& model, int dimension, Branch& branch) {
  for (int i = 0; i < path.size(); ++i) {
    const Lumen& lumen = path.samples[i].lumen;
    const auto width = [&](float share) {
      return 2 * branch.radii[i] *
             (dimension == 2 ? 1 : model.true_radius(share * lumen.radius) / model.true_radius(lumen.radius));
    };
    branch.min_diameters.push_back(width(std::clamp(1 - lumen.narrower, 0.1F, 1.0F)));
    branch.max_diameters.push_back(width(std::max(1 + lumen.wider, 1.0F)));
  }
}

/// What bridges a junction or a cap has none, and one that is not trusted may have slid off the line.
bool has_section(const Sample& sample, float blur) {
  return sample.trusted ||
         (sample.section.peak != 0 && distance(sample.section.centre, sample.position) < blur);
}

std::vector<float> axial_values(const Path& path, float blur) {
  std::vector<float> values;
  std::vector<float> weights;
  for (const Sample& sample : path.samples) {
    values.push_back(has_section(sample, blur) ? sample.section.peak : sample.lumen.peak);
    weights.push_back(has_section(sample, blur) ? 1 : 0.01F);
  }
  return smooth(values, weights, 0.8F);
}

/// Blur keeps a thin vessel's outline from shrinking, and dims it instead. So where one is dimmer than before
/// and after, that tells its radius. And a narrowing that should dim it, but does not, is uncertain: a
/// neighbour has more likely widened the outlines beside it.
void weigh_by_brightness(const Path& path, const BlurModel& model, const Network& network, Branch& branch) {
  const float voxel = network.voxel();
  const float blur = model.blur();
  const std::vector<float> values = axial_values(path, blur);
  const std::vector<double> radii = branch.radii;
  for (int i = 0; i < path.size(); ++i) {
    const Sample& sample = path.samples[i];
    const Section& section = sample.section;
    float confidence = sample.trusted       ? std::lerp(0.5F, 1.0F, kCalibre.roundness(section.on_circle))
                       : network.is_of_mask ? kCalibre.unmeasured_in_mask
                                            : kCalibre.unmeasured_in_scan;
    const float outline = sample.trusted ? section.radius / blur : 0;
    if (outline < kCalibre.max_dimmed_blurs && has_section(sample, blur)) {
      const int reach = static_cast<int>(std::min(4 * radii[i] + 7 * blur, 20.0 * blur) / voxel);
      const int first = std::max(i - reach, 0);
      const int end = std::min(i + reach + 1, path.size());
      const auto greatest = [](const auto& all, int from, int to) {
        return *std::max_element(all.begin() + from, all.begin() + to);
      };
      const auto dimming = [&](float rim) {
        const float contrast = rim - sample.lumen.background;
        return contrast > 0 ? std::min((rim - values[i]) / contrast, 0.98F) : 0;
      };
      const double widest = greatest(radii, first, end);
      const double rim = std::min(greatest(radii, first, i + 1), greatest(radii, i, end));
      const float dip = dimming(std::min(greatest(values, first, i + 1), greatest(values, i, end)));
      // Where the outline is lost, the line may also have left its vessel.
      const float trust = sample.trusted ? kCalibre.measured_dip(dip) * kCalibre.measured_blurs(outline)
                                         : kCalibre.unmeasured_dip(dip) *
                                               kCalibre.unmeasured_blurs(static_cast<float>(rim) / blur);
      if (trust > 0) {
        const double dimmed = model.radius_showing((1 - dip) * model.shown_share(rim));
        branch.radii[i] =
            std::lerp(radii[i], std::min(dimmed, sample.trusted ? (dimmed + radii[i]) / 2 : radii[i]), trust);
        confidence = std::max(confidence, (network.is_of_mask ? 1 : 0.7F) * trust);
      }
      const float expected = 1 - model.shown_share(branch.radii[i]) / model.shown_share(widest);
      const float seen = first == 0 || end == path.size() ? dimming(greatest(values, first, end)) : dip;
      if (!network.is_of_mask && branch.radii[i] < kCalibre.narrowing_ratio * widest)
        confidence *= kCalibre.missing_dip(expected * 0.75F - seen);
    }
    branch.confidences.push_back(std::round(100.0 * confidence) / 100);
  }
}

}  // namespace

Graph to_graph(const Context& context, const Network& network, const BlurModel& model) {
  Graph graph = to_graph(context, network, [&](float radius) { return model.true_radius(radius); });
  for_each_path(context, network, [&](Index id) {
    const Path& path = network.paths[id];
    Branch& branch = graph.branches[id];
    allow_for_thick_slices(network.geometry, path, model, branch);
    weigh_by_brightness(path, model, network, branch);
    add_widths(path, model, network.geometry.dimension(), branch);
  });
  return graph;
}

}  // namespace tubula
