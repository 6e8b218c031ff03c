#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "cli/command.hpp"
#include "cli/image_output.hpp"
#include "cli/picture_options.hpp"
#include "tubula/core/error.hpp"
#include "tubula/io/image_format.hpp"
#include "tubula/render/render.hpp"
#include "tubula/render/scene.hpp"

namespace tubula::cli {
namespace {

constexpr double kNanosecondsPerVoxel = 15;
// Floats, and two more volumes of them while a mask is smoothed.
constexpr std::size_t kBytesPerVoxel = 18;

const std::vector<std::pair<std::string, RenderMode>> kModes{
    {"mip", RenderMode::mip},       {"volume", RenderMode::volume}, {"surface", RenderMode::surface},
    {"slices", RenderMode::slices}, {"walls", RenderMode::walls},   {"inside", RenderMode::inside}};

Side side_named(const std::string& word) {
  constexpr std::pair<std::string_view, Side> kSides[] = {
      {"anterior", Side::anterior}, {"posterior", Side::posterior}, {"left", Side::left},
      {"right", Side::right},       {"superior", Side::superior},   {"inferior", Side::inferior},
      {"coronal", Side::anterior},  {"sagittal", Side::left},       {"axial", Side::inferior}};
  for (const auto& [name, side] : kSides) {
    if (word == name) return side;
  }
  throw Error(ErrorKind::usage,
              fmt::format("--view cannot be \"{}\"; give anterior, posterior, left, right, superior, "
                          "inferior, axial, coronal or sagittal",
                          word));
}

class RenderCommand : public Command {
 public:
  std::string name() const override { return "render"; }
  std::string summary() const override { return "Draw a projection, a shaded view or slices"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "A scan or a mask: an image file, or a folder of DICOM slices"}, input_);
    arguments.path({"OUT", "", "The picture: PNG, JPEG or TIFF"}, output_);
    Declaration& mode =
        arguments.choice("--mode", "What to draw; with --mask, slices", options_.mode, kModes);
    mode.store = [this, store = mode.store](const std::string& text) {
      store(text);
      has_mode_ = true;
    };
    arguments.add({{"--view", "A,B,..",
                    "anterior, posterior, left, right, superior or inferior; or axial, coronal or sagittal"},
                   [this](const std::string& text) {
                     std::istringstream words(text + ',');
                     for (std::string word; std::getline(words, word, ',');)
                       options_.views.push_back(side_named(word));
                   }});
    arguments.numbers({"--turn", "RIGHT[,UP]", "Degrees by which the viewer circles from there"}, turn_,
                      {-360, 360}, {1, 2});
    declare_window(arguments, options_.window);
    arguments.number({"--level", "V", "The grey value of a surface or wall (default from the image)"},
                     options_.level, {-1e30, 1e30});
    arguments.path({"--compare", "IMAGE", "A second image, shown to the right through the same camera"},
                   other_);
    arguments.path({"--mask", "MASK", "A mask to outline on slices"}, mask_);
    arguments.path({"--graph", "FILE", "A graph.json whose centerlines are drawn"}, graph_);
    declare_point(arguments,
                  {"--at", "X,Y[,Z]",
                   "The point that slices pass through, --zoom closes in on, or the camera inside is at"},
                  at_);
    declare_point(arguments,
                  {"--toward", "X,Y,Z", "What the camera inside looks at (default along the lumen)"},
                  toward_);
    arguments.number({"--fov", "DEGREES", "The field of view inside (default 100)"}, field_of_view_,
                     {1, 170});
    arguments.number({"--zoom", "F", "Magnification"}, options_.zoom, {0.1, 100});
    arguments.numbers({"--size", "W[,H]", "Pixels of a panel (default 1024, or 640 with several views)"},
                      size_, {16, 4096}, {1, 2});
    arguments.flag("--bare", "Leave out the letters and the scale bar", bare_);
  }

  Report run(const Session& session) override {
    if (!has_mode_ && !mask_.empty()) options_.mode = RenderMode::slices;
    refuse_idle_options();
    if (!is_picture(output_extension_of(output_).format))
      throw Error(ErrorKind::usage,
                  fmt::format("{} is not a picture; end its name with .png, .jpg or .tif", output_.string()));
    ImageOutput output(session, output_);
    const auto read = [&](const std::filesystem::path& path) {
      return graph_.empty() ? session.read(path) : placed_as_its_graph(session.read(path));
    };
    std::vector images{read(input_)};
    if (!other_.empty()) images.push_back(read(other_));
    if (!mask_.empty()) options_.mask = read(mask_);
    const Geometry geometry = images.front().geometry();
    complete_options(geometry);

    Index voxels = options_.mask.geometry().voxel_count();
    for (const Image& image : images) voxels += image.geometry().voxel_count();
    const bool analyses =
        graph_.empty() && geometry.dimension() == 3 &&
        (options_.mode == RenderMode::walls || (options_.mode == RenderMode::inside && !options_.at));
    const Context context =
        session.open_device(voxels, kNanosecondsPerVoxel + (analyses ? kAnalysisNanosecondsPerVoxel : 0));
    if (analyses) {
      const Analysis analysis = find_vessels(session, context, images.front());
      options_.graph = analysis.graph;
      if (options_.mode == RenderMode::walls && !options_.level && images.size() == 1)
        images = {analysis.mask};
    }
    const Rendering rendering = render(with_room_for(context, kBytesPerVoxel * voxels), images, options_);
    output.stage(rendering.picture);
    output.commit();
    return report_of(rendering, context, geometry.units);
  }

