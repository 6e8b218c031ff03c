#include "tubula/pipeline/masks/label_rule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "tubula/core/message.hpp"
#include "tubula/pipeline/masks/value_runs.hpp"

namespace tubula {
namespace {

constexpr struct SoftMaskParameters {
  double max_overshoot = 0.5;     ///< In step heights, of cubic and sinc interpolation.
  float background_share = 0.1F;  ///< Of a voxel. No more than noise.
  double max_logit = 200;         ///< Beyond this lie the Hounsfield units of a CT.
} kSoftMask;

/// From stored values to shares of a voxel.
struct ProbabilityScale {
  double bottom = 0;
  double top = 1;
  bool is_logit = false;

  double wall() const { return is_logit ? 0 : (bottom + top) / 2; }

  float share_of(float value) const {
    if (!std::isfinite(value)) return 0;
    if (is_logit) return 1 / (1 + std::exp(-std::max(value, -30.0F)));
    return std::clamp((value - static_cast<float>(bottom)) / static_cast<float>(top - bottom), 0.0F, 1.0F);
  }
};

bool are_logits(const Census& census) {
  Index negative = 0;
  for (const Tally& tally : census.tallies) negative += tally.number < -1 ? tally.voxels : 0;
  return !census.is_whole() && 2 * negative > census.voxels() - census.zeros && 2 * negative > census.zeros &&
         census.lowest() > -kSoftMask.max_logit && census.highest() < kSoftMask.max_logit;
}

/// The value that many of the brightest voxels share, or else the end of a usual scale.
std::optional<double> top_of(const Census& census) {
  const double highest = census.highest();
  if (highest < 1 + kSoftMask.max_overshoot) return 1;
  Tally commonest;
  Index upper = 0;
  for (const Tally& tally : census.tallies) {
    if (static_cast<double>(tally.number) * (1 + kSoftMask.max_overshoot) < highest) continue;
    upper += tally.voxels;
    if (tally.voxels > commonest.voxels) commonest = tally;
  }
  if (4 * commonest.voxels > upper) return static_cast<double>(commonest.number);
  const double without_overshoot = highest + std::min(census.lowest(), 0.0);
  for (const double usual : {100.0, 255.0, 65535.0}) {
    if (without_overshoot > 0.6 * usual && without_overshoot < 1.25 * usual) return usual;
  }
  return std::nullopt;
}

std::optional<ProbabilityScale> scale_of(const Census& census) {
  if (census.tallies.size() > Census::kMostTallies) return std::nullopt;
  if (are_logits(census)) return ProbabilityScale{.is_logit = true};
  const std::optional<double> top = top_of(census);
  if (!top || census.lowest() < -kSoftMask.max_overshoot * *top) return std::nullopt;
  // Classes 1 and 2, resampled.
  return ProbabilityScale{*top == 2 && census.lowest() > 1 - kSoftMask.max_overshoot ? 1.0 : 0.0, *top};
}

/// In a mask the shades line the walls. In a scan they fill whole organs.
struct PartialVolumeCounts {
  std::atomic<Index> inside = 0;
  std::atomic<Index> haze = 0;    ///< Outside, but not clear.
  std::atomic<Index> middle = 0;  ///< Far from both ends of the scale.
  std::atomic<Index> middle_faces = 0;
  std::atomic<Index> plateaus = 0;  ///< Like all their neighbours, at a whole number between the ends.
};

void count_partial_volumes(const Context& context, const Image& lumen, const ProbabilityScale& scale,
                           bool is_whole, PartialVolumeCounts& counts) {
  const auto is_middle = [](float share) { return share > 0.2F && share < 0.8F; };
  // Rounding makes plateaus of its own where a blurred edge flattens out.
  const float margin = is_whole ? 0.15F : 0.002F;
  const auto is_label = [&](float share) {
    return share > margin && share < 1 - margin && !scale.is_logit &&
           std::abs(std::remainder(share * (scale.top - scale.bottom), 1)) < 1e-3;
  };
  const auto* shares = lumen.data<float>();
  const Index3& size = lumen.geometry().size;
  const Index count = lumen.geometry().voxel_count();
  const std::array steps{Index{1}, size.x, size.x * size.y};
  parallel_for(context, count, Index{1} << 19, [&](Index begin, Index end) {
    std::array<Index, 5> sums{};
    auto& [inside, haze, middle, faces, plateaus] = sums;
    for (Index at = begin; at < end; ++at) {
      const float share = shares[at];
      inside += share > 0.5F ? 1 : 0;
      if (share <= margin && share <= kSoftMask.background_share) continue;
      haze += share > kSoftMask.background_share && share <= 0.5F ? 1 : 0;
      middle += is_middle(share) ? 1 : 0;
      bool is_flat = true;
      for (const Index step : steps) {
        for (const Index other : {at - step, at + step}) {
          if (other < 0 || other >= count) continue;
          faces += is_middle(share) && !is_middle(shares[other]) ? 1 : 0;
          is_flat = is_flat && std::abs(shares[other] - share) < 1e-5F;
        }
      }
      plateaus += is_flat && is_label(share) ? 1 : 0;
    }
    counts.inside += inside;
    counts.haze += haze;
    counts.middle += middle;
    counts.middle_faces += faces;
    counts.plateaus += plateaus;
  });
}

bool looks_like_scan(const PartialVolumeCounts& counts, Index voxels) {
  const Index inside = counts.inside;
  const Index clear = voxels - inside - counts.haze;
  // A shell has about three faces for each voxel of its area, so this allows one six voxels thick.
  return counts.haze > 8 * inside || counts.haze > std::max(clear, inside) ||
         counts.middle > 2 * counts.middle_faces;
}

}  // namespace

SoftMask as_soft_mask(const Context& context, const Image& image, const Census& census) {
  const std::string range =
      fmt::format("the mask has many grey values, from {:.5g} to {:.5g}", census.lowest(), census.highest());
  const std::string scan_message = worded(
      "{}, and looks like a scan; give a scan to <analyze()>, or threshold it to 0 and 1 first", range);
  const std::optional<ProbabilityScale> scale = scale_of(census);
  if (!scale) return {.ambiguity = scan_message};
  if (census.highest() <= scale->wall()) {
    return {.ambiguity =
                fmt::format("{}, and none is above the wall's level of {:g}; threshold it to 0 and 1 first",
                            range, scale->wall())};
  }

  Image lumen(image.geometry(), PixelType::float32);
  auto* shares = lumen.data<float>();
  PartialVolumeCounts counts;
  for_each_voxel_piece(context, image, [&](const auto* values, Index begin, Index end) {
    const ProbabilityScale local = *scale;
    const auto too_low = static_cast<float>(
        local.is_logit ? -HUGE_VAL : local.bottom - kSoftMask.background_share * local.top);
    Index below = 0;
    for (Index at = begin; at < end; ++at) {
      const auto value = static_cast<float>(values[at]);
      shares[at] = local.share_of(value);
      below += value < too_low ? 1 : 0;
    }
    counts.haze += below;
  });
  count_partial_volumes(context, lumen, *scale, census.is_whole(), counts);
  if (200 * counts.plateaus > counts.inside + counts.haze && 2 * census.voxels_of(0) > census.voxels()) {
    return {.ambiguity = range +
                         ", as if its labels had been blended by linear resampling, which cannot be undone; "
                         "resample it by the nearest neighbour, or give the mask of one label"};
  }
  if (looks_like_scan(counts, image.geometry().voxel_count())) return {.ambiguity = scan_message};
  return {lumen, static_cast<Index>(scale->top), counts.inside,
          worded("{}, so it was taken as {} with the wall at {:g}; if it is a scan, use <analyze()>", range,
                 scale->is_logit ? "logits" : "probabilities", scale->wall())};
}

Image inside_wall(const Context& context, const Image& lumen) {
  Image mask(lumen.geometry(), PixelType::uint8);
  const auto* shares = lumen.data<float>();
  auto* set = mask.data<std::uint8_t>();
  parallel_for(context, lumen.geometry().voxel_count(), Index{1} << 19, [=](Index begin, Index end) {
    std::transform(shares + begin, shares + end, set + begin, [](float share) { return share > 0.5F; });
  });
  return mask;
}

}  // namespace tubula
