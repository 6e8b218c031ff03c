#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/options/arguments.hpp"
#include "cli/progress_line.hpp"
#include "tubula/compute/context.hpp"
#include "tubula/filters/resample/regrid.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/label_names.hpp"

namespace tubula::cli {

/// An image, and the mask that goes with it.
struct MaskedImage {
  Image image;
  std::filesystem::path path;
  Image mask;  ///< As it is stored, since what it means shows best there. Empty if there is none.
  std::filesystem::path mask_path;
  /// Puts the mask, or anything on its grid, on that of the image.
  std::function<RegriddedMask(const Image&)> place;
};

/// The options that all commands share, and what they mean for reading, computing and talking.
class Session {
 public:
  void declare(Arguments& arguments);

  /// Reads an image, and applies --spacing and --roi to it.
  Image read(const std::filesystem::path& path) const;
  /// The same, and the mask that goes with it, if `mask_path` is not empty. The options count in the image's
  /// voxels. If `open_device` will want a GPU for that cost, it is started meanwhile.
  MaskedImage read_with_mask(const std::filesystem::path& path, const std::filesystem::path& mask_path,
                             std::optional<double> nanoseconds_per_voxel = {}) const;

  /// The two halves of those.
  Image read_as_stored(const std::filesystem::path& path,
                       const std::function<void(Index)>& expect = {}) const;
  MaskedImage adjusted(const Image& stored, const std::filesystem::path& path, const Image& stored_mask,
                       const std::filesystem::path& mask_path) const;

  /// The names that a segmentation gives to its own labels.
  LabelNames segment_names(const std::filesystem::path& path) const;

  bool names_series() const { return !series_.empty(); }

  /// Where voxel 0,0,0 of an image from `read` lies in its file.
  Index3 first_voxel() const;

  /// --roi, --spacing, --series and --frame as text, to tell whether two runs read an image alike.
  std::string image_options() const;

  /// How many images a run over many may hold beside the one in work.
  std::size_t images_to_read_ahead() const;

  /// Throws a usage error if one of those four was given to a job that reads no image. `job` names it.
  void refuse_image_options(std::string_view job) const;

  /// Opens the device that --device names, and says which it is. For `auto`, that is the one on which
  /// `voxels` would be done sooner, if each takes `nanoseconds_per_voxel` on one core. Its long stages show
  /// their progress, so it must not outlive the session.
  Context open_device(Index voxels, double nanoseconds_per_voxel) const;

  /// Whether `open_device` would ask for a GPU.
  bool would_try_gpu(Index voxels, double nanoseconds_per_voxel) const;

  /// A line on standard error, unless --quiet was given. Any thread may call this and `complain`.
  void note(std::string_view message) const;
  /// The same for an error that does not end the run, which --quiet does not hide.
  void complain(std::string_view message) const;

  void set_inputs(const Inputs& inputs) { inputs_ = inputs; }
  /// What the command line names to be read.
  const Inputs& inputs() const { return inputs_; }

  /// For a file that the user named.
  OutputFolder output_file(const std::filesystem::path& path) const {
    return {path.parent_path(), {path.filename()}, overwrite(), {inputs_}};
  }
  /// For a folder in which the command chooses the `names`. It touches no files there but the `earlier`
  /// run's.
  OutputFolder output_folder(const std::filesystem::path& path, const std::vector<std::string>& names,
                             const FileNames& earlier) const {
    return {path, names, overwrite(), {inputs_, earlier}};
  }

  Overwrite overwrite() const { return force_ ? Overwrite::allow : Overwrite::refuse; }
  bool json() const { return json_; }
  int cores() const;

 private:
  void print_line(std::string_view line) const;
  Image with_given_spacing(const Image& image, const std::filesystem::path& path) const;
  Image cropped(const Image& image, const std::filesystem::path& path) const;

  std::optional<Device> device_;  ///< Unset for `auto`.
  std::optional<int> threads_;
  std::size_t max_memory_ = 0;
  std::vector<Index> roi_;
  std::vector<double> spacing_;
  std::string series_;
  std::optional<Index> frame_;
  Inputs inputs_;
  bool force_ = false;
  bool quiet_ = false;
  bool json_ = false;
  mutable std::mutex talking_;
  mutable ProgressLine progress_;
};

}  // namespace tubula::cli
