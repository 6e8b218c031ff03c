#include "tubula/pipeline/navigate.hpp"

#include <cmath>
#include <mutex>
#include <utility>

#include "tubula/anatomy/airway/bronchi.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/filters/binary/voxel_list.hpp"
#include "tubula/filters/values/convert.hpp"
#include "tubula/navigate/display/display.hpp"
#include "tubula/navigate/register/bronchus_names.hpp"
#include "tubula/navigate/register/follower.hpp"
#include "tubula/navigate/register/lens_fit.hpp"
#include "tubula/navigate/tracker.hpp"
#include "tubula/pipeline/analyze.hpp"
#include "tubula/render/scene/survey.hpp"
#include "tubula/segment/airway/stages.hpp"

namespace tubula {
namespace {

Analysis segmented(const Context& context, const Image& scan, const std::vector<Vec3>& seeds) {
  try {
    return analyze(context, scan, {.preset = Preset::airway, .seeds = seeds});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input || !seeds.empty()) throw;
    // The scan of a cast or of a training model has airways, but no lungs to tell the trachea by.
    const auto columns = airway::find_air_columns(context, to_float(context, scan), 2);
    if (columns.empty()) throw;
    const Vec3 seed =
        scan.geometry().index_to_world(columns.front().middle.as<double>() / scan.geometry().spacing);
    Analysis analysis = analyze(context, scan, {.preset = Preset::airway, .seeds = {seed}});
    analysis.warnings.push_back(
        worded("no lungs were found, so the column of air at {:.0f},{:.0f},{:.0f} is taken for the "
               "trachea; give <seeds> for another",
               seed.x, seed.y, seed.z));
    return analysis;
  }
}

/// Finds the lungs' vessels once, and only if a plan needs them, since that takes longer than the airways do.
class LungVessels {
 public:
  /// `scan` is empty if the airways came as a mask.
  explicit LungVessels(Image scan) : scan_(std::move(scan)) {}

  /// Nothing without a scan, or without lungs in it.
  const std::optional<KnownVessels>& find(const Context& context) {
    const std::scoped_lock lock(mutex_);
    if (scan_.empty()) return found_;
    try {
      const Analysis lungs = analyze(context, scan_, {.preset = Preset::lung});
      found_ = {lungs.mask, lungs.organ};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
    }
    scan_ = {};
    return found_;
  }

 private:
  std::mutex mutex_;
  Image scan_;
  std::optional<KnownVessels> found_;
};

}  // namespace

struct AirwayMap::State {
  Context context;
  Graph graph;
  std::vector<std::string> warnings;
  Wall wall;
  std::vector<Station> stations;
  std::vector<std::string> bronchi;  ///< For each branch.
  std::unique_ptr<LungVessels> lung_vessels;
};

AirwayMap::AirwayMap(const Context& context, const Image& scan_or_mask, const std::vector<Vec3>& seeds) {
  if (scan_or_mask.empty() || scan_or_mask.geometry().dimension() != 3 || scan_or_mask.channels() != 1)
    throw input_error("navigation needs a 3D image of one channel; give a chest CT or a mask of the airways");
  const Image image = to_host(context, scan_or_mask);
  const bool is_scan = !survey(context, image).is_mask;
  if (!is_scan && !seeds.empty())
    throw usage_error("seeds are for finding the airways in a CT, but this is a mask; leave them out");
  Analysis analysis = is_scan ? segmented(context, image, seeds) : analyze_mask(context, image);
  Graph& graph = analysis.graph;
  if (const auto top = overlooked_top(graph, analysis.measures)) graph.roots = {*top};
  if (!is_scan) {
    graph.anatomy = Anatomy::airway;
    for (std::string& warning : name_bronchi(context, graph)) analysis.warnings.push_back(std::move(warning));
  }
  const Measures measures = measure_graph(context, graph);
  Wall wall(context, analysis.mask, is_scan ? image : Image());
  std::vector<Station> stations = stations_of(graph, measures, wall);
  std::vector<std::string> bronchi = bronchus_names(graph, measures);
  state_ = std::make_shared<const State>(State{context, std::move(graph), std::move(analysis.warnings),
                                               std::move(wall), std::move(stations), std::move(bronchi),
                                               std::make_unique<LungVessels>(is_scan ? image : Image())});
}

const Graph& AirwayMap::graph() const {
  return state_->graph;
}

const std::vector<std::string>& AirwayMap::warnings() const {
  return state_->warnings;
}

