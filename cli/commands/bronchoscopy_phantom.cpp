#include "cli/commands/bronchoscopy_phantom.hpp"

#include <fmt/format.h>

#include <numbers>

#include "cli/options/shared_options.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/camera_io.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/video/frame_files.hpp"
#include "tubula/io/video/source.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::cli {
namespace {

namespace fs = std::filesystem;

using Truth = std::vector<BronchoscopyFrame>;

constexpr const char* kPosesHeader = "frame,time_s,x_mm,y_mm,z_mm,qw,qx,qy,qz,branch,confidence\n";
constexpr const char* kMotionHeader =
    "frame,time_s,flare_x_px,flare_y_px,roll_deg,advance_mm,shift_x_mm,shift_y_mm,confidence\n";

/// The files of an earlier phantom, which is known by its two tables.
FileNames film_in(const fs::path& folder) {
  if (!start_of(folder / "poses.csv").starts_with(kPosesHeader) ||
      !start_of(folder / "motion.csv").starts_with(kMotionHeader))
    return {};
  FileNames names = frames_in(folder, "frames");
  names.insert({"camera.json", "poses.csv", "motion.csv"});
  return names;
}

double time_of(std::size_t frame) {
  return static_cast<double>(frame) / kUsualFrameRate;
}

std::string poses_table(const Truth& truth) {
  std::string text = kPosesHeader;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const Vec3& at = truth[i].pose.position;
    const Quaternion q = truth[i].pose.quaternion();
    text += fmt::format("{},{:.2f},{:.6f},{:.6f},{:.6f},{:.9f},{:.9f},{:.9f},{:.9f},{},{:d}\n", i, time_of(i),
                        at.x, at.y, at.z, q.w, q.x, q.y, q.z, truth[i].branch,
                        truth[i].artefact == Artefact::none);
  }
  return text;
}

std::string motion_table(const Truth& truth) {
  std::string text = kMotionHeader;
  for (std::size_t i = 0; i < truth.size(); ++i) {
    const BronchoscopyFrame& now = truth[i];
    const BronchoscopyFrame& before = truth[i == 0 ? 0 : i - 1];
    const Vec3 shift = before.pose.to_camera(now.pose.position - before.pose.position);
    const double roll = turn_between(before.pose, now.pose).z * 180 / std::numbers::pi;
    const std::string flare = now.flare ? fmt::format("{:.3f},{:.3f}", now.flare->x, now.flare->y) : ",";
    const bool is_visible = i > 0 && now.artefact == Artefact::none && before.artefact == Artefact::none;
    text += fmt::format("{},{:.2f},{},{:.6f},{:.6f},{:.6f},{:.6f},{:d}\n", i, time_of(i), flare, roll,
                        shift.z, shift.x, shift.y, is_visible);
  }
  return text;
}

double length_of(const Truth& truth) {
  double length = 0;
  for (std::size_t i = 1; i < truth.size(); ++i)
    length += distance(truth[i - 1].pose.position, truth[i].pose.position);
  return length;
}

std::vector<double> position_of(const BronchoscopyFrame& frame) {
  return {frame.pose.position.x, frame.pose.position.y, frame.pose.position.z};
}

}  // namespace

void BronchoscopyMaker::declare(Arguments& arguments) {
  arguments.path({"--mask", "FILE", "Bronchoscopy: the airway to fly through, in place of a cylinder"},
                 mask_);
  arguments.number({"--frames", "N", "Bronchoscopy: the video's length"}, options_.frames, {1, 1e6});
  arguments.path({"--camera", "FILE", "Bronchoscopy: the camera to film with"}, camera_);
  arguments.number({"--radius", "MM", "Bronchoscopy: the cylinder's radius"}, radius_, {1, 50}).default_text =
      fmt::format("{}", options_.radius);
  arguments.flag("--no-flare", "Bronchoscopy: leave the cylinder's far end dark", no_flare_);
  arguments.number({"--wander", "FACTOR", "Bronchoscopy: how far the camera strays; 0 keeps it on the axis"},
                   options_.wander, {0, 2});
  arguments.number({"--noise", "SD", "Bronchoscopy: the noise in grey levels"}, options_.noise, {0, 255});
  arguments.number({"--blurs", "N", "Bronchoscopy: spells out of focus"}, options_.blurs, kNotNegative);
  arguments.number({"--bubbles", "N", "Bronchoscopy: spells of foam on the lens"}, options_.bubbles,
                   kNotNegative);
  arguments.number({"--contacts", "N", "Bronchoscopy: spells of the lens on the wall"}, options_.contacts,
                   kNotNegative);
}

Camera BronchoscopyMaker::camera(const std::vector<Index>& size) const {
  if (size.size() > 2) throw usage_error("<size> takes a frame's width and height; give two numbers");
  if (camera_.empty())
    return size.empty() ? bronchoscope_camera() : bronchoscope_camera(size.front(), size.back());
  if (!size.empty()) throw usage_error("<camera> sets the frames' size; leave out <size>");
  const Camera given = read_camera(camera_);
  if (given.width == 0) fail_to_read(camera_, "it states no size; add image_width and image_height");
  return given;
}

BronchoscopyPhantom BronchoscopyMaker::in_mask(const Context& context, const Image& mask) const {
  try {
    return {context, mask, analyze_mask(context, mask).graph, options_};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::input) throw;
    throw Error(error.kind(), fmt::format("cannot fly through {}: {}", mask_.string(), error.what()));
  }
}

Report BronchoscopyMaker::make(const Session& session, const fs::path& folder, std::uint64_t seed,
                               const std::vector<Index>& size) {
  if (mask_.empty()) session.refuse_image_options("a cylinder");
  if (!mask_.empty() && (radius_ || no_flare_))
    throw usage_error("<radius> and <flare=false> are for the cylinder; leave them out with <mask>");
  options_.seed = seed;
  options_.camera = camera(size);
  options_.radius = radius_.value_or(options_.radius);
  options_.flare = !no_flare_;
  OutputFolder output = session.output_folder(
      folder, {"camera.json", "poses.csv", "motion.csv", frame_file("frames", 0)}, film_in(folder));
  const Image mask = mask_.empty() ? Image() : read_mask(session, mask_, {});
  // Frames are drawn on the host, so a GPU would take no work off it.
  const Context context = session.computing.open(1, 0);
  const BronchoscopyPhantom phantom =
      mask.empty() ? BronchoscopyPhantom(context, options_) : in_mask(context, mask);
  const Truth& truth = phantom.truth();
  for (Index frame = 0; frame < options_.frames; ++frame) {
    stage_frame(output, "frames", frame, phantom.draw(frame));
    report_progress(context, "drawing",
                    static_cast<double>(frame + 1) / static_cast<double>(options_.frames));
  }
  drop_later_frames(output, folder, "frames", options_.frames);
  write_camera(options_.camera, output.stage("camera.json"));
  write_file(output.stage("poses.csv"), {poses_table(truth)});
  write_file(output.stage("motion.csv"), {motion_table(truth)});
  output.commit();
  session.note(
      fmt::format("wrote {} frames, over {:.0f} mm, to {}", truth.size(), length_of(truth), folder.string()));
  return Report()
      .text("output", folder.string())
      .text("device", name(context.device()))
      .count("frames", options_.frames)
      .number("path_length", length_of(truth))
      .numbers("start", position_of(truth.front()))
      .numbers("end", position_of(truth.back()));
}

}  // namespace tubula::cli
