// A .seg.nrrd of 3D Slicer keeps segments that overlap in separate layers, which may use the same values.

#include <fmt/format.h>

#include <set>

#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/parsing.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/label_names.hpp"
#include "tubula/io/labels/segment_overlay.hpp"

namespace tubula {
namespace {

struct SlicerSegment {
  std::string name;
  Index layer = 0;
  Index value = 1;
  Index label = 0;  ///< Once the layers are merged.
};

bool has_one_layer(const std::vector<SlicerSegment>& segments) {
  return std::ranges::count(segments, 0, &SlicerSegment::layer) == std::ssize(segments);
}

std::vector<SlicerSegment> segments_in(const TextHeader& header) {
  std::vector<SlicerSegment> segments;
  std::set<Index> values;
  for (Index place = 0;; ++place) {
    const auto field = [&](std::string_view key) { return header[fmt::format("Segment{}_{}", place, key)]; };
    if ((field("ID") + field("Name") + field("LabelValue")).empty()) break;
    // Before version 4.11, each segment had a layer of its own and the value 1.
    const Index value = as_whole_number(field("LabelValue")).value_or(1);
    segments.push_back({field("Name"), as_whole_number(field("Layer")).value_or(place), value, value});
    if (value > 0 && value <= SegmentOverlay::kHighestLabel) values.insert(value);
  }
  if (has_one_layer(segments) || values.size() == segments.size()) return segments;
  for (SlicerSegment& segment : segments) segment.label = &segment - segments.data() + 1;
  return segments;
}

}  // namespace

Image merge_slicer_layers(const TextHeader& header, const Image& layers, const ReadOptions& options) {
  std::map<std::pair<Index, double>, Index> labels;
  for (const SlicerSegment& segment : segments_in(header))
    labels[{segment.layer, static_cast<double>(segment.value)}] = segment.label;
  if (labels.empty()) return {};
  const int count = layers.channels();
  return SegmentOverlay::merge(header.path, layers.geometry(), options, [&](SegmentOverlay& overlay) {
    visit_pixel_type(layers.type(), [&]<class T>(T) {
      const T* values = layers.data<T>();
      for (Index i = 0, end = layers.geometry().voxel_count() * count; i < end; ++i) {
        if (!(values[i] > 0)) continue;
        const auto found = labels.find({i % count, static_cast<double>(values[i])});
        if (found != labels.end()) overlay.mark(i / count, found->second);
      }
    });
  });
}

LabelNames read_segment_names(const std::filesystem::path& path, const ReadOptions& options) {
  LabelNames names;
  const ImageFormat format = input_format_of(path);
  if (format == ImageFormat::dicom) {
    const std::vector<std::string> segments =
        choose_files(path, {.series = options.series}).front().segment_names;
    for (Index label = 1; label < std::ssize(segments); ++label) names[label] = segments[label];
  }
  if (format == ImageFormat::nrrd) {
    const std::vector<SlicerSegment> segments = segments_in(TextHeader(path));
    // A file of one layer is read whole, whichever is asked for.
    const bool is_merged = !options.frame || has_one_layer(segments);
    for (const SlicerSegment& segment : segments) {
      if (is_merged || segment.layer == options.frame)
        names[is_merged ? segment.label : segment.value] = segment.name;
    }
  }
  std::erase_if(names, [](const auto& entry) { return entry.second.empty(); });
  for (auto& [label, text] : names) text = valid_utf8(text);
  return names;
}

}  // namespace tubula
