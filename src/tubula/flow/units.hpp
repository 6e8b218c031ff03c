#pragma once

namespace tubula {

inline constexpr double kPascalsPerMmHg = 133.322387415;
inline constexpr double kCubicMmPerMl = 1000;

}  // namespace tubula
