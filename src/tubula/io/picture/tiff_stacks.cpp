#include "tubula/io/picture/tiff_stacks.hpp"

#include <pugixml.hpp>
#include <set>
#include <span>

#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/parsing.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

/// One image of a file: pages along named axes, the fastest first.
struct PageSeries {
  std::string axes;
  std::vector<Index> lengths;
  Index first = 0;
  pugi::xml_node ome;
  char slice_axis = 'Z';

  /// Saturates, since a description may say anything.
  Index pages_before(std::size_t axis) const {
    double count = 1;
    for (std::size_t i = 0; i < std::min(axis, lengths.size()); ++i)
      count *= static_cast<double>(std::max<Index>(lengths[i], 1));
    return static_cast<Index>(std::min(count, 0x1p30));
  }
  Index pages() const { return pages_before(axes.size()); }
  Index stride(char axis) const { return pages_before(axes.find(axis)); }
  Index length(char axis) const {
    return axes.find(axis) < axes.size() ? pages_before(axes.find(axis) + 1) / stride(axis) : 1;
  }
  Index slices() const { return length(slice_axis); }
  Index volumes() const { return pages() / slices(); }
};

std::string imagej_field(const std::string& description, const std::string& key) {
  const std::size_t at =
      description.starts_with("ImageJ=") ? description.find('\n' + key + '=') : std::string::npos;
  if (at == std::string::npos) return "";
  const std::size_t start = at + key.size() + 2;
  return trimmed(description.substr(start, description.find('\n', start) - start));
}

PageSeries imagej_series(const fs::path& path, const std::string& description, Index pages) {
  const auto count = [&](const char* key) {
    return as_whole_number(imagej_field(description, key)).value_or(1);
  };
  // Beyond 4 GB, ImageJ lists only the first page.
  if (count("images") > pages)
    fail_to_read(path, "it is an ImageJ stack that does not list its pages; save it as NRRD or BigTIFF");
  const PageSeries series{"CZT", {count("channels"), count("slices"), count("frames")}};
  // ImageJ too takes pages that do not add up for plain slices.
  return series.pages() == pages ? series : PageSeries{"Z", {pages}};
}

/// Empty unless the pages are arrays of several pages each. An array for each page is a plain stack.
std::vector<PageSeries> array_series(const fs::path& path, const std::vector<TiffPage>& pages) try {
  std::vector<PageSeries> arrays;
  for (Index first = 0; first < std::ssize(pages); first += arrays.back().pages()) {
    if (!is_array(pages[first].description)) return {};
    const auto note = nlohmann::json::parse(pages[first].description);
    if (note.value("truncated", false))
      fail_to_read(path, "it is a stack that does not list its pages; save it without truncate=True");
    const std::vector<Index> shape = note.at("shape");
    const std::string names = note.value("axes", "") + std::string(shape.size(), 'Q');
    PageSeries& series = arrays.emplace_back(PageSeries{.first = first});
    // The last axes lie within a page.
    double values = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      values *= static_cast<double>(shape[axis]);
      if (values <= pages[first].values || (shape[axis] == 1 && names[axis] != 'Z')) continue;
      series.axes += names[axis];
      series.lengths.push_back(shape[axis]);
    }
    if (names.find('Z') == std::string::npos && series.axes.find_first_not_of("CT") != std::string::npos)
      series.axes[series.axes.find_first_not_of("CT")] = 'Z';
    if (first + series.pages() > std::ssize(pages)) return {};
  }
  return arrays.size() == pages.size() ? std::vector<PageSeries>() : arrays;
} catch (const nlohmann::json::exception&) {
  return {};
}

pugi::xpath_node_set ome_elements(const pugi::xml_node& parent, std::string_view name) {
  return parent.select_nodes(fmt::format(".//*[local-name()='{}']", name).c_str());
}

/// A file of a set may leave the XML to another. Returns that one, if so.
fs::path load_ome(const fs::path& path, const std::string& description, pugi::xml_document& xml,
                  std::string& own_id) {
  if (description.find("OME") == std::string::npos) return {};
  xml.load_string(description.c_str());
  own_id = xml.document_element().attribute("UUID").value();
  const pugi::xml_node link = ome_elements(xml, "BinaryOnly").first().node();
  if (!link) return {};
  fs::path other = path.parent_path() / link.attribute("MetadataFile").value();
  check_data_file_exists(path, other);
  xml.load_string(
      (has_ending(other, ".ome") ? read_text(other) : list_pages(other).front().description).c_str());
  return other;
}

