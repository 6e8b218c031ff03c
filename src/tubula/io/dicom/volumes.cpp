// A series may hold several phases, echoes or passes. Their files and frames come in no reliable order.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/dicom/stack.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

/// The slices at each height.
std::vector<DicomSlices> places_of(const DicomSlices& slices) {
  constexpr double kSamePlace = 1e-3;  // In mm.
  std::vector<DicomSlices> places;
  for (const DicomSlice& slice : slices) {
    if (places.empty() || slice.height - places.back().back().height > kSamePlace) places.emplace_back();
    places.back().push_back(slice);
  }
  return places;
}

/// Volumes that have a slice at every place. Where no attribute differs, numbers count only if each volume
/// has a run of its own, as no jumbled series would. Else there are none.
std::vector<DicomSlices> by_rank(std::vector<DicomSlices> places, bool& is_by_number) {
  // The type, such as magnitude or phase, ranks with the echo. Times come later, since types share them.
  const auto attributes = [](const DicomSlice& slice) {
    auto leading = slice.frame().keys;
    std::fill(leading.begin() + VolumeKey::stack, leading.end(), 0);
    return std::tuple(leading, slice.frame().type(), slice.frame().keys);
  };
  const auto number = [](const DicomSlice& slice) {
    return std::pair(slice.file->instance_number, slice.number);
  };
  std::vector<DicomSlices> volumes(places.front().size());
  std::vector<bool> ties(volumes.size());
  for (DicomSlices& place : places) {
    std::ranges::sort(place, {},
                      [&](const DicomSlice& slice) { return std::pair(attributes(slice), number(slice)); });
    for (std::size_t i = 0; i < place.size(); ++i) {
      volumes[i].push_back(place[i]);
      if (i > 0 && attributes(place[i]) == attributes(place[i - 1])) ties[i] = is_by_number = true;
    }
  }
  for (std::size_t i = 1; i < volumes.size(); ++i) {
    if (ties[i] && number(std::ranges::max(volumes[i - 1], {}, number)) >=
                       number(std::ranges::min(volumes[i], {}, number)))
      return {};
  }
  return volumes;
}

/// Slices with one value of `key` are a pass. It joins the first volume whose stretch it does not repeat: so
/// slabs that follow each other stay one volume, as do acquisitions that fill each other's gaps.
std::vector<DicomSlices> by_pass(const std::vector<DicomSlices>& places, int key) {
  std::map<double, std::vector<std::pair<std::size_t, DicomSlice>>> passes;
  for (std::size_t place = 0; place < places.size(); ++place) {
    for (const DicomSlice& slice : places[place])
      passes[slice.frame().keys.at(key)].emplace_back(place, slice);
  }
  std::vector<DicomSlices> volumes;
  std::vector<std::size_t> next_free(places.size());
  for (const auto& [value, pass] : passes) {
    const auto& [first, slice] = pass.front();
    const std::size_t last = pass.back().first;
    // It claims the places between its own too, unless its slices are thin enough to leave room for them.
    bool claims_all = key < VolumeKey::stack || (slice.frame().thickness == 0 && key != VolumeKey::time);
    for (std::size_t i = first; i < last && !claims_all; ++i)
      claims_all = places[i + 1].front().height - places[i].front().height < 0.75 * slice.frame().thickness;
    // Slabs may overlap by their outermost slices.
    const std::size_t rim = std::min<std::size_t>(2, pass.size() / 4);
    std::size_t volume = 0;
    for (std::size_t i = rim; i < pass.size() - rim; ++i) volume = std::max(volume, next_free[pass[i].first]);
    volumes.resize(std::max(volumes.size(), volume + 1));
    if (claims_all) std::fill(&next_free[first], &next_free[last], volume + 1);
    for (const auto& [place, member] : pass) next_free[place] = volume + 1, volumes[volume].push_back(member);
  }
  for (DicomSlices& volume : volumes) std::ranges::stable_sort(volume, {}, &DicomSlice::height);
  // A volume that is pieced together would take the next one's slice for one that is missing. Times that
  // merely zigzag do not part a series.
  const auto [fewest, most] = std::ranges::minmax_element(volumes, {}, &DicomSlices::size);
  const bool shares_places = places_of(*fewest).size() + places_of(*most).size() > places.size();
  if (volumes.size() < passes.size() &&
      (key == VolumeKey::time || (shares_places && fewest->size() != most->size())))
    return {};
  return volumes;
}

