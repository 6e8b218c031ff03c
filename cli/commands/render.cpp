#include <sstream>

#include "cli/command.hpp"
#include "cli/options/picture_options.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

const std::vector<std::pair<std::string, RenderMode>> kModes{
    {"mip", RenderMode::mip},       {"volume", RenderMode::volume}, {"surface", RenderMode::surface},
    {"slices", RenderMode::slices}, {"walls", RenderMode::walls},   {"inside", RenderMode::inside}};

class RenderCommand : public Command {
 public:
  std::string name() const override { return "render"; }
  std::string summary() const override { return "Draw a projection, a shaded view or slices"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "A scan or a mask: an image file, or a folder of DICOM slices"}, input_);
    arguments.output({"OUT", "", "The picture: PNG, JPEG or TIFF"}, output_);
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
    take_options();
    refuse_idle_options(options_, !mask_.empty(), field_of_view_.has_value());
    if (!is_picture(output_extension_of(output_).format))
      throw usage_error("{} is not a picture; end its name with .png, .jpg or .tif", output_.string());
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
    const bool analyses = graph_.empty() && needs_vessels(options_, geometry);
    const Context context = session.computing.open(voxels, cost::kRender + (analyses ? cost::kAnalyze : 0));
    if (analyses) announce_analysis(session);
    const Rendering rendering = render_scan(context, images, options_, !graph_.empty());
    output.stage(rendering.picture);
    output.commit();
    return report_of(rendering, context, geometry.units);
  }

 private:
  void take_options() {
    options_.field_of_view = field_of_view_.value_or(options_.field_of_view);
    turn_.resize(2);
    options_.azimuth = turn_[0];
    options_.elevation = turn_[1];
    size_.resize(2);
    options_.width = size_[0];
    options_.height = size_[1];
    options_.scale_bar = !bare_;
    // Until the image says where they lie.
    if (!at_.empty()) options_.at = Vec3{};
    if (!toward_.empty()) options_.toward = Vec3{};
  }

  void complete_options(const Geometry& geometry) {
    if (!graph_.empty()) options_.graph = read_graph_of(geometry, graph_);
    if (!mask_.empty()) check_belongs(options_.mask, geometry, mask_.string());
    options_.at = point_in(geometry, at_, "--at");
    options_.toward = point_in(geometry, toward_, "--toward");
    // A picture file says nothing of where the patient is, nor does a slice that was moved to its graph.
    const auto extension = extension_of(input_);
    options_.orientation_letters = !bare_ && geometry.units == Units::mm &&
                                   !(extension && is_picture(extension->format)) &&
                                   (geometry.dimension() == 3 || graph_.empty());
  }

  Report report_of(const Rendering& rendering, const Context& context, Units units) const {
    std::vector<Report> cameras;
    for (const Pose& camera : rendering.cameras) {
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
        .text("mode", tubula::name(options_.mode))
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
