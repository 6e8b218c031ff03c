#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/options/video_options.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/camera_io.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/graph/markups.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/video/frame_files.hpp"
#include "tubula/pipeline/navigate.hpp"

namespace tubula::cli {
namespace {

constexpr Index kFramesIfUnknown = 10000;
constexpr const char* kPoses = "poses.csv";
constexpr const char* kGraph = "graph.json";
constexpr const char* kPlan = "plan.json";
constexpr const char* kLens = "fitted_camera.json";
constexpr const char* kVideo = "navigation.mp4";
/// Without ffmpeg the video is a folder of frames.
constexpr const char* kFrames = "navigation";

constexpr const char* kPoseColumns = "frame,time_s,x_mm,y_mm,z_mm,qw,qx,qy,qz,branch,confidence,lost,renders";
constexpr const char* kTargetColumns = ",target_mm,puncture_mm";
constexpr const char* kLastColumns = ",uncertainty_mm,uncertainty_deg,bronchus,lobe";

/// The files of an earlier run, which is known by its table.
FileNames navigation_in(const std::filesystem::path& folder) {
  const std::string table = start_of(folder / kPoses);
  if (!table.starts_with(kPoseColumns)) return {};
  FileNames names = frames_in(folder, kFrames);
  names.insert({kPoses, kGraph, kLens, kVideo});
  if (table.find(kTargetColumns) != std::string::npos) names.insert(kPlan);
  return names;
}

std::vector<double> coordinates(const Vec3& point) {
  return {point.x, point.y, point.z};
}

Report with_warnings(const std::vector<std::string>& warnings) {
  return Report(nlohmann::json{{"warnings", warnings}}.dump());
}

Report plan_report(const BiopsyPlan& plan) {
  return with_warnings(plan.warnings)
      .numbers("position", coordinates(plan.target))
      .numbers("puncture", coordinates(plan.puncture))
      .number("depth_mm", plan.depth)
      .number("angle_deg", plan.angle)
      .number("route_mm", plan.route.length())
      .text("bronchus", plan.bronchus)
      .text("lobe", plan.lobe)
      .number("vessel_clearance_mm", plan.vessel_clearance);
}

std::string plan_text(const BiopsyPlan& plan) {
  std::vector<std::vector<double>> route;
  route.reserve(plan.route.points.size());
  for (const Vec3& point : plan.route.points) route.push_back(coordinates(point));
  return plan_report(plan).text("space", "LPS").matrix("route", route).json() + "\n";
}

std::string plan_summary(const BiopsyPlan& plan) {
  std::string text =
      fmt::format("puncture at {:.1f},{:.1f},{:.1f}", plan.puncture.x, plan.puncture.y, plan.puncture.z);
  if (!plan.bronchus.empty()) text += " in " + on_one_line(plan.bronchus);
  text += fmt::format(", {:.1f} mm from the target at {:.0f} degrees", plan.depth, plan.angle);
  if (plan.vessel_clearance.value_or(0) > 0)
    text += fmt::format("; the needle passes {:.1f} mm from a vessel", *plan.vessel_clearance);
  return text;
}

std::string pose_row(const VideoFrame& frame, const Placement& placement) {
  const Vec3& at = placement.pose.position;
  const Quaternion turn = placement.pose.quaternion();
  std::string row =
      fmt::format("{},{:.6f},{:.4f},{:.4f},{:.4f},{:.7f},{:.7f},{:.7f},{:.7f},{},{:.3f},{:d},{}",
                  frame.number, frame.time_s, at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z,
                  placement.branch, placement.confidence, placement.lost, placement.renders);
  for (const auto& length : {placement.target_distance, placement.puncture_distance}) {
    if (length) row += fmt::format(",{:.2f}", *length);
  }
  return row + fmt::format(",{:.2f},{:.1f},{},{}", placement.uncertainty_mm, placement.uncertainty_deg,
                           csv_cell(placement.bronchus), placement.lobe);
}

struct PoseTally {
  Index frames = 0;
  Index lost = 0;
  Index renders = 0;
  double confidence = 0;
};

class NavigateCommand : public Command {
 public:
  std::string name() const override { return "navigate"; }
  std::string summary() const override { return "Follow a bronchoscope through the CT"; }