 private:
  const std::string& mode_name() const {
    return std::ranges::find(kModes, options_.mode, [](const auto& mode) { return mode.second; })->first;
  }

  void refuse_idle_options() const {
    using enum RenderMode;
    const auto only_in = [&](std::string_view option, bool given, std::initializer_list<RenderMode> modes) {
      if (!given || std::ranges::count(modes, options_.mode) > 0) return;
      throw Error(ErrorKind::usage,
                  fmt::format("{} does not apply to --mode {}; leave it out, or choose another mode", option,
                              mode_name()));
    };
    only_in("--window", options_.window.has_value(), {mip, volume, slices});
    only_in("--level", options_.level.has_value(), {surface, walls, inside});
    only_in("--mask", !mask_.empty(), {slices});
    only_in("--toward", !toward_.empty(), {inside});
    only_in("--fov", field_of_view_.has_value(), {inside});
    only_in("--view", !options_.views.empty(), {mip, volume, surface, slices, walls});
    only_in("--turn", !turn_.empty(), {mip, volume, surface, slices, walls});
    only_in("--zoom", options_.zoom != 1, {mip, volume, surface, slices, walls});
    only_in("--at without --zoom", !at_.empty() && options_.zoom == 1, {slices, inside});
    if (options_.views.size() > 6) throw Error(ErrorKind::usage, "--view has too many names; give up to six");
  }

  void complete_options(const Geometry& geometry) {
    if (!graph_.empty()) options_.graph = read_graph_of(geometry, graph_);
    if (!mask_.empty()) {
      const Geometry& grid = options_.mask.geometry();
      require_overlap(geometry, corners_of(grid, {{}, grid.size}), mask_);
    }
    options_.at = point_in(geometry, at_, "--at");
    options_.toward = point_in(geometry, toward_, "--toward");
    options_.field_of_view = field_of_view_.value_or(options_.field_of_view);
    turn_.resize(2);
    options_.azimuth = turn_[0];
    options_.elevation = turn_[1];
    size_.resize(2);
    options_.width = size_[0];
    options_.height = size_[1];
    options_.scale_bar = !bare_;
    // A picture file says nothing of where the patient is, nor does a slice that was moved to its graph.
    const auto extension = extension_of(input_);
    options_.orientation_letters = !bare_ && geometry.units == Units::mm &&
                                   !(extension && is_picture(extension->format)) &&
                                   (geometry.dimension() == 3 || graph_.empty());
  }

  Report report_of(const Rendering& rendering, const Context& context, Units units) const {
    std::vector<Report> cameras;
    for (const CameraPose& camera : rendering.cameras) {
      cameras.push_back(Report()
                            .numbers("position", as_list(camera.position))
                            .numbers("right", as_list(camera.right))
                            .numbers("down", as_list(camera.down))
                            .numbers("ahead", as_list(camera.ahead)));
    }
    std::vector<std::vector<double>> windows;
    for (const Window& window : rendering.windows) windows.push_back({window.low, window.high});
    const Index3& size = rendering.picture.geometry().size;
    return Report()
        .text("output", output_.string())
        .text("device", tubula::name(context.device()))
        .text("mode", mode_name())
        .counts("size", {size.x, size.y})
        .text("units", tubula::name(units))
        .number("pixel_size", rendering.pixel_size)
        .matrix("windows", windows)
        .sections("cameras", cameras);
  }

  std::filesystem::path input_;
  std::filesystem::path output_;
  std::filesystem::path other_;
  std::filesystem::path mask_;
  std::filesystem::path graph_;
  std::vector<double> turn_;
  std::vector<double> at_;
  std::vector<double> toward_;
  std::vector<Index> size_;
  std::optional<double> field_of_view_;
  bool has_mode_ = false;
  bool bare_ = false;
  RenderOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_render_command() {
  return std::make_unique<RenderCommand>();
}

}  // namespace tubula::cli
