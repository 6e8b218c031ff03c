#include "tubula/pipeline/anatomy/retina.hpp"

#include <algorithm>
#include <utility>

#include "tubula/anatomy/retina.hpp"
#include "tubula/anatomy/retina/landmarks.hpp"
#include "tubula/anatomy/retina/outline.hpp"
#include "tubula/anatomy/retina/quality.hpp"
#include "tubula/compute/overflow.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/graph/link/labels.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/segmenters/segmenters.hpp"

namespace tubula {
namespace {

constexpr std::string_view kDiscWarningStart = "the optic disc ";
constexpr std::string_view kQualityWarningStart = "the photograph cannot be graded: ";

Disc in_graph_frame(const Disc& pixels, const Geometry& grid) {
  return {grid.index_to_world({pixels.centre.x, pixels.centre.y, 0}),
          pixels.diameter * std::sqrt(grid.spacing.x * grid.spacing.y)};
}

bool has_branch_named(const Graph& graph, std::string_view name) {
  return std::ranges::count(graph.branches, name, &Branch::name) > 0;
}

}  // namespace

void name_retina(const Context& context, const Image& photograph, const FundusSurvey& survey, double pixel,
                 Analysis& analysis) {
  const Context host = host_context(context);
  const Image picture = to_host(context, photograph);
  Graph& graph = analysis.graph;
  graph.retina.emplace();
  const AnalyzeOptions& settings = *analysis.settings;
  if (settings.disc) graph.retina->disc = in_graph_frame(*settings.disc, picture.geometry());
  retina::KindEvidence evidence{retina::stations_of(graph, pixel)};
  retina::find_landmarks(host, picture, survey, evidence.stations, pixel, graph);
  end_stage("landmarks");
  const auto profiles = retina::cross_profiles(host, picture, graph, evidence.stations, pixel);
  evidence.logits = retina::vein_logits(retina::appearances(host, evidence.stations, profiles, pixel));
  const bool is_chosen = !settings.mask.empty() || !settings.within.empty() || !settings.seeds.empty();
  retina::grade({profiles, evidence, pixel, is_chosen ? std::nullopt : std::optional(analysis.examined)},
                *graph.retina);
  if (std::ranges::none_of(graph.branches, [](const Branch& branch) { return branch.label.has_value(); }))
    retina::part_arteries_and_veins(host, graph, evidence, pixel);
  analysis.overview = {};
  end_stage("arteries and veins");
}

void name_given_retina(const Context& context, const Image& image, Analysis& analysis) {
  std::vector<std::string> given_already;
  const Image photograph = placed_for_measuring(image, given_already);
  const FundusSurvey survey = survey_fundus(context, to_device(context, photograph));
  name_retina(context, photograph, survey, survey.diameter / retina::kUsualField, analysis);
}

void settle_disc(const std::optional<Disc>& disc, Analysis& analysis) {
  Graph& graph = analysis.graph;
  if (disc) {
    std::vector<std::string> given_already;
    const Geometry grid =
        graph.image ? graph.image->grid : placed_for_measuring(analysis.mask, given_already).geometry();
    if (grid.voxel_count() == 0)
      throw usage_error("<disc> is in pixels, and this graph does not record its image; give the mask");
    check_disc(*disc, grid);
    if (!graph.retina) graph.retina.emplace();
    const Disc given = in_graph_frame(*disc, grid);
    const std::optional<Disc> earlier = std::exchange(graph.retina->disc, given);
    if (earlier && distance(earlier->centre, given.centre) > given.diameter / 2)
      retina::forget_disc(*graph.retina);
    graph.retina->is_disc_guessed = false;
    const auto is_nameless_kind = [](const Branch& branch) {
      return branch.name.empty() && branch.label >= kArtery && branch.label <= kVein;
    };
    if (std::ranges::all_of(graph.branches, is_nameless_kind))
      name_branches(graph, {{kArtery, std::string(kArteryName)}, {kVein, std::string(kVeinName)}},
                    analysis.warnings);
  }
  const bool has_kinds = has_branch_named(graph, kArteryName) && has_branch_named(graph, kVeinName);
  const bool is_new = !graph.retina && graph.dimension == 2 && has_kinds;
  if (is_new) graph.retina.emplace();
  if (!graph.retina) return;
  if ((is_new || disc) && graph.total_length() > 0) {
    const double pixel = retina::Outline(graph).width() / retina::kUsualField;
    retina::guess_landmarks(retina::stations_of(graph, pixel), pixel, graph);
  }
  retina::cut_at_disc(graph);
  analysis.overview = {};
}

void check_disc(const Disc& disc, const Geometry& geometry) {
  if (geometry.dimension() != 2)
    throw usage_error("<disc> is for a picture of the retina, and this is 3D; leave it out");
  const Vec3 size = geometry.size.as<double>();
  const auto is_near = [&](int axis) {
    return disc.centre[axis] > -disc.diameter && disc.centre[axis] < size[axis] + disc.diameter;
  };
  if (disc.diameter >= 2 && disc.diameter < 2 * std::max(size.x, size.y) && is_near(0) && is_near(1)) return;
  throw usage_error(
      "<disc> cannot be {:g},{:g},{:g} in a picture of {} x {}; give its centre and its diameter in pixels",
      disc.centre.x, disc.centre.y, disc.diameter, geometry.size.x, geometry.size.y);
}

void warn_of_retina(Analysis& analysis) {
  constexpr double kLeastSeen = 0.7;
  if (!analysis.graph.retina) return;
  const RetinaRecord& record = *analysis.graph.retina;
  std::erase_if(analysis.warnings, [](const std::string& earlier) {
    return earlier.starts_with(kDiscWarningStart) || earlier.starts_with(kQualityWarningStart);
  });
  const auto warn = [&](const Message& rest) {
    analysis.warnings.push_back(std::string(kDiscWarningStart) + rest);
  };
  if (!record.flaw.empty()) analysis.warnings.push_back(std::string(kQualityWarningStart) + record.flaw);
  if (!record.disc) {
    warn(worded(
        "is not in the picture, or was not found, so there are no zones and no calibres; if you see it, "
        "give <disc>"));
  } else if (record.is_disc_guessed) {
    warn(worded(
        "was placed by the vessels alone, and its size is a guess; check the overview, or give <disc>"));
  } else if (!has_branch_named(analysis.graph, kArteryName) && !has_branch_named(analysis.graph, kVeinName)) {
    warn(worded(
        "has no arteries or veins around it to measure; to have them told apart, give the photograph to "
        "<analyze()>, and this as its <mask>"));
  } else if (zone_b_seen(analysis.graph) < kLeastSeen) {
    warn(worded("is so near the edge that much of zone B is not seen, and the calibres may be too small"));
  } else if (record.flaw.empty() &&
             !(central_calibre(analysis.graph, false) && central_calibre(analysis.graph, true))) {
    warn(
        worded("has fewer than three arteries or three veins around it, so a calibre is missing; check the "
               "overview"));
  }
}

std::pair<Graph, double> unparted_vessels(const Context& context, const Image& photograph) {
  Graph unparted;
  const auto segment = [&](Scan& scan) {
    Segmentation found = segment_fundus(scan);
    found.name = [&, name = found.name](Analysis& analysis) {
      unparted = analysis.graph;
      name(analysis);
      unparted.retina = analysis.graph.retina;
    };
    return found;
  };
  const Analysis analysis = run_pipeline(context, photograph, {}, {.segment = segment});
  return {unparted, analysis.settings->sigmas.at(0) / kFundusSigma};
}

}  // namespace tubula
