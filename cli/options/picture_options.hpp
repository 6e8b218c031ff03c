#pragma once

// What `render` and `reformat` share.

#include <optional>
#include <vector>

#include "cli/options/arguments.hpp"
#include "tubula/pipeline/jobs/session.hpp"
#include "tubula/pipeline/pictures.hpp"

namespace tubula::cli {

void declare_window(Arguments& arguments, std::optional<Window>& window);
void declare_point(Arguments& arguments, const Spelling& spelling, std::vector<double>& point);

/// Nothing if the option was not given. Two numbers are a point in a 2D image.
std::optional<Vec3> point_in(const Geometry& geometry, const std::vector<double>& point,
                             std::string_view option);

std::vector<double> as_list(const Vec3& vector);

/// Reads a graph, and checks that it can be that of the image.
Graph read_graph_of(const Geometry& geometry, const std::filesystem::path& path);

void announce_analysis(const Session& session);

}  // namespace tubula::cli
