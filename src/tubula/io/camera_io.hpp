#pragma once

#include <filesystem>

#include "tubula/core/camera.hpp"

namespace tubula {

/// Reads Tubula's JSON, or a calibration that OpenCV or ROS saved as YAML, XML or JSON. If such a calibration
/// does not state its picture's size, `width` and `height` are 0.
Camera read_camera(const std::filesystem::path& path);

/// Writes Tubula's JSON. An existing file is replaced, and only by a complete one.
void write_camera(const Camera& camera, const std::filesystem::path& path);

}  // namespace tubula
