#pragma once

#include <cstdint>

#include "tubula/core/image.hpp"

namespace tubula {

/// Calls `visitor` with a zero of the C++ type behind `type`.
template <class Visitor>
decltype(auto) visit_pixel_type(PixelType type, Visitor&& visitor) {
  switch (type) {
    case PixelType::uint8:
      return visitor(std::uint8_t{});
    case PixelType::int8:
      return visitor(std::int8_t{});
    case PixelType::uint16:
      return visitor(std::uint16_t{});
    case PixelType::int16:
      return visitor(std::int16_t{});
    case PixelType::uint32:
      return visitor(std::uint32_t{});
    case PixelType::int32:
      return visitor(std::int32_t{});
    case PixelType::float32:
      return visitor(float{});
    case PixelType::float64:
      break;
  }
  return visitor(double{});
}

}  // namespace tubula
