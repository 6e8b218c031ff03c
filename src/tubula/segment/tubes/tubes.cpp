#include "tubula/segment/tubes/tubes.hpp"

#include <algorithm>

#include "tubula/compute/tasks.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/segment/tubes/ridge_points.hpp"

namespace tubula {
namespace {

constexpr struct TubeOutlineParameters {
  double ellipse_sigma_blurs = 2.2;  ///< Blur rounds what finer scales find.
  float max_reach_radii = 1.3F;      ///< Keeps one long ray from painting a neighbour.
} kOutline;

constexpr Index kPiecesPerTask = 4096;

}  // namespace

TubePieces confirm_tubes(const Context& context, const SectionImage& image,
                         const std::vector<RidgePoints>& scales, Outlines wide) {
  std::vector<Index> starts{0};
  for (const RidgePoints& scale : scales) starts.push_back(starts.back() + std::ssize(scale.cuts));
  const auto cuts = concatenated<UnsetVector<Cut>>(context, scales, &RidgePoints::cuts);

  const auto is_wide = [&](const RidgePoints& scale) {
    return wide == Outlines::ellipses && scale.sigma > kOutline.ellipse_sigma_blurs * image.blur;
  };
  const Index thin = starts[std::ranges::find_if(scales, is_wide) - scales.begin()];
  const UnsetVector<Section> of_thin = measure_sections(context, image, std::span(cuts).first(thin));
  const UnsetVector<Section> of_wide = measure_sections(context, image, std::span(cuts).subspan(thin), wide);
  const auto section_of = [&](Index cut) {
    return cut < thin ? of_thin.data() + cut : of_wide.data() + (cut - thin);
  };
  end_stage(context, "cross-sections");

  std::vector<std::vector<Index>> kept(scales.size());
  parallel_for(context, std::ssize(scales), 1, [&](Index scale, Index) {
    kept[scale] = cuts_in_runs(context, image, scales[scale], section_of(starts[scale]));
  });
  std::vector<Index> firsts{0};
  for (const std::vector<Index>& of_scale : kept) firsts.push_back(firsts.back() + std::ssize(of_scale));
  TubePieces pieces(firsts.back());
  parallel_for(context, firsts.back(), kPiecesPerTask, [&](Index begin, Index end) {
    for (Index i = begin, scale = 0; i < end; ++i) {
      while (firsts[scale + 1] <= i) ++scale;
      const Index cut = starts[scale] + kept[scale][i - firsts[scale]];
      pieces[i] = {*section_of(cut), cuts[cut].axis, static_cast<float>(scales[scale].step),
                   static_cast<float>(scales[scale].sigma)};
    }
  });
  return pieces;
}

UnsetVector<Stroke> rough_strokes(const Context& context, const TubePieces& pieces,
                                  const VesselLimits& limits, float blur) {
  UnsetVector<Stroke> strokes(pieces.size());
  parallel_for(context, std::ssize(pieces), kPiecesPerTask, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const auto& [section, axis, length, sigma] = pieces[i];
      // Wide vessels lie close together, and fat or gas between them would let them merge.
      const bool is_wide_blood =
          limits.blood > 0 && section.radius > limits.undimmed_radius() && section.peak > limits.floor;
      const float background =
          is_wide_blood ? std::max(section.background, VesselLimits::kSoftTissue) : section.background;
      strokes[i] = {.from = section.centre - axis * (section.behind - section.radius),
                    .to = section.centre + axis * (section.ahead - section.radius),
                    .core = 0,
                    .reach = std::min(section.longest_ray, kOutline.max_reach_radii * section.radius *
                                                               std::sqrt(section.flatness)) +
                             0.5F * blur,
                    .level = (section.peak + background) / 2,
                    .ceiling = section.peak < limits.ceiling ? limits.ceiling : INFINITY};
    }
  });
  return strokes;
}

}  // namespace tubula
