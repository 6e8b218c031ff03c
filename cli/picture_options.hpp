#pragma once

// What `render` and `reformat` share.

#include <optional>
#include <vector>

#include "cli/session.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/render/panel.hpp"

namespace tubula::cli {

/// What analysing a voxel costs on one core, roughly.
inline constexpr double kAnalysisNanosecondsPerVoxel = 40;

void declare_window(Arguments& arguments, std::optional<Window>& window);
void declare_point(Arguments& arguments, const Spelling& spelling, std::vector<double>& point);

/// Nothing if the option was not given. Two numbers are a point in a 2D image.
std::optional<Vec3> point_in(const Geometry& geometry, const std::vector<double>& point,
                             std::string_view option);

std::vector<double> as_list(const Vec3& vector);

/// The image where its graph lies, which for a 2D image is the plane z = 0.
Image placed_as_its_graph(const Image& image);

/// Throws an input error if the box around `points` misses the image. They are those of the file `path`.
void require_overlap(const Geometry& geometry, const std::vector<Vec3>& points,
                     const std::filesystem::path& path);

/// Reads a graph, and checks that it can be that of the image.
Graph read_graph_of(const Geometry& geometry, const std::filesystem::path& path);

/// What `analyze` finds in a scan, or `graph` in a mask.
Analysis find_vessels(const Session& session, const Context& context, const Image& image);

/// The context, or one that keeps its images in temporary files if it is on the CPU and `bytes` do not fit.
Context with_room_for(const Context& context, std::size_t bytes);

}  // namespace tubula::cli
