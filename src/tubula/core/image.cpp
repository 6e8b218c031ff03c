#include "tubula/core/image.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "tubula/core/host_memory.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/pixel_dispatch.hpp"

namespace tubula {
namespace {

void check_layout(const Geometry& geometry, int channels) {
  const Index3& size = geometry.size;
  const Vec3& spacing = geometry.spacing;
  // Far above any real memory, and far enough below 2^63 that byte counts cannot overflow.
  constexpr double kMostValues = 1e15;
  const Vec3 extent = size.as<double>();
  if (size.x < 1 || size.y < 1 || size.z < 1 || channels < 1 ||
      extent.x * extent.y * extent.z * channels > kMostValues) {
    throw input_error("an image cannot have {}x{}x{} voxels of {} channels", size.x, size.y, size.z,
                      channels);
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (!std::isfinite(spacing[axis]) || spacing[axis] <= 0) {
      throw input_error("the voxel spacing {}x{}x{} must be positive and finite", spacing.x, spacing.y,
                        spacing.z);
    }
  }
}

}  // namespace

std::string_view name(Device device) {
  return device == Device::cuda ? "cuda" : "cpu";
}

std::string_view name(PixelType type) {
  constexpr std::array kNames{"uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::size_t size_in_bytes(PixelType type) {
  return visit_pixel_type(type, [](auto pixel) { return sizeof(pixel); });
}

Image::Image(const Geometry& geometry, PixelType type, int channels)
    : Image(geometry, type, channels, Device::cpu, nullptr) {
  storage_ = allocate_host_zeros(byte_count());
}

Image::Image(const Geometry& geometry, PixelType type, int channels, Device device,
             std::shared_ptr<void> storage)
    : geometry_(geometry), type_(type), channels_(channels), device_(device), storage_(std::move(storage)) {
  check_layout(geometry, channels);
}

std::size_t Image::byte_count() const {
  return static_cast<std::size_t>(geometry_.voxel_count() * channels_) * size_in_bytes(type_);
}

Image Image::with_geometry(const Geometry& geometry) const {
  if (geometry.size != geometry_.size) throw usage_error("with_geometry cannot change an image's size");
  return {geometry, type_, channels_, device_, storage_};
}

void Image::require_type(PixelType type) const {
  if (type != type_) throw usage_error("the image holds {}, not {}", name(type_), name(type));
}

}  // namespace tubula
