#include "tubula/pipeline/prepare/scan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "tubula/compute/overflow.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/binary/bit_mask.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/filters/resample/orient.hpp"
#include "tubula/filters/values/convert.hpp"

namespace tubula {
namespace {

/// A slice in a plane of its own, with x toward the patient's left or back, and y toward the back or the
/// feet. DICOM stores slices so. A frame that followed the order of storage would make the graph depend on
/// it.
Geometry as_displayed(const Geometry& slice) {
  auto [right, down, normal] = canonical_geometry(slice).direction;
  if (std::abs(down.z) > std::abs(down.y)) down = -down;
  Geometry flat{.size = slice.size, .spacing = slice.spacing, .units = slice.units};
  for (int axis = 0; axis < 2; ++axis) {
    const Vec3 along{std::round(dot(slice.direction[axis], right)),
                     std::round(dot(slice.direction[axis], down)), 0};
    flat.direction[axis] = along;
    if (along.x + along.y < 0)
      flat.origin -= along * (slice.spacing[axis] * static_cast<double>(slice.size[axis] - 1));
  }
  return flat;
}

}  // namespace

void check_spacing(const Geometry& geometry) {
  constexpr double kWidestVoxel = 100;
  constexpr double kLongestVoxel = 64;  // In its own widths. Lines are sampled at the finest spacing.
  const Vec3& spacing = geometry.spacing;
  const auto refuse = [&](const std::string& fault) {
    const std::string depth = geometry.dimension() == 3 ? fmt::format(" x {:g}", spacing.z) : "";
    throw input_error("the spacing of {:g} x {:g}{} {} {}; give the right one with <spacing>", spacing.x,
                      spacing.y, depth, name(geometry.units), fault);
  };
  if (geometry.finest_spacing() > kWidestVoxel)
    refuse(fmt::format("is over {:g} along every axis, so it may be in another unit", kWidestVoxel));
  if (geometry.coarsest_spacing() > kLongestVoxel * geometry.finest_spacing())
    refuse(fmt::format("is over {:g} times as coarse along one axis as along another", kLongestVoxel));
}

Image placed_for_measuring(const Image& image, std::vector<std::string>& warnings) {
  Geometry geometry = image.geometry();
  if (image.empty() || geometry.dimension() == 3) return image;
  if (std::abs(geometry.direction[0].z) + std::abs(geometry.direction[1].z) > 1e-4) {
    geometry = as_displayed(geometry);
    warnings.emplace_back(
        "this slice is not axial, so positions are along its own axes, from its top left corner as "
        "displayed");
  }
  geometry.origin.z = geometry.direction[0].z = geometry.direction[1].z = 0;
  return image.with_geometry(geometry);
}

Scan::Scan(const Context& context, const Image& image, AnalyzeOptions& settings,
           std::vector<std::string>& warnings)
    : context_(context),
      settings_(settings),
      warnings_(warnings),
      image_(placed_for_measuring(image, warnings)),
      region_(context, settings.within, image.geometry(), image_.geometry()) {}

void Scan::keep_padding() {
  box_ = {{}, canonical_geometry(image_.geometry()).size};
}

Image Scan::read() {
  Image floats = to_float(context_, to_canonical(context_, image_), settings_.dark);
  if (!box_) box_ = box_without_padding(context_, floats);
  if (!settings_.dark) hounsfield_ = hounsfield_units(context_, floats);
  if (box_->size() != floats.geometry().size) {
    floats = cut_out(context_, floats, *box_, 0);
    if (!settings_.dark)
      hounsfield_ = hounsfield_units(context_, floats, hounsfield_.certainty == Hounsfield::Certainty::sure);
  }
  if (hounsfield_.water != 0) floats = cut_out(context_, floats, {{}, box_->size()}, -hounsfield_.water);
  end_stage(context_, "converting");
  return floats;
}

double Scan::examined() const {
  const Geometry geometry = canonical_geometry(image_.geometry());
  if (!region_.is_whole() || !box_ || box_->size() == geometry.size) return region_.size();
  const Vec3 sides = box_->size().as<double>() * geometry.spacing;
  return sides.x * sides.y * (geometry.dimension() == 3 ? sides.z : 1);
}

Image Scan::stored(const Image& mask) const {
  const Geometry& geometry = image_.geometry();
  if (same_grid(mask.geometry(), geometry)) return mask_to_host(context_, mask);
  const Geometry canonical = canonical_geometry(geometry);
  if (mask.geometry().size == canonical.size)
    return mask_to_host(context_, from_canonical(context_, mask, geometry));
  return stored_labels(mask_to_host(context_, mask));
}

Image Scan::stored_labels(const Image& labels) const {
  const Geometry canonical = canonical_geometry(image_.geometry());
  Image whole(canonical, PixelType::uint8);
  paste(labels, box_of(labels.geometry(), canonical).begin, whole);
  return from_canonical(host_context(context_), whole, image_.geometry());
}

}  // namespace tubula