namespace {

void check_start(const std::vector<Station>& stations, const NavigateOptions& options) {
  if (const auto& turn = options.start_orientation) {
    const double length = std::hypot(turn->w, std::hypot(turn->x, turn->y, turn->z));
    if (!options.start) throw usage_error("the start's orientation needs its position too; give both");
    if (!(length > 0 && std::isfinite(length)))
      throw usage_error("the start's quaternion is no rotation; give one of unit length, W first");
  }
  if (!options.start) return;
  constexpr double kSlack = 5;
  const Vec3& start = *options.start;
  const Station& nearest = station_near(stations, start);
  const double gap = distance(nearest.position, start);
  if (gap <= 2 * nearest.radius + kSlack) return;
  throw input_error(
      "the start at {:g},{:g},{:g} is {:.4g} mm from the nearest airway; give a point in the lumen, in LPS, "
      "or leave it out",
      start.x, start.y, start.z, gap);
}

/// As a host mask of 0 and 1.
Image placed_mask(const Context& context, const Image& given, std::string_view owner) {
  if (given.geometry().units != Units::mm || given.geometry().dimension() != 3)
    throw input_error("{} mask is a picture without a place in the patient; give a volume", owner);
  Image mask = to_host(context, to_mask(context, given));
  const Index set = count_set(context, mask);
  if (set == 0) throw input_error("{} mask is empty; give one in which not all is 0", owner);
  if (2 * set > mask.geometry().voxel_count() && !survey(context, to_host(context, given)).is_mask)
    throw input_error("{} mask looks like a scan; give one in which all else is 0", owner);
  return mask;
}

void check_frame(const Image& frame, const Camera& camera) {
  if (!frame.empty() && frame.geometry().size == Index3{camera.width, camera.height, 1} &&
      frame.type() == PixelType::uint8 && (frame.channels() == 1 || frame.channels() == 3))
    return;
  throw input_error("a frame does not suit the camera; give uint8 pictures of {}x{} pixels, grey or RGB",
                    camera.width, camera.height);
}

}  // namespace

struct Navigator::State {
  State(std::shared_ptr<const AirwayMap::State> airway, const Camera& lens, const NavigateOptions& options)
      : map(std::move(airway)),
        camera(lens),
        tracker(map->context, camera),
        predicts(options.predict),
        follower(map->context, map->wall, map->stations, camera,
                 {options.start, options.start_orientation,
                  options.similarity == Similarity::mutual_information}) {}

  std::shared_ptr<const AirwayMap::State> map;
  Camera camera;
  Tracker tracker;  ///< It tells repeated frames, so it runs even if it does not predict.
  bool predicts;
  Follower follower;
  Index new_frames = 0;
  Index lost_frames = 0;  ///< Among those.
  std::optional<Guide> guide;
  std::optional<BiopsyPlan> plan;
  std::optional<Display> display;
};

Navigator::Navigator(const AirwayMap& map, const Camera& camera, const NavigateOptions& options) {
  const AirwayMap::State& airway = *map.state_;
  check_start(airway.stations, options);
  if (options.target && !options.target_mask.empty())
    throw usage_error("the target is given both as a point and as a mask; leave one out");
  const bool has_target = options.target || !options.target_mask.empty();
  if (!has_target && !options.vessels.empty())
    throw usage_error("<vessels> are for the plan of a needle; give its <target> too");
  state_ = std::make_unique<State>(map.state_, camera, options);
  if (!has_target) return;

  Target target = options.target
                      ? target_at(*options.target)
                      : target_in(placed_mask(airway.context, options.target_mask, "the target's"));
  check_within_chest(airway.stations, target.centre);
  std::optional<Obstacles> obstacles;
  if (!options.vessels.empty()) {
    obstacles.emplace(KnownVessels{.mask = placed_mask(airway.context, options.vessels, "the vessels'")},
                      target);
  } else if (const auto& vessels = airway.lung_vessels->find(airway.context)) {
    obstacles.emplace(*vessels, target);
  }
  Approach approach = approach_to(airway.wall, airway.stations, target.centre, obstacles);
  state_->plan = {.target = target.centre,
                  .route = approach.route,
                  .puncture = approach.puncture,
                  .depth = approach.depth,
                  .angle = approach.angle,
                  .bronchus = airway.bronchi[approach.branch],
                  .lobe = airway.graph.branches[approach.branch].lobe,
                  .vessel_clearance = approach.passage.clearance,
                  .warnings = hazards_of(approach)};
  if (!obstacles) {
    state_->plan->warnings.push_back(
        worded("the plan knows nothing of vessels; give a CT that shows the lungs, or a mask as <vessels>"));
  }
  state_->guide = {std::move(target), std::move(approach)};
}

