#pragma once

// Measures one cross-section by casting rays. The same code runs on the CPU and on the GPU.

#include <cmath>

#include "tubula/compute/memory.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/sampler.hpp"
#include "tubula/filters/section.hpp"

namespace tubula {

/// `Values` reads the image as a `Sampler` does.
template <class Values>
class BasicSectionProbe {
 public:
  explicit BasicSectionProbe(const SectionImage& image) : BasicSectionProbe(image, Values(image.floats)) {}

  BasicSectionProbe(const SectionImage& image, const Values& values)
      : sample_(values),
        blur_(image.blur),
        quiet_contrast_(10.0F * image.noise),
        rays_(sample_.is_flat() ? 2 : kMostRays) {
    const Geometry& geometry = image.floats.geometry();
    ovality_ = static_cast<float>(geometry.coarsest_spacing() - geometry.finest_spacing());
    for (int ray = 0; ray < rays_; ++ray) {
      const double angle = 2 * M_PI * ray / rays_;
      cos_[ray] = static_cast<float>(std::cos(angle));
      sin_[ray] = rays_ == 2 ? 0 : static_cast<float>(std::sin(angle));
    }
  }

  /// Outlines twice, the second time from the centre and radius that the first found.
  TUBULA_PORTABLE Section operator()(const Cut& cut) const {
    Section section = outline(cut);
    if (section.radius == 0) return section;
    section = outline({section.centre, cut.axis, section.radius});
    if (section.radius == 0) return section;
    section.ahead = lumen_length(section, cut.axis);
    section.behind = lumen_length(section, -cut.axis);
    return section;
  }

 private:
  static constexpr int kMostRays = 16;

  enum class Ending {
    wall,
    open,    ///< The grey value stayed up.
    hidden,  ///< By something much brighter, or by the image's edge.
  };

  struct Ray {
    Ending ending;
    float length;
    float edge_width = 0;
  };

  /// The plane of a cut. Where noise would fray the outline, values are averaged over a slab around it.
  struct Plane {
    Vec3f axis;
    Vec3f u;
    Vec3f v;
    float half_thickness = 0;
  };

  TUBULA_PORTABLE float value_at(const Plane& plane, const Vec3f& position) const {
    const float middle = sample_(position);
    if (plane.half_thickness == 0) return middle;
    const Vec3f shift = plane.axis * plane.half_thickness;
    return (middle + sample_(position + shift) + sample_(position - shift)) / 3;
  }

  TUBULA_PORTABLE Vec3f ray_direction(const Plane& plane, int k) const {
    return plane.u * cos_[k] + plane.v * sin_[k];
  }

  TUBULA_PORTABLE Section outline(const Cut& cut) const {
    Plane plane{cut.axis, perpendicular(cut.axis), cross(cut.axis, perpendicular(cut.axis))};
    const float radius = fmaxf(cut.radius, blur_);
    Section section{.centre = cut.centre};
    section.peak = lumen_value(plane, cut.centre, radius);
    section.background = surrounding_value(plane, section, 1.3F * radius + 3 * blur_);
    if (!(section.contrast() > 0)) return section;
    if (section.contrast() < quiet_contrast_) {
      plane.half_thickness = fminf(2.5F * blur_, radius);
      section.peak = lumen_value(plane, cut.centre, radius);
      if (!(section.contrast() > 0)) return section;
    }

    Ray rays[kMostRays];
    int open = 0;
    int unwalled = 0;
    for (int k = 0; k < rays_; ++k) {
      rays[k] = cast(plane, section, ray_direction(plane, k), radius);
      if (rays[k].ending == Ending::open) ++open;
      if (rays[k].ending != Ending::wall && ++unwalled * 8 > rays_ * 3) return section;
      if (rays[k].ending == Ending::wall) section.edge_width += rays[k].edge_width;
    }
    section.open = static_cast<float>(open) / static_cast<float>(rays_);
    section.hidden = static_cast<float>(unwalled - open) / static_cast<float>(rays_);
    section.edge_width /= static_cast<float>(rays_ - unwalled);
    section.aspect = aspect(rays);
    fit_circle(plane, rays, section);
    return section;
  }