  void declare(Arguments& arguments) override {
    arguments.path({"CT", "", "A chest CT, or a mask of the airways"}, input_);
    video_.declare(arguments);
    arguments.output_folder(output_);
    arguments.numbers({"--start", "X,Y,Z[,W,I,J,K]",
                       "The tip's first place (LPS), and its quaternion; by default the trachea is searched"},
                      start_, {}, {3, 7});
    // Whatever is made of a number's characters and commas is meant as a point.
    const Spelling target{"--target", "X,Y,Z|FILE",
                          "What to reach: a point (LPS), a 3D Slicer markups file, a .csv, or a mask"};
    Arguments kinds;
    arguments.add({target, [point = kinds.numbers(target, target_point_, {}, {3}).store,
                            file = kinds.path(target, target_file_).store](const std::string& text) {
                     (text.find_first_not_of("0123456789+-.,eE ") == std::string::npos ? point : file)(text);
                   }});
    arguments.path(
        {"--vessels", "MASK", "What the needle must avoid; by default the vessels in the lungs of the CT"},
        vessels_file_);
    arguments.choice(
        "--similarity", "How views are compared with frames", similarity_,
        {{"shading", Similarity::shading}, {"mutual-information", Similarity::mutual_information}});
    arguments.flag("--no-prediction",
                   "Start each frame from the last pose, and not from the video's own motion",
                   no_prediction_);
    arguments.flag("--no-video", "Leave out the video of real and virtual views", no_video_);
    seeds_.declare(arguments);
  }

  Report run(const Session& session) override {
    session.inputs.add(target_file_);
    session.inputs.add(vessels_file_);
    const FileNames earlier = navigation_in(output_);
    OutputFolder folder = session.output_folder(output_, {kPoses, kGraph}, earlier);
    if (has_target()) folder.check(kPlan);
    if (!no_video_) folder.check(has_ffmpeg() ? kVideo : frame_file(kFrames, 0));
    if (!video_.is_calibrated()) folder.check(kLens);
    for (const std::string& name : earlier) folder.drop(name);
    VideoReader reader = video_.open(session);
    const VideoFormat format = reader.format();
    std::optional<Camera> camera;
    if (video_.is_calibrated()) camera = video_.camera(session, format);
    const NavigateOptions options = navigate_options(session);
    const AirwayMap map = read_map(session, format);
    for (const std::string& warning : map.warnings()) session.note("warning: " + warning);
    if (!camera) camera = fit_lens(session, map, options, format, folder);
    const char* const source = video_.is_calibrated() ? "calibrated" : camera ? "fitted" : "assumed";
    if (!camera) camera = video_.camera(session, format);
    Navigator navigator(map, *camera, options);
    const std::optional<BiopsyPlan>& plan = navigator.plan();
    std::vector<std::string> warnings = map.warnings();
    if (plan) {
      session.note(plan_summary(*plan));
      for (const std::string& warning : plan->warnings)
        session.note("warning: " + warnings.emplace_back(warning));
    }

    std::optional<VideoWriter> writer;
    if (!no_video_)
      writer.emplace(folder.stage(has_ffmpeg() ? kVideo : kFrames), reader.format().frame_rate, false);
    OutputFile table(folder.stage(kPoses));
    const auto add_row = [&](const std::string& row) {
      table.append(row + '\n');
      video_.show(row + '\n');
    };
    add_row(fmt::format("{}{}{}", kPoseColumns, plan ? kTargetColumns : "", kLastColumns));
    PoseTally tally;
    video_.rewind(reader);
    for (VideoFrame frame; video_.read(reader, frame);) {
      const Placement placement = navigator.locate(frame.picture);
      add_row(pose_row(frame, placement));
      if (writer) writer->write(navigator.draw(frame.picture, placement));
      tally = {tally.frames + 1, tally.lost + (placement.lost ? 1 : 0), tally.renders + placement.renders,
               tally.confidence + placement.confidence};
      if (const Index expected = reader.format().expected_frames; expected > 0)
        report_progress(*context_, "navigating",
                        std::min(1.0, static_cast<double>(tally.frames) / static_cast<double>(expected)));
    }
    table.close();
    write_graph(map.graph(), folder.stage(kGraph));
    if (writer) writer->commit();
    if (plan) write_text(plan_text(*plan), folder.stage(kPlan));
    folder.commit();
    for (const std::string& warning : navigator.warnings())
      session.note("warning: " + warnings.emplace_back(warning));
    return conclude(session, tally, plan, warnings).text("camera", source).counts("crop", crop_of(format));
  }