Navigator::Navigator(Navigator&&) noexcept = default;
Navigator& Navigator::operator=(Navigator&&) noexcept = default;
Navigator::~Navigator() = default;

Placement Navigator::locate(const Image& frame) {
  check_frame(frame, state_->camera);
  const AirwayMap::State& airway = *state_->map;
  Follower& follower = state_->follower;
  const Image uploaded = to_device(airway.context, frame);
  const Motion motion =
      state_->tracker.track(uploaded, station_near(airway.stations, follower.pose().position).radius);
  const Index renders_before = follower.renders();
  if (motion.repeated) {
    follower.wait();
  } else {
    follower.follow(uploaded, state_->predicts ? std::optional(motion) : std::nullopt);
  }

  const Vec3& position = follower.pose().position;
  Placement placement{.pose = follower.pose(),
                      .branch = station_near(airway.stations, position).branch,
                      .confidence = follower.confidence(),
                      .lost = follower.confidence() < kLeastConfidence,
                      .renders = follower.renders() - renders_before,
                      .uncertainty_mm = follower.uncertainty().mm,
                      .uncertainty_deg = follower.uncertainty().degrees};
  if (!placement.lost) {
    placement.bronchus = airway.bronchi[placement.branch];
    placement.lobe = airway.graph.branches[placement.branch].lobe;
  }
  if (!motion.repeated) {
    ++state_->new_frames;
    state_->lost_frames += placement.lost ? 1 : 0;
  }
  if (const auto& plan = state_->plan) {
    placement.target_distance = distance(position, plan->target);
    placement.puncture_distance = distance(position, plan->puncture);
  }
  return placement;
}

Image Navigator::draw(const Image& frame, const Placement& placement) {
  check_frame(frame, state_->camera);
  const AirwayMap::State& airway = *state_->map;
  if (!state_->display) state_->display.emplace(airway.context, airway.wall, state_->camera);
  return state_->display->draw(to_host(airway.context, frame), placement.pose, placement.confidence,
                               placement.lost, placement.bronchus, state_->guide ? &*state_->guide : nullptr);
}

std::optional<Camera> Navigator::fit_lens(const AirwayMap& map, const std::function<VideoReader()>& open,
                                          NavigateOptions options) {
  constexpr int kMostPasses = 3;
  constexpr Index kMostFrames = 3000;
  constexpr Index kMostLostFrames = 400;
  constexpr std::size_t kMostSightings = 24;
  constexpr std::size_t kFewestSightings = 4;
  constexpr double kSightingsApart = 4;
  /// After a smaller change of the focal length, another pass would find the same places.
  constexpr double kSlightChange = 0.15;
  const AirwayMap::State& airway = *map.state_;
  options.similarity = Similarity::shading;
  std::optional<Camera> lens;
  bool is_found = false;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    VideoReader reader = open();
    const Camera before = lens.value_or(usual_lens(reader.format().width, reader.format().height));
    Navigator navigator(map, before, options);
    const State& state = *navigator.state_;
    // Through a lens that is far off, nothing may be trusted. The guesses then show which way to go.
    std::vector<Sighting> trusted;
    std::vector<Sighting> guessed;
    for (VideoFrame frame; trusted.size() < kMostSightings && state.new_frames < kMostFrames &&
                           state.lost_frames < kMostLostFrames && reader.read(frame);) {
      const Placement placement = navigator.locate(frame.picture);
      std::vector<Sighting>& kept = placement.lost ? guessed : trusted;
      report_progress(airway.context, "fitting the lens",
                      static_cast<double>(trusted.size()) / kMostSightings);
      if (kept.size() < kMostSightings &&
          (kept.empty() ||
           distance(kept.back().belief.state.pose.position, placement.pose.position) > kSightingsApart))
        kept.push_back(
            {to_device(airway.context, std::exchange(frame.picture, {})), state.follower.belief()});
    }
    const bool was_found = std::exchange(is_found, trusted.size() >= kFewestSightings);
    if (pass > 0 && !is_found && !was_found) break;
    lens = refined_lens(airway.context, airway.wall, before, is_found ? trusted : guessed);
    if (is_found && std::abs(std::log(lens->fx / before.fx)) < kSlightChange) break;
  }
  return is_found ? lens : std::nullopt;
}

std::vector<std::string> Navigator::warnings() const {
  if (2 * state_->lost_frames <= state_->new_frames) return {};
  return {
      worded("the video and the CT do not match: most frames match no view, or many equally well; check that "
             "they are of one patient, that the video shows a fork, and that <camera> is of this scope")};
}

const std::optional<BiopsyPlan>& Navigator::plan() const {
  return state_->plan;
}

}  // namespace tubula
