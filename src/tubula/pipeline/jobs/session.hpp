#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/core/error.hpp"
#include "tubula/filters/resample/regrid.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/label_names.hpp"
#include "tubula/pipeline/device_choice.hpp"

namespace tubula {

/// An image, and the mask that goes with it.
struct MaskedImage {
  Image image;
  std::filesystem::path path;
  Image mask;  ///< As it is stored, since what it means shows best there. Empty if there is none.
  std::filesystem::path mask_path;
  /// Puts the mask, or anything on its grid, on that of the image.
  std::function<RegriddedMask(const Image&)> place;
  /// What the readers noticed. The user has been told, and these name no file.
  std::vector<std::string> notices;
};

/// What all jobs from files to files share: how they read, compute, write and talk.
struct Session {
  DeviceChoice computing;
  std::vector<Index> roi;       ///< The first voxel and then the end, each with two numbers or three.
  std::vector<double> spacing;  ///< One number, or one for each axis.
  std::string series;
  std::optional<Index> frame;
  bool force = false;
  Inputs inputs;  ///< What the caller names to be read.
  /// A line for the user, and an error that does not end the job. Any thread may call them.
  std::function<void(std::string_view)> note = [](std::string_view) {};
  std::function<void(std::string_view)> complain = [](std::string_view) {};

  /// Reads an image, and applies `spacing` and `roi` to it.
  Image read(const std::filesystem::path& path) const;
  /// The same, and the mask that goes with it, if `mask_path` is not empty. The options count in the image's
  /// voxels. If that cost will call for a GPU, it is started meanwhile.
  MaskedImage read_with_mask(const std::filesystem::path& path, const std::filesystem::path& mask_path,
                             std::optional<double> nanoseconds_per_voxel = {}) const;
  /// The names that a segmentation gives to its own labels.
  LabelNames segment_names(const std::filesystem::path& path) const;
  /// Where voxel 0,0,0 of an image from `read` lies in its file.
  Index3 first_voxel() const;
  /// Throws a usage error if an option for reading was given to a job that reads no image. `job` names it.
  void refuse_image_options(std::string_view job) const;

  Overwrite overwrite() const { return force ? Overwrite::allow : Overwrite::refuse; }
  /// For a file that the user named.
  OutputFolder output_file(const std::filesystem::path& path) const {
    return {path.parent_path(), {path.filename()}, overwrite(), {inputs}};
  }
  /// For a folder in which the job chooses the `names`. It touches no files there but the `earlier` run's.
  OutputFolder output_folder(const std::filesystem::path& path, const std::vector<std::string>& names,
                             const FileNames& earlier) const {
    return {path, names, overwrite(), {inputs, earlier}};
  }
};

/// The labels that have one of the `wanted` names, in any letter case. A name that none has is a usage error.
std::vector<Index> labels_named(const std::vector<std::string>& wanted, const LabelNames& names);

/// The exception that is being handled, as the user is told of it.
Error current_error();

// Points as a user gives them, with two numbers or three.

using PointLists = std::vector<std::vector<double>>;

/// Throws a usage error, which names the option, if one has too few numbers for the graph.
std::vector<Vec3> points_in(const Graph& graph, const Message& option, const PointLists& lists);

struct GivenSeeds {
  PointLists points;
  std::vector<std::vector<Index>> voxels;  ///< In the file, x first.

  std::size_t count() const { return points.size() + voxels.size(); }
  /// The seeds in the patient frame, for an image from `Session::read`.
  std::vector<Vec3> resolve(const Session& session, const Geometry& geometry) const;
};

}  // namespace tubula