 private:
  bool has_target() const { return !target_point_.empty() || !target_file_.empty(); }

  NavigateOptions navigate_options(const Session& session) const {
    NavigateOptions options{.similarity = similarity_, .predict = !no_prediction_};
    if (!start_.empty()) options.start = {start_[0], start_[1], start_[2]};
    if (start_.size() == 7) options.start_orientation = {start_[3], start_[4], start_[5], start_[6]};
    const std::string extension = lower_case(target_file_.extension().string());
    if (!target_point_.empty()) {
      options.target = {target_point_[0], target_point_[1], target_point_[2]};
    } else if (extension == ".json" || extension == ".fcsv" || extension == ".csv") {
      const std::vector<Vec3> points = read_markups(target_file_);
      if (points.size() > 1)
        session.note(fmt::format("warning: {} holds {} points; the first is the target",
                                 target_file_.string(), points.size()));
      options.target = points.front();
    } else if (!target_file_.empty()) {
      // It has a grid of its own, which the CT's --roi and --series say nothing about.
      options.target_mask = Session().read(target_file_);
    }
    if (!vessels_file_.empty()) options.vessels = Session().read(vessels_file_);
    return options;
  }

  AirwayMap read_map(const Session& session, const VideoFormat& format) {
    const Image image = session.read(input_);
    const Index voxels = image.geometry().voxel_count();
    const Index frames = format.expected_frames > 0 ? format.expected_frames : kFramesIfUnknown;
    const bool seeks_vessels = has_target() && vessels_file_.empty();
    context_ = session.computing.open(
        voxels, cost::of_navigating(voxels, frames) + (seeks_vessels ? cost::kAnalyze : 0));
    return {*context_, image, seeds_.resolve(session, image.geometry())};
  }

  std::optional<Camera> fit_lens(const Session& session, const AirwayMap& map, const NavigateOptions& options,
                                 const VideoFormat& format, OutputFolder& folder) const {
    const auto fitted = Navigator::fit_lens(
        map, [&] { return video_.reopen(format); }, options);
    if (!fitted) return fitted;
    write_camera(fitted->cropped({-format.crop.x, -format.crop.y, format.full_width, format.full_height}),
                 folder.stage(kLens));
    session.note(fmt::format("fitted a focal length of {:.1f} pixels, and a k1 of {:.2f}", fitted->fx,
                             fitted->distortion[0]));
    return fitted;
  }

  Report conclude(const Session& session, const PoseTally& tally, const std::optional<BiopsyPlan>& plan,
                  const std::vector<std::string>& warnings) {
    session.note(fmt::format("followed {} frames, and was lost in {}", tally.frames, tally.lost));
    const auto frames = static_cast<double>(std::max<Index>(tally.frames, 1));
    Report report = with_warnings(warnings);
    report.text("output", output_.string())
        .text("device", tubula::name(context_->device()))
        .count("frames", tally.frames)
        .count("lost_frames", tally.lost)
        .number("mean_confidence", tally.confidence / frames)
        .number("renders_per_frame", static_cast<double>(tally.renders) / frames);
    return plan ? report.section("target", plan_report(*plan)) : report;
  }

  std::filesystem::path input_;
  std::filesystem::path output_;
  VideoOptions video_;
  SeedOptions seeds_;
  std::vector<double> start_;
  std::vector<double> target_point_;
  std::filesystem::path target_file_;
  std::filesystem::path vessels_file_;
  Similarity similarity_ = Similarity::shading;
  bool no_prediction_ = false;
  bool no_video_ = false;
  std::optional<Context> context_;
};

}  // namespace

std::unique_ptr<Command> make_navigate_command() {
  return std::make_unique<NavigateCommand>();
}

}  // namespace tubula::cli
