#include "tubula/io/picture/tiff_stacks.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

/// The number after `key` in `text`, or 1.
Index count_after(std::string_view text, std::string_view key) {
  Index count = 1;
  if (const std::size_t at = text.find(key); at != std::string_view::npos) {
    std::from_chars(text.data() + at + key.size(), text.data() + text.size(), count);
  }
  return count;
}

/// tifffile notes the shape of its array.
std::vector<Index> shape_of_array(std::string_view description) {
  std::vector<Index> lengths;
  for (std::string_view list = description.substr(0, description.find(']')); !list.empty();) {
    list.remove_prefix(std::min(list.find_first_of("[,"), list.size() - 1) + 1);
    lengths.push_back(std::max<Index>(1, count_after(list.substr(list.starts_with(' ') ? 1 : 0), "")));
  }
  return lengths;
}

/// If the array's axes are named, and one that runs over pages is Z.
std::optional<PageLayout> layout_by_names(std::string_view description, Index pages) {
  constexpr std::string_view kKey = R"("axes": ")";
  const std::size_t key = description.find(kKey);
  if (key == std::string_view::npos) return std::nullopt;
  const std::string_view names = description.substr(key + kKey.size());
  const std::size_t z = names.substr(0, names.find('"')).find('Z');
  const std::vector<Index> lengths = shape_of_array(description);
  if (z >= lengths.size() || lengths[z] == 1) return std::nullopt;
  Index stride = pages;
  for (std::size_t axis = 0; axis <= z; ++axis) {
    if (stride % lengths[axis] != 0) return std::nullopt;
    stride /= lengths[axis];
  }
  return PageLayout{lengths[z], stride};
}

/// Without names, the slices are the last axis that runs over pages.
Index slices_of_array(std::string_view description, Index pages, Index samples) {
  std::vector<Index> lengths = shape_of_array(description);
  std::erase(lengths, 1);
  const std::size_t in_page = samples > 1 ? 3 : 2;
  const Index slices = lengths.size() > in_page + 1 ? lengths[lengths.size() - in_page - 1] : pages;
  return pages % slices == 0 ? slices : pages;
}

}  // namespace

PageLayout page_layout(const std::filesystem::path& path, std::string_view description, Index pages,
                       Index samples) {
  if (is_array(description)) {
    if (description.find("\"truncated\": true") != std::string_view::npos)
      fail_to_read(path, "it is a stack that does not list its pages; save it without truncate=True");
    if (const auto layout = layout_by_names(description, pages)) return *layout;
    return {slices_of_array(description, pages, samples)};
  }
  const bool imagej = description.starts_with("ImageJ=");
  // Beyond 4 GB, ImageJ lists only the first page.
  if (imagej && count_after(description, "\nimages=") > pages) {
    fail_to_read(path, "it is an ImageJ stack that does not list its pages; save it as NRRD or BigTIFF");
  }
  const auto holds = [&](std::string_view text) { return description.find(text) != std::string_view::npos; };
  const Index slices = count_after(description, imagej ? "\nslices=" : " SizeZ=\"");
  if (!(imagej || holds("<OME")) || slices <= 1 || pages / slices <= 1) return {pages};
  const Index volumes = pages / slices;
  const Index times =
      std::clamp<Index>(count_after(description, imagej ? "\nframes=" : " SizeT=\""), 1, volumes);
  if (pages % (slices * times) != 0)
    fail_as_damaged(path, "its pages are not those that its description lists");
  const bool channels_first = imagej || holds("\"XYC") || holds("\"XYTC");
  const bool times_first = holds("\"XYT") || holds("\"XYCT");
  return {slices, (channels_first ? volumes / times : 1) * (times_first ? times : 1)};
}

bool is_array(std::string_view description) {
  return description.starts_with("{\"shape\":");
}

bool states_voxel_size(std::string_view description) {
  return description.find(description.starts_with("ImageJ=") ? "\nunit=" : " PhysicalSizeX=") !=
         std::string_view::npos;
}

}  // namespace tubula
