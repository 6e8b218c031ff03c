#pragma once

// What is told apart in an organ as it is found.

#include <cstdint>
#include <vector>

#include "tubula/core/tube_segment.hpp"

namespace tubula {

inline constexpr std::uint8_t kRightLung = 1;
inline constexpr std::uint8_t kLeftLung = 2;

/// The two trunks of a liver's veins, in the patient frame. Either is empty if it was not found.
struct LiverTrunks {
  std::vector<TubeSegment> portal;  ///< From below, up to the hilum.
  std::vector<TubeSegment> cava;    ///< From the heart down.
  std::vector<TubeSegment> hilum;   ///< Balls of blood between the trunks and the organ.
  bool is_enhanced = true;          ///< Whether the liver or its veins show contrast agent.
};

}  // namespace tubula