  /// The mean over the part of the lumen that blur leaves flat.
  TUBULA_PORTABLE float lumen_value(const Plane& plane, const Vec3f& centre, float radius) const {
    const float reach = 0.5F * (radius - 2.5F * blur_);
    float sum = value_at(plane, centre);
    if (reach <= 0) return sum;
    const int stride = rays_ == 2 ? 1 : rays_ / 4;
    for (int k = 0; k < rays_; k += stride) sum += value_at(plane, centre + ray_direction(plane, k) * reach);
    return sum / (rays_ == 2 ? 3.0F : 5.0F);
  }

  /// The middle of those values on a ring that are below the peak: neither bone nor air on one side moves it.
  TUBULA_PORTABLE float surrounding_value(const Plane& plane, const Section& section, float reach) const {
    float values[kMostRays];
    int darker = 0;
    for (int k = 0; k < rays_; ++k) {
      values[k] = sample_(section.centre + ray_direction(plane, k) * reach);
      darker += static_cast<int>(values[k] < section.peak);
    }
    if (darker * 2 <= rays_) return section.peak;
    const int first = darker * 5 / 16;
    const int last = darker * 9 / 16;
    float sum = 0;
    for (int k = 0; k < rays_; ++k) {
      int rank = 0;
      for (int other = 0; other < rays_; ++other) {
        rank += static_cast<int>(other < k ? values[other] <= values[k] : values[other] < values[k]);
      }
      sum += rank >= first && rank <= last ? values[k] : 0;
    }
    return sum / static_cast<float>(last - first + 1);
  }

  TUBULA_PORTABLE Ray cast(const Plane& plane, const Section& section, const Vec3f& direction,
                           float radius) const {
    const float step = fminf(0.3F * radius, fmaxf(blur_, 0.1F * radius));
    const float reach = 1.9F * radius + blur_;
    const float too_bright = section.peak + 0.4F * section.contrast();
    const Sampler::Exit border = sample_.exit(section.centre, direction);
    // At three quarters, half and a quarter of the contrast.
    float crossings[3] = {};
    int crossed = 0;
    float level = section.peak - section.contrast() / 4;
    float previous = section.peak;
    for (float along = step; along <= reach && crossed < 3; along += step) {
      if (crossed < 2 && along > border.distance) {
        // A vessel that runs along the image's side is outlined as far as it shows.
        const bool is_side = fabsf(plane.axis[border.axis]) < 0.45F && border.distance > 0;
        return {is_side ? Ending::wall : Ending::hidden, border.distance, blur_};
      }
      const float value = value_at(plane, section.centre + direction * along);
      if (crossed < 2 && value > too_bright) return {Ending::hidden, along};
      for (; crossed < 3 && value < level; ++crossed, level -= section.contrast() / 4) {
        crossings[crossed] = along - step * (level - value) / (previous - value);
      }
      previous = value;
    }
    if (crossed < 2) return {Ending::open, reach};
    return {Ending::wall, crossings[1],
            crossed == 3 ? crossings[2] - crossings[0] : 2 * (crossings[1] - crossings[0])};
  }

  TUBULA_PORTABLE float aspect(const Ray* rays) const {
    float longest = 0;
    float shortest = FLT_MAX;
    for (int k = 0; k < rays_ / 2; ++k) {
      const Ray& a = rays[k];
      const Ray& b = rays[k + rays_ / 2];
      longest = fmaxf(longest, a.length + b.length);
      if (a.ending == Ending::wall && b.ending == Ending::wall)
        shortest = fminf(shortest, a.length + b.length);
    }
    return fmaxf(1, (longest - ovality_ / 2) / shortest);
  }

  /// A circle in the cut's plane, relative to the rays' origin.
  struct Circle {
    float radius = 0;
    float u = 0;
    float v = 0;
  };

  TUBULA_PORTABLE float distance_from_centre(const Ray* rays, int k, const Circle& circle) const {
    const float du = rays[k].length * cos_[k] - circle.u;
    const float dv = rays[k].length * sin_[k] - circle.v;
    return std::sqrt(du * du + dv * dv);
  }

