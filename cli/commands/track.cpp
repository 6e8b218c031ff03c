#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "cli/command.hpp"
#include "cli/options/video_options.hpp"
#include "tubula/compute/progress.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/numbered_slices.hpp"
#include "tubula/navigate/display/tracker_plot.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

namespace fs = std::filesystem;

constexpr Index kFramesPerReport = 16;
constexpr std::string_view kHeader =
    "frame,time_s,flare_x_px,flare_y_px,roll_deg,advance_mm,shift_x_mm,shift_y_mm,confidence\n";

std::string row_of(const VideoFrame& frame, const Motion& motion) {
  return fmt::format("{},{:.6f},{:.2f},{:.2f},{:.5f},{:.5f},{:.5f},{:.5f},{:.3f}\n", frame.number,
                     frame.time_s, motion.flare_px.x, motion.flare_px.y, motion.turn_deg.z, motion.shift_mm.z,
                     motion.shift_mm.x, motion.shift_mm.y, motion.confidence);
}

/// Whether an earlier run drew `plot` for `table`, going by the table's columns and the size in the PNG
/// header.
bool is_earlier_plot(const fs::path& plot, const fs::path& table) {
  std::string size = "IHDR";
  for (const int side : {tracking::PathPlot::kWidth, tracking::PathPlot::kHeight})
    size += {0, 0, static_cast<char>(side / 256), static_cast<char>(side % 256)};
  return start_of(table).starts_with(kHeader) && start_of(plot).find(size) != std::string::npos;
}

/// How many frames were of each kind. The first and the repeated ones have no motion, and are neither
/// doubtful nor lost.
struct FrameCounts {
  Index frames = 0;
  Index doubtful = 0;
  Index lost = 0;
  Index repeated = 0;
  Index with_flare = 0;

  void add(const Motion& motion) {
    with_flare += motion.landmark == Landmark::flare ? 1 : 0;
    repeated += motion.repeated ? 1 : 0;
    if (frames++ == 0 || motion.repeated) return;
    doubtful += motion.confidence < 0.5 ? 1 : 0;
    lost += motion.confidence == 0 ? 1 : 0;
  }
};

class TrackCommand : public Command {
 public:
  std::string name() const override { return "track"; }
  std::string summary() const override { return "Measure a bronchoscope's motion from its video"; }

  void declare(Arguments& arguments) override {
    video_.declare(arguments);
    arguments.output({"-o,--output", "FILE", "The table of motions, as CSV"}, output_).required = true;
    arguments.number({"--radius", "MM", "The airway's radius, to which all lengths are in proportion"},
                     radius_, {0.01, 1000});
    arguments.output({"--plot", "FILE", "The picture of the path (default the table's name with .png)"},
                     plot_);
    arguments.output(
        {"--overlay", "VIDEO", "Also draw the flare and the strips, to an .mp4 file or a folder"}, overlay_);
  }

  std::vector<std::string> refused_options() const override {
    return {"--roi", "--spacing", "--series", "--frame"};
  }