void add_volumes(const std::filesystem::path& source, const DicomSlices& slices,
                 std::vector<DicomSlices>& volumes, bool& is_by_number) {
  const std::vector<DicomSlices> places = places_of(slices);
  const auto [fewest, most] = std::ranges::minmax_element(places, {}, &DicomSlices::size);
  std::vector<DicomSlices> parts;
  if (fewest->size() == most->size() && most->size() > 1) parts = by_rank(places, is_by_number);
  for (const int key : {VolumeKey::temporal_position, VolumeKey::cardiac_phase, VolumeKey::echo,
                        VolumeKey::stack, VolumeKey::acquisition, VolumeKey::time}) {
    if (parts.size() < 2) parts = by_pass(places, key);
  }
  if (parts.size() > 1) {
    for (const DicomSlices& part : parts) add_volumes(source, part, volumes, is_by_number);
  } else if (most->size() == 1) {
    volumes.push_back(slices);
  } else {
    fail_to_read(source, fmt::format("slices share a position ({} and {}), and no phase, echo or acquisition "
                                     "parts them into whole volumes; keep only the slices of one volume",
                                     (*most)[0].file_name(), (*most)[1].file_name()));
  }
}

/// Each acquisition or stack may have a field of view of its own.
std::vector<DicomSlices> by_field_of_view(const std::filesystem::path& source, DicomSlices slices) {
  const auto pass = [](const DicomSlice& slice) {
    return std::pair(slice.frame().keys[VolumeKey::stack], slice.frame().keys[VolumeKey::acquisition]);
  };
  std::ranges::stable_sort(slices, {}, pass);
  std::vector<DicomSlices> views;
  const DicomSlice* previous = nullptr;
  for (const DicomSlice& slice : slices) {
    if (!slice.frame().is_placed) {
      fail_to_read(source,
                   fmt::format("{} lacks a position, orientation or pixel spacing, so the slices cannot "
                               "be stacked; give one file, or the original series",
                               slice.file_name()));
    }
    const auto property = previous == nullptr ? "" : difference(views.back().front().frame(), slice.frame());
    if (!property.empty() && pass(*previous) == pass(slice)) {
      fail_to_read(source,
                   fmt::format("its slices differ in {} ({} and {}); keep only the slices of one volume",
                               property, previous->file_name(), slice.file_name()));
    }
    if (previous == nullptr || !property.empty()) views.emplace_back();
    views.back().push_back(slice);
    views.back().back().height = dot(slice.position(), views.back().front().frame().plane.direction[2]);
    previous = &slice;
  }
  for (DicomSlices& view : views) std::ranges::stable_sort(view, {}, &DicomSlice::height);
  return views;
}

}  // namespace

std::string_view difference(const DicomFrame& one, const DicomFrame& other) {
  const Geometry& a = one.plane;
  const Geometry& b = other.plane;
  if (a.size != b.size) return "size";
  for (int axis = 0; axis < 2; ++axis) {
    if (!(std::abs(a.spacing[axis] / b.spacing[axis] - 1) < 1e-3)) return "pixel spacing";
    if (!(distance(a.direction.at(axis), b.direction.at(axis)) < 1e-3)) return "orientation";
  }
  return "";
}

std::vector<DicomSlices> split_into_volumes(const std::filesystem::path& source, const DicomSlices& slices,
                                            const ReadOptions& options) {
  std::vector<DicomSlices> volumes;
  bool is_by_number = false;
  for (const DicomSlices& view : by_field_of_view(source, slices))
    add_volumes(source, view, volumes, is_by_number);
  if (is_by_number)
    notify(options, source, "no attribute tells its volumes apart, so each run of numbers is taken for one");
  return volumes;
}

}  // namespace tubula
