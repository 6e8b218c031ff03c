#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>

#include "tubula/core/geometry.hpp"

namespace tubula {

/// Where work runs, and where an image's voxels are.
enum class Device { cpu, cuda };

enum class PixelType { uint8, int8, uint16, int16, uint32, int32, float32, float64 };

std::string_view name(Device device);
std::string_view name(PixelType type);
std::size_t size_in_bytes(PixelType type);

template <class T>
constexpr PixelType pixel_type_of() {
  if constexpr (std::is_same_v<T, std::uint8_t>)
    return PixelType::uint8;
  else if constexpr (std::is_same_v<T, std::int8_t>)
    return PixelType::int8;
  else if constexpr (std::is_same_v<T, std::uint16_t>)
    return PixelType::uint16;
  else if constexpr (std::is_same_v<T, std::int16_t>)
    return PixelType::int16;
  else if constexpr (std::is_same_v<T, std::uint32_t>)
    return PixelType::uint32;
  else if constexpr (std::is_same_v<T, std::int32_t>)
    return PixelType::int32;
  else if constexpr (std::is_same_v<T, float>)
    return PixelType::float32;
  else {
    static_assert(std::is_same_v<T, double>, "not a pixel type");
    return PixelType::float64;
  }
}

/// A 2D or 3D image on the host or on the GPU. Voxels are packed with channels fastest, then x, y and z.
/// Copies share their voxels, and no function of the library changes an image that it is given.
class Image {
 public:
  Image() = default;

  /// A host image of zeros.
  Image(const Geometry& geometry, PixelType type, int channels = 1);

  /// An image over existing voxels, which `storage` keeps alive.
  Image(const Geometry& geometry, PixelType type, int channels, Device device, std::shared_ptr<void> storage);

  bool empty() const { return storage_ == nullptr; }
  const Geometry& geometry() const { return geometry_; }
  PixelType type() const { return type_; }
  int channels() const { return channels_; }
  Device device() const { return device_; }
  std::size_t byte_count() const;

  /// The same voxels placed elsewhere. The size must stay.
  Image with_geometry(const Geometry& geometry) const;

  void* bytes() { return storage_.get(); }
  const void* bytes() const { return storage_.get(); }

  /// The voxels, in the memory of `device()`. Throws unless T is the pixel type.
  template <class T>
  T* data() {
    require_type(pixel_type_of<T>());
    return static_cast<T*>(bytes());
  }
  template <class T>
  const T* data() const {
    require_type(pixel_type_of<T>());
    return static_cast<const T*>(bytes());
  }

 private:
  void require_type(PixelType type) const;

  Geometry geometry_;
  PixelType type_ = PixelType::uint8;
  int channels_ = 1;
  Device device_ = Device::cpu;
  std::shared_ptr<void> storage_;
};

}  // namespace tubula