  Report run(const Session& session) override {
    session.refuse_image_options("track");
    settle_names(session);
    OutputFolder folder = session.output_file(output_);
    std::optional<ImageOutput> plot_file;
    if (!plot_.empty()) {
      plot_file.emplace(session, plot_);
      plot_file->check_holds({.size = {2, 2, 1}, .units = Units::pixels}, PixelType::uint8, 3);
    }
    session.inputs.refuse_to_replace(overlay_);
    if (fs::is_directory(overlay_)) {
      for (const fs::path& frame : numbered_pictures(overlay_)) session.inputs.refuse_to_replace(frame);
    }
    VideoReader reader = video_.open(session);
    const VideoFormat format = reader.format();
    std::optional<VideoWriter> overlay;
    if (!overlay_.empty())
      overlay.emplace(overlay_, format.frame_rate, session.overwrite() == Overwrite::allow);
    const Camera camera = video_.camera(session, format);
    const Context context = session.computing.open(format.expected_frames, cost::kTrackFrame);
    Tracker tracker(context, camera);

    OutputFile table(folder.stage(output_.filename()));
    const auto add_row = [&](const std::string& row) {
      table.append(row);
      video_.show(row);
    };
    add_row(std::string(kHeader));
    tracking::PathPlot plot;
    FrameCounts tally;
    video_.rewind(reader);
    for (VideoFrame frame{tracker.make_frame(format.channels)}; video_.read(reader, frame);) {
      const Motion motion = tracker.track(frame.picture, radius_);
      add_row(row_of(frame, motion));
      plot.add(frame.time_s, motion);
      tally.add(motion);
      if (overlay) overlay->write(tracking::draw_overlay(tracker, frame.picture, motion));
      if (frame.number % kFramesPerReport == 0 && frame.number < format.expected_frames)
        report_progress(context, "tracking",
                        static_cast<double>(frame.number) / static_cast<double>(format.expected_frames));
    }
    table.close();
    if (plot_file) plot_file->stage(plot.draw());
    if (overlay) overlay->commit();
    folder.commit();
    session.note(fmt::format("wrote {}", output_.string()));
    if (plot_file) plot_file->commit();
    if (overlay) session.note(fmt::format("wrote {}", overlay_.string()));
    tell(session, tally, plot.end());

    Report report;
    report.text("output", output_.string());
    if (plot_file) report.text("plot", plot_.string());
    if (overlay) report.text("overlay", overlay_.string());
    return report.text("device", tubula::name(context.device()))
        .text("camera", video_.is_calibrated() ? "calibrated" : "assumed")
        .counts("crop", crop_of(format))
        .number("radius_mm", radius_)
        .count("frames", tally.frames)
        .count("flare_frames", tally.with_flare)
        .count("repeated_frames", tally.repeated)
        .count("doubtful_frames", tally.doubtful)
        .count("lost_frames", tally.lost)
        .number("advance_mm", plot.end().advance_mm)
        .number("roll_deg", plot.end().roll_deg);
  }

 private:
  void settle_names(const Session& session) {
    if (!output_.has_filename() || fs::is_directory(output_)) {
      throw usage_error("-o {} is a folder; name a file, such as {}", output_.string(),
                        (output_ / "motion.csv").string());
    }
    std::error_code ignored;
    const bool is_plot_unasked = plot_.empty();
    if (is_plot_unasked && fs::equivalent(fs::absolute(output_).parent_path(), video_.path(), ignored)) {
      session.note(
          "no plot is drawn among the frames, where it would count as one; name a place with --plot");
    } else if (is_plot_unasked) {
      plot_ = fs::path(output_).replace_extension(".png");
    }
    std::vector<fs::path> seen;
    for (const fs::path& path : {video_.path(), output_, plot_, overlay_}) {
      if (path.empty()) continue;
      const fs::path full = fs::weakly_canonical(fs::absolute(path) / "", ignored);
      if (!full.empty() && std::ranges::find(seen, full) != seen.end()) {
        throw usage_error(
            "{} is named twice; give the video, the table, the plot and the overlay a name each",
            path.string());
      }
      seen.push_back(full);
    }
    // A picture that nobody asked for must neither stand in the way of the table nor replace the user's.
    if (is_plot_unasked && fs::exists(plot_, ignored) && !is_earlier_plot(plot_, output_)) {
      session.note(
          fmt::format("{} exists already, so no plot is drawn; name a place with --plot", plot_.string()));
      plot_.clear();
    }
  }

  void tell(const Session& session, const FrameCounts& tally, const tracking::PathPlot::Point& end) const {
    session.note(fmt::format(
        "{} frame{}: advanced {:.1f} mm in an airway of radius {:g} mm, and rolled {:.1f} degrees",
        tally.frames, tally.frames == 1 ? "" : "s", end.advance_mm, radius_, end.roll_deg));
    if (tally.repeated > 0)
      session.note(fmt::format("{} of them only repeat the frame before", tally.repeated));
    if (tally.doubtful == 0) return;
    session.note(fmt::format("{} of them are doubtful, and {} of those add no motion{}", tally.doubtful,
                             tally.lost,
                             2 * tally.doubtful > tally.frames - tally.repeated
                                 ? "; check the picture with --overlay, or record with less compression"
                                 : ""));
  }

  VideoOptions video_;
  fs::path output_;
  fs::path plot_;
  fs::path overlay_;
  double radius_ = kAssumedAirwayRadius;
};

}  // namespace

std::unique_ptr<Command> make_track_command() {
  return std::make_unique<TrackCommand>();
}

}  // namespace tubula::cli
