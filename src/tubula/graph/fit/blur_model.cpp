#include "tubula/graph/fit/blur_model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tubula/core/statistics.hpp"
#include "tubula/graph/path_loops.hpp"

namespace tubula {
namespace {

/// A unit Gaussian's mass within `half_width` of `offset`.
double bar_value(double half_width, double offset) {
  return (std::erf((offset + half_width) / std::numbers::sqrt2) -
          std::erf((offset - half_width) / std::numbers::sqrt2)) /
         2;
}

/// A disc is a stack of bars. Stepping by angle keeps the integrand smooth.
double disc_value(double radius, double offset) {
  constexpr int kSteps = 16;
  double sum = 0;
  for (int step = 0; step < kSteps; ++step) {
    const double angle = (step + 0.5) * std::numbers::pi / 2 / kSteps;
    const double height = radius * std::sin(angle);
    const double half_chord = radius * std::cos(angle);
    sum += bar_value(half_chord, offset) * std::exp(-height * height / 2) * half_chord;
  }
  return sum * std::sqrt(std::numbers::pi / 2) / kSteps;
}

}  // namespace

std::vector<BlurModel::Profile> BlurModel::tabulate(int dimension) {
  const auto value = dimension == 2 ? bar_value : disc_value;
  std::vector<Profile> table;
  // Under about one blur width all vessels have the same outline, so smaller radii cannot be told apart.
  for (const double radius : {0.9, 1.1, 1.3, 1.5, 1.75, 2.0, 2.4, 3.0, 4.0, 6.0, 10.0}) {
    const double peak = value(radius, 0);
    const auto falls_to = [&](double share) {
      double inside = 0;
      double outside = radius + 3;
      for (int halving = 0; halving < 14; ++halving) {
        const double middle = (inside + outside) / 2;
        (value(radius, middle) > share * peak ? inside : outside) = middle;
      }
      return static_cast<float>(inside + outside) / 2;
    };
    table.push_back({static_cast<float>(radius), falls_to(0.5), falls_to(0.25) - falls_to(0.75)});
  }
  return table;
}

BlurModel::BlurModel(int dimension, float blur) : dimension_(dimension), blur_(blur) {
  static const std::vector<Profile> bars = tabulate(2);
  static const std::vector<Profile> discs = tabulate(3);
  table_ = dimension == 2 ? &bars : &discs;
}

BlurModel BlurModel::fitted(const Context& context, const Network& network, float least_blur) {
  const int dimension = network.geometry.dimension();
  struct Blurs {
    std::vector<float> wide;
    std::vector<float> thin;
  };
  std::vector<Blurs> of_path(network.paths.size());
  for_each_path(context, network, [&](Index id) {
    Blurs found;
    for (const Sample& sample : network.paths[id].samples) {
      const Section& section = sample.section;
      if (!sample.trusted || !section.is_round()) continue;
      const BlurModel model(dimension, section.edge_blur());
      if (section.radius >= 2 * model.blur()) {
        // A ray through a wide vessel takes steps of about the least blur, which softens its edge some more.
        const float seen = section.edge_width / model.profile_at(section.radius).edge_width;
        found.wide.push_back(std::sqrt(std::max(seen * seen - least_blur * least_blur / 8, 0.0F)));
      } else {
        found.thin.push_back(section.radius / model.outline_of_shape(section.radius / section.edge_width));
      }
    }
    of_path[id] = std::move(found);
  });
  std::vector<float> blurs;
  std::vector<float> thin_blurs;
  for (const auto& [wide, thin] : of_path) {
    blurs.insert(blurs.end(), wide.begin(), wide.end());
    thin_blurs.insert(thin_blurs.end(), thin.begin(), thin.end());
  }
  // Thin vessels show the blur less surely. But a few wide sections among them are only noise.
  if (blurs.size() * 4 < thin_blurs.size()) blurs.insert(blurs.end(), thin_blurs.begin(), thin_blurs.end());
  // Wide vessels with soft edges of their own say nothing about the scanner, hence the bound.
  return {dimension, std::clamp(quantile(std::move(blurs), 0.5), least_blur, 2 * least_blur)};
}

float BlurModel::outline_of_shape(float shape) const {
  const auto shape_of = [](const Profile& profile) { return profile.outline_radius / profile.edge_width; };
  const auto above = std::ranges::lower_bound(table_->begin() + 1, table_->end() - 1, shape, {}, shape_of);
  const Profile& below = *(above - 1);
  const float share = (shape - shape_of(below)) / (shape_of(*above) - shape_of(below));
  return std::lerp(below.outline_radius, above->outline_radius, std::clamp(share, 0.0F, 1.0F));
}

BlurModel::Profile BlurModel::profile_at(float outline_radius) const {
  const float outline = outline_radius / blur_;
  const auto above = std::ranges::lower_bound(*table_, outline, {}, &Profile::outline_radius);
  if (above == table_->begin() || above == table_->end()) {
    Profile nearest = above == table_->begin() ? table_->front() : table_->back();
    nearest.radius = above == table_->begin() ? nearest.radius * outline / nearest.outline_radius
                                              : outline + nearest.radius - nearest.outline_radius;
    return nearest;
  }
  const Profile& below = *(above - 1);
  const float share = (outline - below.outline_radius) / (above->outline_radius - below.outline_radius);
  return {std::lerp(below.radius, above->radius, share), outline,
          std::lerp(below.edge_width, above->edge_width, share)};
}

float BlurModel::true_radius(float outline_radius) const {
  return profile_at(outline_radius).radius * blur_;
}

float BlurModel::level_at(const Lumen& lumen, float offset) const {
  const float fall = (offset - lumen.radius) / (2 * profile_at(lumen.radius).edge_width * blur_);
  return std::lerp(lumen.background, lumen.peak, std::clamp(0.5F - fall, 0.3F, 0.7F));
}

float BlurModel::shown_share(double radius) const {
  return static_cast<float>(dimension_ == 2 ? bar_value(radius / blur_, 0)
                                            : 1 - std::exp(-radius * radius / (2.0 * blur_ * blur_)));
}

float BlurModel::radius_showing(float share) const {
  // In 2D, the inverse of erf to half a percent.
  const float squared = dimension_ == 2 ? -std::numbers::pi_v<float> / 2 * std::log(1 - share * share)
                                        : -2 * std::log(1 - share);
  return blur_ * std::sqrt(squared);
}

}  // namespace tubula
