// The stages. Each takes a worker, its images and its options by name. One that makes an image returns it
// with the fields of the command's --json.

#include "python/src/binding.hpp"
#include "tubula/centerline/classic_ridges.hpp"
#include "tubula/centerline/thin.hpp"
#include "tubula/centerline/zhang_suen.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/pipeline/jobs/session.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/pipeline/ridges.hpp"
#include "tubula/pipeline/segmenters/learned.hpp"
#include "tubula/pipeline/trace.hpp"
#include "tubula/segment/contour.hpp"
#include "tubula/segment/grow.hpp"
#include "tubula/segment/learned/learned.hpp"

namespace tubula::python {

VesselnessOptions vesselness_options(const nb::kwargs& given) {
  VesselnessOptions options;
  Options(given)
      .read("sigmas", options.sigmas)
      .read("gamma", options.gamma)
      .read("dark", options.dark)
      .choose("method", options.method, {"frangi", "sato", "jerman"})
      .read("maps", options.keep_scale)
      .read("maps", options.keep_direction);
  return options;
}

VedOptions ved_options(const nb::kwargs& given) {
  VedOptions options;
  Options(given)
      .read("iterations", options.iterations)
      .read("time_step", options.time_step)
      .read("diffusion_time", options.diffusion_time)
      .read("refresh_every", options.refresh_every)
      .read("sigmas", options.sigmas)
      .read("dark", options.dark)
      .read("omega", options.omega)
      .read("epsilon", options.epsilon)
      .read("sensitivity", options.sensitivity)
      .read("alpha", options.alpha)
      .read("beta", options.beta)
      .read("gamma", options.gamma)
      .read("smoothness", options.smoothness);
  return options;
}

static Model model_in(const nb::kwargs& given) {
  const auto path = Options(given).get<std::filesystem::path>("model");
  return path.empty() ? Model() : read_model(path);
}

AnalyzeOptions analyze_options(const nb::kwargs& given) {
  AnalyzeOptions options;
  Options(given)
      .choose("preset", options.preset, {"auto", "angio", "retina", "liver", "airway", "microscopy", "lung"})
      .read("label", options.labelling.labels)
      .read("names", options.labelling.names)
      .read("root_names", options.labelling.root_names)
      .read("dark", options.dark)
      .read("denoise", options.denoise)
      .read("sigmas", options.sigmas)
      .read("low_contrast", options.low_contrast)
      .read("high_contrast", options.high_contrast)
      .read("floor", options.floor)
      .read("ceiling", options.ceiling);
  options.model = model_in(given);
  return options;
}

namespace {

GrowRule rule_in(const nb::kwargs& given) {
  GrowRule rule = GrowRule::adaptive;
  Options(given).choose("rule", rule, {"adaptive", "classic", "band"});
  return rule;
}

double cost_of(const std::string& stage, const nb::tuple& grid, const nb::kwargs& given) {
  // The length of a video is not known beforehand.
  constexpr Index kUsualFrames = 10'000;
  const Geometry geometry = geometry_of(grid);
  if (stage == "vesselness") return cost::of(vesselness_options(given));
  if (stage == "ved") return cost::of(ved_options(given), geometry);
  if (stage == "grow") return cost::of(GrowOptions{.rule = rule_in(given)});
  if (stage == "analyze")
    return cost::of(AnalyzeOptions{.denoise = Options(given).get<bool>("denoise"), .model = model_in(given)});
  if (stage == "navigate") return cost::of_navigating(geometry.voxel_count(), kUsualFrames);
  return std::map<std::string, double>{{"default analysis", cost::kAnalyze},
                                       {"graph", cost::kGraph},
                                       {"ridges", cost::kRidges},
                                       {"classic ridges", cost::kClassicRidges},
                                       {"contour", cost::kContour},
                                       {"thin", cost::kThin},
                                       {"zhang-suen", cost::kZhangSuen},
                                       {"render", cost::kRender},
                                       {"reformat", cost::kReformat},
                                       {"score", cost::kScore},
                                       {"track", cost::kTrackFrame * kUsualFrames}}
      .at(stage);
}

nb::tuple run_vesselness(Worker& worker, const Image& image, const nb::kwargs& given) {
  const VesselnessOptions options = vesselness_options(given);
  const auto result = worker.run([&](const Context& context) { return vesselness(context, image, options); });
  const nb::dict info = fields("sigmas", result.sigmas, "gamma", result.gamma);
  return nb::make_tuple(result.response, info, result.scale, result.direction);
}

/// A network's own output, without resampling, to compare with PyTorch's.
Image run_network(Worker& worker, const Image& image, const std::filesystem::path& path) {
  const Model model = read_model(path);
  return worker.run([&](const Context& context) {
    return find_lumen(context, model.network(), image, image.geometry()).logits;
  });
}

nb::tuple prepare_example(Worker& worker, const Image& image, const Image& mask,
                          std::optional<Index> unlabelled) {
  const TrainingExample example =
      worker.run([&](const Context& context) { return training_example(context, image, mask, unlabelled); });
  return nb::make_tuple(example.values, example.classes, example.labels, example.names, example.is_ct,
                        example.warnings);
}

nb::tuple run_ved(Worker& worker, const Image& image, const nb::kwargs& given) {
  const VedOptions options = ved_options(given);
  const Ved result = worker.run([&](const Context& context) { return ved(context, image, options); });
  const nb::dict info = fields("sigmas", result.sigmas, "gamma", result.gamma, "steps", result.steps,
                               "time_step", result.time_step, "refreshes", result.refreshes);
  return nb::make_tuple(result.image, info);
}

nb::tuple run_grow(Worker& worker, const Image& image, const nb::kwargs& given) {
  GrowOptions options{.rule = rule_in(given)};
  Options(given).read("seeds", options.seeds).read("k", options.k).read("band", options.band);
  const Growth result = worker.run([&](const Context& context) { return grow(context, image, options); });
  const nb::dict info = fields("rule", nb::object(given["rule"]), "k", result.k, "voxels", result.voxels,
                               "leaked", result.leaked, "warnings", result.warnings);
  return nb::make_tuple(result.mask, info);
}

nb::tuple run_contour(Worker& worker, const Image& image, const nb::kwargs& given) {
  ContourOptions options;
  std::vector<Vec3> seeds;
  Options(given)
      .read("seeds", seeds)
      .choose("method", options.method, {"chan-vese", "snake"})
      .read("level", options.level)
      .read("smoothness", options.smoothness);
  const auto result =
      worker.run([&](const Context& context) { return contour(context, image, seeds, options); });
  nb::list regions;
  for (const ContourRegion& region : result.regions) {
    const nb::dict row = fields("inside", region.inside, "outside", region.outside, "voxels", region.voxels);
    regions.append(row);
  }
  const nb::dict info =
      fields("level", result.level, "voxels", result.voxels, "regions", regions, "warnings", result.warnings);
  return nb::make_tuple(result.mask, info);
}

/// An image that is not zero where the mask is set, and warnings.
nb::tuple prepare_mask(Worker& worker, const Image& mask, const nb::kwargs& options) {
  const Labelling labelling{Options(options).get<std::vector<Index>>("label")};
  std::vector<std::string> warnings;
  const Image set = worker.run([&](const Context& context) {
    const GivenMask given = interpret_mask(context, mask, MaskRole::shape, labelling);
    warnings = given.warnings;
    return given.set_voxels(context);
  });
  return nb::make_tuple(set, warnings);
}

Image run_thin(Worker& worker, const Image& mask, const nb::kwargs& given) {
  bool is_zhang_suen = false;
  Options(given).choose("method", is_zhang_suen, {"safe", "zhang-suen"});
  return worker.run([&](const Context& context) {
    return is_zhang_suen ? thin_zhang_suen(context, mask) : thin(context, mask);
  });
}

Analysis run_analyze(Worker& worker, const Image& image, const nb::kwargs& given) {
  AnalyzeOptions options = analyze_options(given);
  Options(given)
      .read("within", options.within)
      .read("mask", options.mask)
      .read("seeds", options.seeds)
      .read("roots", options.roots);
  options.disc = disc_of(Options(given).get<std::optional<Vec3>>("disc"));
  return worker.run([&](const Context& context) {
    Analysis analysis = analyze(context, image, options);
    // Only whether there was one counts later, and a result should not hold the caller's GPU memory.
    if (analysis.settings && !options.within.empty()) analysis.settings->within = analysis.mask;
    return analysis;
  });
}

Analysis run_graph(Worker& worker, const Image& mask, const std::vector<Vec3>& roots,
                   const std::vector<Index>& labels, const LabelNames& names,
                   const std::vector<std::string>& root_names, const std::optional<Vec3>& disc) {
  return worker.run([&](const Context& context) {
    return analyze_mask(context, mask, roots, {labels, names, root_names}, disc_of(disc));
  });
}

Analysis run_trace(Worker& worker, const Image& image, const nb::kwargs& given) {
  TraceOptions options;
  Options(given).read("seed", options.seed).read("dark", options.dark).read("sigma", options.sigma);
  return worker.run([&](const Context& context) { return trace(context, image, options); });
}

template <class RidgeLimits>
void read_limits(const Options& given, RidgeLimits& limits) {
  std::array band{limits.low, limits.high};
  given.read("r", limits.r).read("band", band);
  limits.low = band[0];
  limits.high = band[1];
}

Ridges run_ridges(Worker& worker, const Image& image, const nb::kwargs& given) {
  RidgeOptions options;
  read_limits(Options(given).read("dark", options.search.dark).read("sigmas", options.search.sigmas),
              options);
  return worker.run([&](const Context& context) { return ridges(context, image, options); });
}

template <class Find>
nb::tuple run_classic(Worker& worker, const nb::kwargs& given, const Find& find) {
  ClassicRidgeOptions options;
  read_limits(Options(given).read("k", options.k), options);
  const ClassicRidges result = worker.run([&](const Context& context) { return find(context, options); });
  const nb::dict info = fields("band", std::vector{options.low, options.high}, "k", options.k, "r", options.r,
                               "candidates", result.candidates, "ridge_voxels", result.ridge_voxels);
  return nb::make_tuple(result.ridges, info);
}

const Binder kStageBinder([](nb::module_& core) {
  core.def("cost", &cost_of);
  core.def("vesselness", &run_vesselness);
  core.def("ved", &run_ved);
  core.def("training_example", &prepare_example, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  core.def("logits", &run_network);
  core.def("grow", &run_grow);
  core.def("contour", &run_contour);
  core.def("prepare_mask", &prepare_mask);
  core.def("labels_named", &labels_named);
  core.def("read_label_names", &read_label_names, nb::call_guard<ReleasedGil>());
  core.def(
      "read_segment_names",
      [](const std::filesystem::path& path, const std::string& series, std::optional<Index> frame) {
        return read_segment_names(path, {.series = series, .frame = frame});
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::call_guard<ReleasedGil>());
  core.def("thin", &run_thin);
  core.def("analyze", &run_analyze);
  core.def("graph", &run_graph, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none());
  core.def("trace", &run_trace);
  core.def("ridges", &run_ridges);
  core.def("classic_ridges", [](Worker& worker, const Image& image, const nb::kwargs& given) {
    return run_classic(worker, given, [&](const Context& context, const ClassicRidgeOptions& options) {
      return classic_ridges(context, image, options);
    });
  });
  nb::class_<ClassicRidgeFinder>(core, "RidgeFinder")
      .def("__init__",
           [](ClassicRidgeFinder* place, Worker& worker, const Image& image) {
             new (place) ClassicRidgeFinder(
                 worker.run([&](const Context& context) { return ClassicRidgeFinder(context, image); }));
           })
      .def("find", [](ClassicRidgeFinder& finder, Worker& worker, const nb::kwargs& given) {
        return run_classic(worker, given, [&](const Context&, const ClassicRidgeOptions& options) {
          return finder.find(options);
        });
      });
});

}  // namespace
}  // namespace tubula::python
