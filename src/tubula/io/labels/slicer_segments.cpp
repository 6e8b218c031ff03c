#include "tubula/io/labels/slicer_segments.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <vector>

#include "tubula/core/pixel_dispatch.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/labels/label_table.hpp"
#include "tubula/io/labels/segment_overlay.hpp"

namespace tubula {
namespace {

struct SlicerSegment {
  std::string name;
  Index layer = 0;
  Index value = 1;
  Index label = 0;  ///< Once the layers are merged.
};

/// From header lines such as "Segment3_Name:=aorta".
std::vector<SlicerSegment> segments_in(std::string_view file) {
  constexpr std::string_view kPrefix = "Segment";
  std::map<Index, SlicerSegment> by_place;
  while (!file.empty() && file.front() != '\n' && file.front() != '\r') {
    std::string_view line = file.substr(0, file.find('\n'));
    file.remove_prefix(std::min(line.size() + 1, file.size()));
    if (!line.starts_with(kPrefix)) continue;
    Index place = 0;
    const auto [stop, error] =
        std::from_chars(line.data() + kPrefix.size(), line.data() + line.size(), place);
    line.remove_prefix(stop - line.data());
    const std::size_t sign = line.find(":=");
    if (error != std::errc() || sign == std::string_view::npos) continue;
    // Before version 4.11, each segment had a layer of its own and the value 1.
    SlicerSegment& segment = by_place.try_emplace(place, SlicerSegment{.layer = place}).first->second;
    const std::string_view key = line.substr(0, sign);
    const std::string text = trimmed(line.substr(sign + 2));
    if (key == "_Name") segment.name = text;
    if (key == "_Layer") segment.layer = as_label(text).value_or(0);
    if (key == "_LabelValue") segment.value = as_label(text).value_or(1);
  }
  std::vector<SlicerSegment> segments;
  std::set<Index> values;
  for (const auto& [place, segment] : by_place) {
    segments.push_back(segment);
    if (segment.value > 0 && segment.value <= SegmentOverlay::kHighestLabel) values.insert(segment.value);
  }
  const bool has_one_layer =
      std::ranges::all_of(segments, [](const SlicerSegment& segment) { return segment.layer == 0; });
  Index number = 0;
  for (SlicerSegment& segment : segments)
    segment.label = has_one_layer || values.size() == segments.size() ? segment.value : ++number;
  return segments;
}

}  // namespace

bool has_slicer_segments(std::string_view file) {
  return !segments_in(file).empty();
}

LabelNames slicer_names(std::string_view file, std::optional<Index> layer) {
  const std::vector<SlicerSegment> segments = segments_in(file);
  // A file of one layer is read whole, whichever is asked for.
  if (std::ranges::all_of(segments, [](const SlicerSegment& segment) { return segment.layer == 0; }))
    layer = 0;
  LabelNames names;
  for (const SlicerSegment& segment : segments) {
    if (!layer || segment.layer == *layer) names[layer ? segment.value : segment.label] = segment.name;
  }
  return names;
}

Image merge_slicer_layers(const std::filesystem::path& path, std::string_view file, const Image& layers,
                          const ReadOptions& options) {
  std::map<std::pair<Index, double>, Index> labels;
  for (const SlicerSegment& segment : segments_in(file))
    labels[{segment.layer, static_cast<double>(segment.value)}] = segment.label;
  const int count = layers.channels();
  return SegmentOverlay::merge(path, layers.geometry(), options, [&](SegmentOverlay& overlay) {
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

}  // namespace tubula
