// Pictures, phantoms and scores.

#include "tubula/pipeline/pictures.hpp"
#include "python/src/binding.hpp"
#include "tubula/core/message.hpp"
#include "tubula/filters/resample/regrid.hpp"
#include "tubula/phantom/cylinders.hpp"
#include "tubula/phantom/tree.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/score/score.hpp"

namespace tubula::python {
namespace {

std::optional<Window> window_in(const Options& given) {
  const auto ends = given.get<std::optional<std::array<float, 2>>>("window");
  if (!ends) return std::nullopt;
  if ((*ends)[0] < (*ends)[1]) return Window{(*ends)[0], (*ends)[1]};
  throw usage_error("<window> needs the low value and then a higher one");
}

nb::dict report_of(const Rendering& rendering, RenderMode mode) {
  nb::list cameras;
  for (const Pose& camera : rendering.cameras) {
    cameras.append(fields("position", camera.position, "right", camera.right, "down", camera.down, "ahead",
                          camera.ahead));
  }
  nb::list windows;
  for (const Window& window : rendering.windows) windows.append(nb::make_tuple(window.low, window.high));
  return fields("mode", name(mode), "pixel_size", rendering.pixel_size, "windows", windows, "cameras",
                cameras);
}

nb::tuple run_render(Worker& worker, std::vector<Image> images, const nb::kwargs& keywords) {
  const Options given(keywords);
  RenderOptions options;
  given.choose("mode", options.mode, {"mip", "volume", "surface", "slices", "walls", "inside"})
      .read("azimuth", options.azimuth)
      .read("elevation", options.elevation)
      .read("width", options.width)
      .read("height", options.height)
      .read("zoom", options.zoom)
      .read("level", options.level)
      .read("at", options.at)
      .read("toward", options.toward)
      .read("fov", options.field_of_view)
      .read("mask", options.mask)
      .read("graph", options.graph)
      .read("scale_bar", options.scale_bar)
      .read("letters", options.orientation_letters);
  options.window = window_in(given);
  for (const auto& word : given.get<std::vector<std::string>>("view"))
    options.views.push_back(side_named(word));
  refuse_idle_options(options, !options.mask.empty(), !keywords["fov"].is_none());
  const bool has_graph = !keywords["graph"].is_none();
  const Rendering rendering = worker.run([&](const Context& context) {
    const auto prepare = [&](Image& image) {
      image = to_host(context, image);
      if (has_graph) image = placed_as_its_graph(image);
    };
    for (Image& image : images) prepare(image);
    const Geometry& geometry = images.at(0).geometry();
    if (has_graph) check_belongs(options.graph, geometry, "the graph");
    if (!options.mask.empty()) {
      prepare(options.mask);
      check_belongs(options.mask, geometry, "the mask");
    }
    return render_scan(context, images, options, has_graph);
  });
  return nb::make_tuple(rendering.picture, report_of(rendering, options.mode));
}

/// What `render` draws by default.
Image preview(const Image& host_image, int width) {
  RenderOptions options;
  options.width = width;
  options.orientation_letters = host_image.geometry().units == Units::mm;
  return render_scan(Context(), {host_image}, options, false).picture;
}

nb::tuple run_reformat(Worker& worker, const Image& image, const nb::kwargs& keywords) {
  const Options given(keywords);
  ReformatOptions options;
  RouteChoice choice;
  given.read("width", options.width).read("angle", options.angle).read("sections", options.sections);
  given.read("branch", choice.branch).read("start", choice.from).read("end", choice.to);
  options.window = window_in(given);
  const auto graph = given.get<std::optional<Graph>>("graph");
  const bool draws = given.get<bool>("picture");
  const auto [result, length] = worker.run([&](const Context& context) {
    const Image placed = placed_as_its_graph(to_host(context, image));
    if (graph) check_belongs(*graph, placed.geometry(), "the graph");
    return reformat_scan(context, placed, graph, choice, options, draws);
  });
  nb::list sections;
  for (const auto& [along, frame, area] : result.sections) {
    sections.append(fields("along", along, "position", frame.position, "across", frame.across, "ahead",
                           frame.ahead, "diameter", 2 * frame.radius, "area", area));
  }
  return nb::make_tuple(result.image, fields("length", length, "width", result.width, "sections", sections));
}

nb::tuple make_tree(Worker& worker, const nb::kwargs& given) {
  TreeOptions options;
  Options(given)
      .read("seed", options.seed)
      .read("size", options.size)
      .read("spacing", options.spacing)
      .read("cnr", options.contrast_to_noise)
      .read("ramp", options.ramp)
      .read("bone", options.bone)
      .read("lesions", options.lesions);
  const Phantom tree = worker.run([&](const Context& context) { return tree_phantom(context, options); });
  return nb::make_tuple(tree.image, tree.mask, tree.graph);
}

nb::dict compare_masks(Worker& worker, const Image& result, const Image& truth) {
  const MaskScore score = worker.run([&](const Context& context) {
    const auto set_in = [&](const Image& mask) {
      return interpret_mask(context, mask, MaskRole::region).set_voxels(context);
    };
    const RegriddedMask placed = mask_on_grid(context, set_in(result), truth.geometry(), "the result");
    if (placed.share_outside > 0)
      throw input_error("part of the result lies beyond the truth's grid; crop it, or pad the truth");
    return score_masks(context, placed.mask, set_in(truth));
  });
  return fields("dice", score.dice, "precision", score.precision, "recall", score.recall, "cl_dice",
                score.cl_dice);
}

nb::dict compare_graphs(const Graph& result, const Graph& truth) {
  const GraphScore score = [&] {
    const ReleasedGil released;
    return score_graphs(result, truth);
  }();
  return fields("units", name(truth.units), "overlap", score.overlap, "precision", score.precision, "recall",
                score.recall, "mean_distance", score.mean_distance, "median_distance", score.median_distance,
                "radius_error", score.radius_error, "result_length", score.result_length, "true_length",
                score.true_length, "length_ratio", score.length_ratio, "result_branches",
                score.result_branches, "true_branches", score.true_branches);
}

const Binder kPictureBinder([](nb::module_& core) {
  core.def("render", &run_render);
  core.def("preview", &preview, WithoutGil());
  core.def("reformat", &run_reformat);
  core.def("cylinders", &cylinders_phantom);
  core.def("tree", &make_tree);
  core.def("score_masks", &compare_masks);
  core.def("score_graphs", &compare_graphs);
});

}  // namespace
}  // namespace tubula::python
