#include "tubula/pipeline/jobs/session.hpp"

#include <cmath>
#include <future>
#include <new>

#include "tubula/core/message.hpp"
#include "tubula/filters/resample/box.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

Image read_as_stored(const Session& session, const std::filesystem::path& path,
                     std::vector<std::string>& notices, const std::function<void(Index)>& expect = {}) {
  const auto tell = [&](const std::string& notice) {
    session.note("notice: " + notice);
    notices.push_back(without_path(notice, path));
  };
  return read_image(path, {session.computing.threads, session.series, session.frame, tell, expect});
}

Image with_given_spacing(const std::vector<double>& spacing, const Image& image,
                         const std::filesystem::path& path) {
  if (spacing.empty()) return image;
  Geometry geometry = image.geometry();
  if (spacing.size() == 2 && geometry.dimension() == 3)
    throw usage_error("<spacing> has 2 numbers but {} is 3D; give 1 or 3", path.string());
  for (int axis = 0; axis < geometry.dimension(); ++axis)
    geometry.spacing[axis] = spacing[spacing.size() == 1 ? 0 : axis];
  // The origin of a picture that was cropped is in pixels too.
  if (geometry.units == Units::pixels) geometry.origin = geometry.origin * geometry.spacing;
  geometry.units = Units::mm;
  return image.with_geometry(geometry);
}

Image within_roi(const std::vector<Index>& roi, const Image& image, const std::filesystem::path& path) {
  if (roi.empty()) return image;
  if (roi.size() == 6) return crop(image, {roi[0], roi[1], roi[2]}, {roi[3], roi[4], roi[5]});
  if (image.geometry().dimension() == 3)
    throw usage_error("<roi> spans 2 axes but {} is 3D; give all 3", path.string());
  return crop(image, {roi[0], roi[1], 0}, {roi[2], roi[3], 1});
}

Vec3 seed_place(const std::vector<double>& point, const Geometry& geometry) {
  if (point.size() == 3) return {point[0], point[1], point[2]};
  const bool is_axial = std::hypot(geometry.direction[0].z, geometry.direction[1].z) < 1e-4;
  if (geometry.dimension() == 2 && is_axial) return {point[0], point[1], geometry.origin.z};
  throw usage_error("<seeds> has 2 numbers but the image does not lie in one axial plane; give X,Y,Z");
}

Vec3 seed_place(const std::vector<Index>& indices, const Geometry& geometry, const Index3& first) {
  if (indices.size() == 2 && geometry.dimension() == 3)
    throw usage_error("<seed_voxels> has 2 numbers but the image is 3D; give 3");
  const Index3 voxel{indices[0], indices[1], indices.size() == 3 ? indices[2] : first.z};
  for (int axis = 0; axis < 3; ++axis) {
    const Index last = first[axis] + geometry.size[axis] - 1;
    if (voxel[axis] >= first[axis] && voxel[axis] <= last) continue;
    throw input_error("the seed at voxel {},{},{} is outside the image; give {} from {} to {}", voxel.x,
                      voxel.y, voxel.z, "IJK"[axis], first[axis], last);
  }
  return geometry.index_to_world((voxel - first).as<double>());
}

}  // namespace

Image Session::read(const std::filesystem::path& path) const {
  return read_with_mask(path, {}).image;
}

