#pragma once

// The jobs on one file that compute nothing.

#include "tubula/io/export_formats.hpp"
#include "tubula/pipeline/jobs/given_points.hpp"
#include "tubula/pipeline/jobs/report.hpp"

namespace tubula {

/// An image's format, geometry and values. A folder of several DICOM series gets a list of them, and nothing
/// more unless one is picked or obvious.
Report describe_image(const Session& session, const std::filesystem::path& path);

/// Writes a graph as .vtp, .mrk.json, .swc or .graphml. `roots` are for SWC, which cuts every loop and
/// crossing.
SwcCuts export_graph(const Graph& graph, const std::filesystem::path& path, const std::vector<Vec3>& roots);

/// Writes an image, a mask or a graph.json in the format that `target` names. `roots` are for SWC.
Report convert_file(const Session& session, const std::filesystem::path& source,
                    const std::filesystem::path& target, const PointLists& roots = {});

}  // namespace tubula
