#include "cli/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <future>

#include "tubula/compute/device_choice.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/core/error.hpp"
#include "tubula/filters/resample/crop.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula::cli {

void Session::declare(Arguments& arguments) {
  const std::size_t own = arguments.declarations().size();
  arguments.choice("--device", "Where to compute; auto takes the faster for the job", device_,
                   {{"auto", std::nullopt}, {"cpu", Device::cpu}, {"cuda", Device::cuda}});
  arguments.number({"--threads", "N", "CPU threads (default one per core)"}, threads_, {1, 4096});
  Declaration& threads = arguments.declarations().back();
  threads.store = [this, store = threads.store](const std::string& text) {
    store(text);
    limit_process_threads(cores());
  };
  arguments.byte_count({"--max-memory", "SIZE", "The most working memory to use, such as 2G"}, max_memory_);
  arguments.numbers({"--roi", "I0,J0,K0,I1,J1,K1", "Use only these voxels, end excluded; I0,J0,I1,J1 in 2D"},
                    roi_, kNotNegative, {4, 6});
  arguments.numbers({"--spacing", "X[,Y[,Z]]", "The voxel size in mm, in place of the file's"}, spacing_,
                    {1e-6, 1e6}, {1, 2, 3});
  arguments.add({{"--series", "ID", "The DICOM series to read, by number or UID; info lists them"},
                 [this](const std::string& text) { series_ = text; }});
  arguments.number({"--frame", "N", "The volume to read along a fourth axis, from 0"}, frame_, kNotNegative);
  arguments.flag("--force", "Overwrite existing output files, but never an input", force_);
  arguments.flag("--quiet", "Print no messages but errors", quiet_);
  arguments.flag("--json", "Print the result as one JSON object on standard output", json_);
  for (std::size_t i = own; i < arguments.declarations().size(); ++i)
    arguments.declarations()[i].shared = true;
}

Image Session::read(const std::filesystem::path& path) const {
  return cropped(with_given_spacing(read_as_stored(path), path), path);
}

MaskedImage Session::read_with_mask(const std::filesystem::path& path, const std::filesystem::path& mask_path,
                                    std::optional<double> nanoseconds_per_voxel) const {
  // The driver keeps what a first context has set up. A failure comes again in `open_device`, which reports
  // it.
  std::future<void> starting;
  const Image image = read_as_stored(path, [&](Index voxels) {
    if (!starting.valid() && nanoseconds_per_voxel && would_try_gpu(voxels, *nanoseconds_per_voxel))
      starting =
          std::async(std::launch::async, [] { const Context first({.device = Device::cuda, .threads = 1}); });
  });
  return adjusted(image, path, mask_path.empty() ? Image() : read_as_stored(mask_path), mask_path);
}

Image Session::read_as_stored(const std::filesystem::path& path,
                              const std::function<void(Index)>& expect) const {
  const auto tell = [&](const std::string& notice) { note("notice: " + notice); };
  return read_image(path, {threads_.value_or(0), series_, frame_, tell, expect});
}

MaskedImage Session::adjusted(const Image& stored, const std::filesystem::path& path,
                              const Image& stored_mask, const std::filesystem::path& mask_path) const {
  const Image spaced = with_given_spacing(stored, path);
  const Image image = cropped(spaced, path);
  const auto place = [this, mask_path, as_stored = stored.geometry(), as_spaced = spaced.geometry(),
                      as_used = image.geometry()](const Image& mask) {
    // The mask of an earlier run with these options.
    if (same_grid(mask.geometry(), as_used)) return RegriddedMask{mask.with_geometry(as_used)};
    RegriddedMask placed = mask_on_grid(Context({.threads = cores()}), mask,
                                        same_grid(mask.geometry(), as_spaced) ? as_spaced : as_stored,
                                        "the mask " + mask_path.filename().string());
    placed.mask = cropped(placed.mask.with_geometry(as_spaced), mask_path);
    return placed;
  };
  return {image, path, stored_mask, mask_path, place};
}

LabelNames Session::segment_names(const std::filesystem::path& path) const {
  return read_segment_names(path, {.series = series_, .frame = frame_});
}

