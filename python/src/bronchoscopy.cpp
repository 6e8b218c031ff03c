// Following a bronchoscope, one frame at a time.

#include "python/src/binding.hpp"
#include "tubula/io/camera_io.hpp"
#include "tubula/navigate/tracker.hpp"
#include "tubula/pipeline/navigate.hpp"

namespace tubula::python {
namespace {

Camera camera_in(const std::filesystem::path& path) {
  const Camera camera = read_camera(path);
  if (camera.width > 0) return camera;
  throw Error(ErrorKind::input, "the camera file states no size; add image_width and image_height");
}

nb::dict next_motion(Tracker& tracker, Worker& worker, const Image& frame, double radius) {
  const Motion motion = worker.run([&](const Context&) { return tracker.track(frame, radius); });
  constexpr std::array kLandmarks{"none", "lumen", "flare"};
  return fields("landmark", kLandmarks.at(static_cast<std::size_t>(motion.landmark)), "flare_px",
                nb::make_tuple(motion.flare_px.x, motion.flare_px.y), "shift_mm", motion.shift_mm, "turn_deg",
                motion.turn_deg, "confidence", motion.confidence, "repeated", motion.repeated);
}

struct Guide {
  AirwayMap map;
  Navigator navigator;
  Placement last;
};

void make_guide(Guide* place, Worker& worker, const Image& scan, const std::filesystem::path& camera,
                const nb::kwargs& keywords) {
  const Options given(keywords);
  NavigateOptions options;
  given.read("start", options.start)
      .read("target", options.target)
      .read("target_mask", options.target_mask)
      .read("vessels", options.vessels)
      .choose("similarity", options.similarity, {"shading", "mutual-information"})
      .read("prediction", options.predict);
  if (const auto turn = given.get<std::vector<double>>("orientation"); turn.size() == 4)
    options.start_orientation = {turn[0], turn[1], turn[2], turn[3]};
  const auto seeds = given.get<std::vector<Vec3>>("seeds");
  const Camera lens = camera_in(camera);
  new (place) Guide(worker.run([&](const Context& context) {
    const AirwayMap map(context, scan, seeds);
    return Guide{map, Navigator(map, lens, options)};
  }));
}

nb::dict next_placement(Guide& guide, Worker& worker, const Image& frame) {
  const Placement& found = guide.last =
      worker.run([&](const Context&) { return guide.navigator.locate(frame); });
  const Quaternion turn = found.pose.quaternion();
  return fields("position", found.pose.position, "orientation",
                nb::make_tuple(turn.w, turn.x, turn.y, turn.z), "branch", found.branch, "confidence",
                found.confidence, "lost", found.lost, "target_mm", found.target_distance, "puncture_mm",
                found.puncture_distance, "uncertainty_mm", found.uncertainty_mm, "uncertainty_deg",
                found.uncertainty_deg, "bronchus", found.bronchus, "lobe", found.lobe);
}

nb::object plan_of(const Guide& guide) {
  const std::optional<BiopsyPlan>& plan = guide.navigator.plan();
  if (!plan) return nb::none();
  return fields("position", plan->target, "puncture", plan->puncture, "depth_mm", plan->depth, "angle_deg",
                plan->angle, "route_mm", plan->route.length(), "route", plan->route.points, "bronchus",
                plan->bronchus, "lobe", plan->lobe, "vessel_clearance_mm", plan->vessel_clearance, "warnings",
                plan->warnings);
}

const Binder kBronchoscopyBinder([](nb::module_& core) {
  nb::class_<Tracker>(core, "Tracker")
      .def("__init__",
           [](Tracker* place, Worker& worker, const std::filesystem::path& camera) {
             new (place) Tracker(
                 worker.run([&](const Context& context) { return Tracker(context, camera_in(camera)); }));
           })
      .def("track", &next_motion)
      .def("reset", &Tracker::reset);
  nb::class_<Guide>(core, "Navigator")
      .def("__init__", &make_guide)
      .def("graph", [](const Guide& guide) { return guide.map.graph(); })
      .def("warnings", [](const Guide& guide) { return guide.map.warnings(); })
      .def("doubts", [](const Guide& guide) { return guide.navigator.warnings(); })
      .def("plan", &plan_of)
      .def("locate", &next_placement)
      .def("draw", [](Guide& guide, Worker& worker, const Image& frame) {
        return worker.run([&](const Context&) { return guide.navigator.draw(frame, guide.last); });
      });
});

}  // namespace
}  // namespace tubula::python