/// Its identifier tells the file's own planes, even after it was renamed.
fs::path file_of_planes(const fs::path& path, const pugi::xml_node& planes, const std::string& own_id) {
  const pugi::xml_node link = ome_elements(planes, "UUID").first().node();
  return !link || link.child_value() == own_id ? path
                                               : path.parent_path() / link.attribute("FileName").value();
}

std::vector<PageSeries> ome_series(const pugi::xml_document& xml) {
  std::vector<PageSeries> images;
  for (const pugi::xpath_node& found : ome_elements(xml, "Pixels")) {
    PageSeries series{.first = images.empty() ? 0 : images.back().first + images.back().pages(),
                      .ome = found.node()};
    // SizeC counts the colours of a page too.
    const int samples =
        ome_elements(series.ome, "Channel").first().node().attribute("SamplesPerPixel").as_int(1);
    for (const char axis : trimmed(series.ome.attribute("DimensionOrder").as_string("ZCT"), "XY")) {
      series.axes += axis;
      series.lengths.push_back(series.ome.attribute(fmt::format("Size{}", axis).c_str()).as_int(1) /
                               (axis == 'C' ? std::max(samples, 1) : 1));
    }
    images.push_back(series);
  }
  return images;
}

/// Each TiffData element gives the file and first page of a run of planes.
std::map<Index, std::pair<pugi::xml_node, Index>> ome_runs(const PageSeries& series) {
  std::map<Index, std::pair<pugi::xml_node, Index>> runs;
  for (const pugi::xpath_node& found : ome_elements(series.ome, "TiffData")) {
    const pugi::xml_node run = found.node();
    Index plane = 0;
    for (const char axis : {'Z', 'C', 'T'})
      plane += run.attribute(fmt::format("First{}", axis).c_str()).as_int() * series.stride(axis);
    const Index count = run.attribute("PlaneCount").as_int(run.attribute("IFD").empty() ? INT_MAX : 1);
    if (count > 0) runs[plane] = {run, count};
  }
  return runs;
}

Geometry stated_geometry(const fs::path& path, const TiffPage& page, const PageSeries& series,
                         const ReadOptions& options) {
  const int axes = series.slices() > 1 ? 3 : 2;
  const auto imagej = [&](const std::string& key) { return imagej_field(page.description, key); };
  std::array units{imagej("unit"), imagej("yunit"), imagej("zunit")};
  // ImageJ leaves out a slice step of 1.
  Vec3 sizes{1 / page.resolution.x, 1 / page.resolution.y,
             std::abs(as_number(imagej("spacing")).value_or(1))};
  if (page.counts_centimetres && units[0] == "um") sizes = sizes * Vec3{1e4, 1e4, 1};
  Vec3 zero;
  for (int axis = 0; axis < axes; ++axis) {
    zero[axis] = as_number(imagej(std::string{"xyz"[axis]} + "origin")).value_or(0);
    if (!series.ome) continue;
    const std::string key = std::string("PhysicalSize") + "XYZ"[axis];
    sizes[axis] = series.ome.attribute(key.c_str()).as_double();
    units.at(axis) = series.ome.attribute((key + "Unit").c_str()).as_string("um");
  }
  const std::optional<Vec3> scale = millimetres_along(units, axes);
  if (units[0].empty() || sizes.x == 0 || (scale && scale->x == 0)) return {.units = Units::pixels};
  Vec3 spacing = sizes * scale.value_or(Vec3{});
  if (axes == 2) spacing.z = 1;
  if (!(std::min({spacing.x, spacing.y, spacing.z}) > 0) || !std::isfinite(norm(spacing))) {
    notify(options, path,
           worded("its voxel size is incomplete or in an unknown unit, so it is measured in pixels; "
                  "<spacing> gives it one, in mm"));
    return {.units = Units::pixels};
  }
  if (scale == Vec3{25.4, 25.4, 1})
    notify(options, path,
           worded("its pixel size is in inches, which may be meant for printing; <spacing> replaces it"));
  return {.spacing = spacing, .origin = Vec3{} - zero * spacing};
}

}  // namespace

