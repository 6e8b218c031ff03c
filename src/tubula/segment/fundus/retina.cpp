#include "tubula/segment/fundus/retina.hpp"

#include <cmath>

#include "tubula/compute/dispatch.hpp"
#include "tubula/filters/regions/pieces.hpp"
#include "tubula/segment/fundus/retina_backend.hpp"

namespace tubula {
namespace {

// Lengths and areas are in working pixels.
constexpr float kFieldWidth = 540;
constexpr float kRim = 2.5F;  ///< The field's edge is blurred, and would pass for a vessel.
constexpr int kSmallestPiece = 70;
constexpr int kSmallestHole = 25;  ///< The bright stripe along an artery leaves smaller ones.

int kernel_radius(double sigma) {
  return static_cast<int>(3.5 * sigma + 1);
}

/// Appends the three halves of a RidgeKernel. The derivatives are exact on a parabola.
void append_kernel(double sigma, std::vector<float>& table) {
  const int radius = kernel_radius(sigma);
  const auto bell = [&](int x) { return std::exp(-x * x / (2 * sigma * sigma)); };
  double total = 0;
  double second = 0;
  double fourth = 0;
  for (int x = -radius; x <= radius; ++x) {
    total += bell(x);
    second += bell(x) * x * x;
    fourth += bell(x) * x * x * x * x;
  }
  const double variance = second / total;
  for (int x = 0; x <= radius; ++x) table.push_back(static_cast<float>(bell(x) / total));
  for (int x = 0; x <= radius; ++x) table.push_back(static_cast<float>(bell(x) * x / second));
  for (int x = 0; x <= radius; ++x)
    table.push_back(static_cast<float>(2 * bell(x) * (x * x - variance) / (fourth - variance * second)));
}

/// Lays the working grid over the field.
RetinaPlan plan_grid(const FieldOfView& field, double largest_sigma) {
  Vec3f low = field.centre;
  Vec3f high = field.centre;
  for (int ray = 0; ray < FieldOfView::kRays; ++ray) {
    const Vec3f corner = field.corner(ray);
    low = {std::min(low.x, corner.x), std::min(low.y, corner.y), 0};
    high = {std::max(high.x, corner.x), std::max(high.y, corner.y), 0};
  }
  const float step = working_step(field);
  RetinaPlan plan{.margin = round_up(kernel_radius(largest_sigma), kWidestLane)};
  const auto origin = [&](float least) { return std::floor(least) - static_cast<float>(plan.margin) * step; };
  const auto count = [&](float length) { return static_cast<int>(length / step) + 3 + 2 * plan.margin; };
  plan.to_photograph = {{origin(low.x), step}, {origin(low.y), step}};
  plan.width = round_up(count(high.x - low.x), kWidestLane);
  plan.height = round_up(count(high.y - low.y), kBackgroundStep);
  plan.centre = plan.to_photograph.inverse().to_source(field.centre);
  return plan;
}

std::vector<float> outline_table(const FieldOfView& field) {
  // In a small photograph the blur is that of its pixels.
  const float rim = kRim / std::min(working_step(field), 1.0F);
  std::vector<float> table;
  for (int i = 0; i <= FieldOfView::kRays; ++i) {
    const int ray = i % FieldOfView::kRays;
    const Vec3f direction = FieldOfView::direction(ray);
    const float reach = std::max(field.reach[ray] / working_step(field) - (field.cut[ray] ? 0 : rim), 1.0F);
    table.push_back(1 / (reach * (std::abs(direction.x) + std::abs(direction.y))));
  }
  return table;
}

Channel channel_or_none(const Image& mask) {
  return mask.empty() ? Channel() : channel_of(mask);
}

}  // namespace

float working_step(const FieldOfView& field) {
  const float step = field.diameter / kFieldWidth;
  // Interpolation would blur the finest vessels for no gain.
  return std::abs(step - 1) < 0.08F ? 1 : step;
}

VesselMap segment_retina(const Context& context, const Image& photograph, const FieldOfView& field,
                         const Image& within, const std::vector<double>& sigmas) {
  RetinaPlan plan = plan_grid(field, sigmas.back());
  plan.green = channel_of(photograph, Primary::green);
  plan.within = channel_or_none(within);
  plan.dimness = field.brightness > 0 ? 0.06F * field.brightness : 1;

  std::vector<float> table = outline_table(field);
  for (const double sigma : sigmas) append_kernel(sigma, table);
  const Buffer<float> tables(context, table);
  plan.outline = tables.data();
  const float* next = tables.data() + FieldOfView::kRays + 1;
  for (const double sigma : sigmas) {
    const int taps = kernel_radius(sigma) + 1;
    // Less than the usual square: thin vessels are also faint.
    plan.kernels.push_back(
        {taps - 1, next, next + taps, next + 2 * taps, static_cast<float>(std::pow(sigma, 1.2))});
    next += 3 * taps;
  }

  const Candidates candidates = TUBULA_DISPATCH(find_candidates, context, plan);
  const Image kept = keep_marked_pieces(context, candidates.weak, candidates.strong, kSmallestPiece);
  const double step = plan.to_photograph.x.step;
  return {plan.to_photograph, fill_small_holes(context, kept, kSmallestHole), candidates.excess,
          candidates.pixels * step * step};
}

Image vessel_depths(const Context& context, const VesselMap& map, float unit) {
  Image depths = allocate_image(context, map.mask.geometry(), PixelType::float32);
  const Channel mask = channel_of(map.mask);
  TUBULA_DISPATCH(measure_depths, context, mask, unit, Plane{depths.data<float>(), mask.width, mask.height});
  return depths;
}

Image photograph_mask(const Context& context, const VesselMap& map, const Geometry& geometry,
                      const Image& within) {
  Image mask = allocate_image(context, geometry, PixelType::uint8);
  TUBULA_DISPATCH(enlarge_mask, context, map, channel_or_none(within), mask);
  return mask;
}

}  // namespace tubula