Image Session::with_given_spacing(const Image& image, const std::filesystem::path& path) const {
  if (spacing_.empty()) return image;
  Geometry geometry = image.geometry();
  if (spacing_.size() == 2 && geometry.dimension() == 3) {
    throw Error(ErrorKind::usage,
                fmt::format("--spacing has 2 numbers but {} is 3D; give 1 or 3", path.string()));
  }
  for (int axis = 0; axis < geometry.dimension(); ++axis) {
    geometry.spacing[axis] = spacing_[spacing_.size() == 1 ? 0 : axis];
  }
  // The origin of a picture that was cropped is in pixels too.
  if (geometry.units == Units::pixels) geometry.origin = geometry.origin * geometry.spacing;
  geometry.units = Units::mm;
  return image.with_geometry(geometry);
}

Image Session::cropped(const Image& image, const std::filesystem::path& path) const {
  if (roi_.empty()) return image;
  if (roi_.size() == 6) return crop(image, {roi_[0], roi_[1], roi_[2]}, {roi_[3], roi_[4], roi_[5]});
  if (image.geometry().dimension() == 3) {
    throw Error(ErrorKind::usage,
                fmt::format("--roi has 4 numbers but {} is 3D; give I0,J0,K0,I1,J1,K1", path.string()));
  }
  return crop(image, {roi_[0], roi_[1], 0}, {roi_[2], roi_[3], 1});
}

Index3 Session::first_voxel() const {
  return roi_.empty() ? Index3{} : Index3{roi_[0], roi_[1], roi_.size() == 6 ? roi_[2] : 0};
}

std::string Session::image_options() const {
  return fmt::format("--roi={} --spacing={} --series={} --frame={}", fmt::join(roi_, ","),
                     fmt::join(spacing_, ","), series_, frame_.value_or(-1));
}

int Session::cores() const {
  return std::min(available_cores(), threads_.value_or(available_cores()));
}

std::size_t Session::images_to_read_ahead() const {
  // One core unpacks a scan several times slower than a GPU analyses it.
  return max_memory_ > 0 ? 1 : std::clamp(cores() / 2, 1, 4);
}

bool Session::would_try_gpu(Index voxels, double nanoseconds_per_voxel) const {
  return device_ ? *device_ == Device::cuda : gpu_is_faster(voxels, nanoseconds_per_voxel, cores());
}

void Session::refuse_image_options(std::string_view job) const {
  for (const auto& [option, given] :
       {std::pair("--roi", !roi_.empty()), std::pair("--spacing", !spacing_.empty()),
        std::pair("--series", names_series()), std::pair("--frame", frame_.has_value())}) {
    if (given)
      throw Error(ErrorKind::usage, fmt::format("{} does not apply to {}; leave it out", option, job));
  }
}

Context Session::open_device(Index voxels, double nanoseconds_per_voxel) const {
  const auto open = [&](Device device, std::string_view reason) {
    ContextOptions options{device, threads_.value_or(0), max_memory_};
    if (!quiet_) {
      options.progress = [this](std::string_view stage, double fraction) {
        const std::lock_guard lock(talking_);
        progress_.show(stage, fraction);
        return true;
      };
    }
    Context context(options);
    note(fmt::format("device: {} ({}){}", name(device), context.description(), reason));
    return context;
  };
  if (device_) return open(*device_, "");
  // Even asking for a GPU loads its driver, so a small job does not ask.
  if (!would_try_gpu(voxels, nanoseconds_per_voxel)) {
    return open(Device::cpu, "; this job would not repay starting a GPU");
  }
  if (!cuda_available()) return open(Device::cpu, "; no GPU is available");
  try {
    return open(Device::cuda, "");
  } catch (const Error& error) {
    return open(Device::cpu, fmt::format("; the GPU did not start: {}", error.what()));
  }
}

void Session::note(std::string_view message) const {
  if (!quiet_) print_line(message);
}

void Session::complain(std::string_view message) const {
  print_line(fmt::format("tubula: error: {}", message));
}

void Session::print_line(std::string_view line) const {
  const std::lock_guard lock(talking_);
  progress_.clear();
  std::fputs(fmt::format("{}\n", line).c_str(), stderr);
}

}  // namespace tubula::cli