TiffStack choose_stack(const fs::path& path, const ReadOptions& options) {
  std::map<fs::path, std::vector<TiffPage>> files{{path, list_pages(path)}};
  std::vector<TiffPage>& pages = files[path];
  pugi::xml_document xml;
  std::string own_id;
  load_ome(path, pages.front().description, xml, own_id);
  std::vector<PageSeries> all = ome_series(xml);
  if (all.empty()) {
    if (std::erase_if(pages, std::mem_fn(&TiffPage::is_thumbnail)); pages.empty())
      fail_as_damaged(path, "it holds only a thumbnail");
    all = array_series(path, pages);
  }
  if (all.empty()) all = {imagej_series(path, pages.front().description, std::ssize(pages))};
  // tifffile calls the first of three axes channels unless it is told otherwise. ImageJ shows seven at most.
  if (!options.frame && all.size() == 1 && all[0].length('C') == all[0].pages() && all[0].pages() > 7) {
    notify(options, path, worded("its {} channels are taken for slices; <frame> picks one", all[0].pages()));
    all[0].slice_axis = 'C';
  }

  const Index samples = pages.front().volumes;
  Index count = 0;
  for (const PageSeries& series : all) count += series.volumes();
  const Index frame = choose_frame(path, count * samples, options);
  Index volume = frame / samples;
  auto series = all.begin();
  for (; volume >= series->volumes(); ++series) volume -= series->volumes();

  TiffStack stack{
      {}, frame % samples, stated_geometry(path, pages.front(), *series, options), pages.front().description};
  stack.shows_lookup_table = as_number(imagej_field(stack.description, "images")) > 1;
  const auto runs = ome_runs(*series);
  const Index stride = series->stride(series->slice_axis);
  for (Index z = 0; z < series->slices(); ++z) {
    const Index plane = volume % stride + stride * (z + series->slices() * (volume / stride));
    fs::path file = path;
    Index page = runs.empty() ? series->first + plane : -1;
    if (auto run = runs.upper_bound(plane);
        run != runs.begin() && plane - (--run)->first < run->second.second) {
      file = file_of_planes(path, run->second.first, own_id);
      page = run->second.first.attribute("IFD").as_int() + plane - run->first;
    }
    check_data_file_exists(path, file);
    if (!files.contains(file)) files[file] = list_pages(file);
    if (page < 0 || page >= std::ssize(files[file]))
      fail_as_damaged(file, "it lacks a page that its description lists");
    stack.slices.emplace_back(file, files[file][page].place);
  }
  return stack;
}

std::vector<fs::path> ome_files_of(const fs::path& path) {
  pugi::xml_document xml;
  std::string own_id;
  std::set<fs::path> files{load_ome(path, list_pages(path).front().description, xml, own_id)};
  for (const pugi::xpath_node& run : ome_elements(xml, "TiffData"))
    files.insert(file_of_planes(path, run.node(), own_id));
  files.erase(path);
  files.erase("");
  return {files.begin(), files.end()};
}

Image calibrated(const fs::path& path, const Image& stored, const std::string& description,
                 const ReadOptions& options) {
  const auto number = [&](const std::string& key) { return as_number(imagej_field(description, key)); };
  if (!number("cf") || stored.channels() > 1 || size_in_bytes(stored.type()) > 2) return stored;
  const double kind = number("cf").value_or(0);
  std::array<double, 5> c{};
  for (std::size_t i = 0; i < c.size(); ++i) c.at(i) = number(fmt::format("c{}", i)).value_or(0);
  if (kind > 7 || !number("c1")) {
    notify(options, path,
           fmt::format("ImageJ's calibration function {} is not supported, so the stored values are read",
                       kind));
    return stored;
  }
  // ImageJ holds signed values as unsigned ones, and calibrates those.
  const double shift = stored.type() == PixelType::int16 ? 32768 : 0;
  const bool clips = imagej_field(description, "zeroclip") == "true";
  if (Image whole(stored.geometry(), PixelType::int16);
      kind == 0 && !clips && c[0] == std::floor(c[0]) && c[1] == std::floor(c[1]) &&
      rescale_into(stored, c[1], c[0] + shift * c[1], whole))
    return whole;
  Image values = rescaled(Context({.threads = options.threads}), stored, 1, shift);
  for (float& value : std::span(values.data<float>(), values.geometry().voxel_count())) {
    const double x = value;
    const double y = kind == 4   ? c[0] * std::exp(c[1] * x)
                     : kind == 5 ? c[0] * std::pow(x, c[1])
                     : kind == 6 ? c[0] * std::log(c[1] * x)
                     : kind == 7 ? c[3] + (c[0] - c[3]) / (1 + std::pow(x / c[2], c[1]))
                                 : c[0] + x * (c[1] + x * (c[2] + x * (c[3] + x * c[4])));
    value = static_cast<float>(clips ? std::max(y, 0.0) : y);
  }
  return values;
}

}  // namespace tubula