  /// How far an outline may stray from a circle by noise and by the voxels' shape.
  TUBULA_PORTABLE float tolerance(float radius) const { return 0.08F * radius + (blur_ + ovality_) / 8; }

  /// One step of least squares from `circle`. Bulges, which a touching neighbour makes, count for little.
  TUBULA_PORTABLE Circle improve(const Ray* rays, const Circle& circle) const {
    Vec3f normal[3] = {{}, {}, {0, 0, rays_ == 2 ? 1.0F : 0.0F}};
    Vec3f moments;
    for (int k = 0; k < rays_; ++k) {
      if (rays[k].ending != Ending::wall) continue;
      const bool first = circle.radius == 0;
      const float length = first ? rays[k].length : distance_from_centre(rays, k, circle);
      const float bulge = first ? 0 : fmaxf(0, length - circle.radius) / tolerance(circle.radius);
      const Vec3f basis{1, cos_[k], sin_[k]};
      const Vec3f weighted = basis / (1 + bulge * bulge * bulge * bulge);
      for (int row = 0; row < 3; ++row) normal[row] += weighted * basis[row];
      moments += weighted * length;
    }
    const Vec3f fit = solve(normal[0], normal[1], normal[2], moments);
    return {fit.x, circle.u + fit.y, circle.v + fit.z};
  }

  TUBULA_PORTABLE void fit_circle(const Plane& plane, const Ray* rays, Section& section) const {
    Circle circle;
    for (int step = 0; step < 4; ++step) circle = improve(rays, circle);
    float count = 0;
    float sum = 0;
    float squares = 0;
    for (int k = 0; k < rays_; ++k) {
      if (rays[k].ending != Ending::wall) continue;
      const float length = distance_from_centre(rays, k, circle);
      ++count;
      sum += length;
      squares += length * length;
      section.longest_ray = fmaxf(section.longest_ray, length);
      if (fabsf(length - circle.radius) < tolerance(circle.radius))
        section.on_circle += 1 / static_cast<float>(rays_);
    }
    section.centre += plane.u * circle.u + plane.v * circle.v;
    section.radius = std::sqrt(squares / count);
    const float variance = squares / count - sum * sum / (count * count);
    section.irregularity = std::sqrt(fmaxf(0, variance - ovality_ * ovality_ / 36)) / section.radius;
  }

  TUBULA_PORTABLE float lumen_length(const Section& section, const Vec3f& direction) const {
    constexpr int kSteps = 12;
    const float step = Section::kLookAhead * section.radius / kSteps;
    const float level = section.half_maximum();
    float previous = section.peak;
    for (int i = 1; i <= kSteps; ++i) {
      const float along = step * static_cast<float>(i);
      float value = sample_(section.centre + direction * along);
      if (value < level) {
        // A wide vessel's steps are longer than its edge, across which the value is nowhere near linear.
        float outside = along;
        float gap = step;
        while (gap > 1.5F * blur_) {
          gap /= 2;
          const float middle = sample_(section.centre + direction * (outside - gap));
          if (middle < level) outside -= gap;
          (middle < level ? value : previous) = middle;
        }
        return outside - gap * (level - value) / (previous - value);
      }
      previous = value;
    }
    return Section::kLookAhead * section.radius;
  }

  Values sample_;
  float blur_;
  float quiet_contrast_;  ///< Below this, noise frays an outline.
  float ovality_;         ///< How much longer than wide thick slices can make a round outline.
  int rays_;
  float cos_[kMostRays] = {};
  float sin_[kMostRays] = {};
};

using SectionProbe = BasicSectionProbe<Sampler>;

void measure_sections_cpu(const Context& context, const SectionProbe& probe, const Buffer<Cut>& cuts,
                          const Buffer<Section>& sections);
void measure_sections_cuda(const Context& context, const SectionProbe& probe, const Buffer<Cut>& cuts,
                           const Buffer<Section>& sections);

void sample_values_cpu(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                       const Buffer<float>& values);
void sample_values_cuda(const Context& context, const Sampler& sample, const Buffer<Vec3f>& places,
                        const Buffer<float>& values);

}  // namespace tubula