MaskedImage Session::read_with_mask(const std::filesystem::path& path, const std::filesystem::path& mask_path,
                                    std::optional<double> nanoseconds_per_voxel) const {
  std::vector<std::string> notices;
  std::vector<std::string> mask_notices;
  // A gzip stream keeps only one core busy.
  std::future<Image> coming_mask = std::async(
      mask_path.empty() ? std::launch::deferred : std::launch::async,
      [&] { return mask_path.empty() ? Image() : read_as_stored(*this, mask_path, mask_notices); });
  // The driver keeps what a first context has set up. A failure comes again when the device is opened.
  std::future<void> starting;
  const Image stored = read_as_stored(*this, path, notices, [&](Index voxels) {
    if (!starting.valid() && nanoseconds_per_voxel && computing.tries_gpu(voxels, *nanoseconds_per_voxel))
      starting =
          std::async(std::launch::async, [] { const Context first({.device = Device::cuda, .threads = 1}); });
  });
  const Image stored_mask = coming_mask.get();
  for (std::string& notice : notices) notice.insert(0, "the input: ");
  for (const std::string& notice : mask_notices) notices.push_back("the mask: " + notice);
  const Image spaced = with_given_spacing(spacing, stored, path);
  const Image image = within_roi(roi, spaced, path);
  const auto place = [this, mask_path, as_stored = stored.geometry(), as_spaced = spaced.geometry(),
                      as_used = image.geometry()](const Image& mask) {
    // The mask of an earlier run with these options.
    if (same_grid(mask.geometry(), as_used)) return RegriddedMask{mask.with_geometry(as_used)};
    RegriddedMask placed = mask_on_grid(Context({.threads = computing.cores()}), mask,
                                        same_grid(mask.geometry(), as_spaced) ? as_spaced : as_stored,
                                        "the mask " + mask_path.filename().string());
    placed.mask = within_roi(roi, placed.mask.with_geometry(as_spaced), mask_path);
    return placed;
  };
  return {image, path, stored_mask, mask_path, place, notices};
}

LabelNames Session::segment_names(const std::filesystem::path& path) const {
  return read_segment_names(path, {.series = series, .frame = frame});
}

Index3 Session::first_voxel() const {
  return roi.empty() ? Index3{} : Index3{roi[0], roi[1], roi.size() == 6 ? roi[2] : 0};
}

void Session::refuse_image_options(std::string_view job) const {
  for (const auto& [option, given] :
       {std::pair(worded("<roi>"), !roi.empty()), std::pair(worded("<spacing>"), !spacing.empty()),
        std::pair(worded("<series>"), !series.empty()), std::pair(worded("<frame>"), frame.has_value())}) {
    if (given) throw usage_error("{} does not apply to {}; leave it out", option, job);
  }
}

std::vector<Index> labels_named(const std::vector<std::string>& wanted, const LabelNames& names) {
  std::vector<Index> labels;
  for (const std::string& word : wanted) {
    const std::size_t before = labels.size();
    std::string choices;
    for (const auto& [label, text] : names) {
      if (lower_case(text) == lower_case(trimmed(word))) labels.push_back(label);
      choices += fmt::format("{}{} ({})", choices.empty() ? ": " : ", ", label, on_one_line(text));
    }
    if (labels.size() > before) continue;
    throw usage_error("<label> cannot be \"{}\"; give whole numbers, or names that the mask has{:.400}", word,
                      choices);
  }
  return labels;
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::resource, worded("out of memory; free some, or crop the image with <roi>")};
  } catch (const std::exception& error) {
    return {ErrorKind::internal, error.what()};
  }
}

std::vector<Vec3> points_in(const Graph& graph, const Message& option, const PointLists& lists) {
  std::vector<Vec3> points;
  for (const std::vector<double>& list : lists) {
    if (list.size() == 2 && graph.dimension == 3 && !graph.nodes.empty())
      throw usage_error("{} has 2 numbers but the graph is 3D; give X,Y,Z", option);
    points.push_back({list[0], list[1], list.size() == 3 ? list[2] : 0});
  }
  return points;
}

std::vector<Vec3> GivenSeeds::resolve(const Session& session, const Geometry& geometry) const {
  std::vector<Vec3> seeds;
  seeds.reserve(count());
  for (const auto& point : points) seeds.push_back(seed_place(point, geometry));
  for (const auto& voxel : voxels) seeds.push_back(seed_place(voxel, geometry, session.first_voxel()));
  return seeds;
}

}  // namespace tubula
