// Times the tracker on frames that lie on the host, frame by frame and then stage by stage.

#include <cstring>

#include "common.hpp"
#include "tubula/navigate/tracker.hpp"

namespace tubula::bench {
namespace {

/// Each slice of `film` holds the bytes of an RGB frame.
std::vector<Image> frames_of(const Image& film, const Tracker& tracker, bool pageable) {
  std::vector<Image> frames;
  for (Index i = 0; i < film.geometry().size.z; ++i) {
    Image& frame = frames.emplace_back(tracker.make_frame());
    if (pageable) frame = Image(frame.geometry(), PixelType::uint8, 3);
    std::memcpy(frame.bytes(), film.data<std::uint8_t>() + i * frame.byte_count(), frame.byte_count());
  }
  return frames;
}

/// Calls `take` for every frame that has one before it, in as many runs as the request asks for.
template <class Take>
void replay(Tracker& tracker, const std::vector<Image>& frames, const json& request, const Take& take) {
  for (int run = 0; run < request.at("repeats"); ++run) {
    tracker.reset();
    tracker.track(frames[0]);
    for (std::size_t i = 1; i < frames.size(); ++i) take(frames[i]);
  }
}

json time_tracking(const Context& context, const Image& film, const json& request) {
  const json& lens = request.at("camera");
  const Camera camera{lens.at("width"), lens.at("height"), lens.at("fx"),        lens.at("fy"),
                      lens.at("cx"),    lens.at("cy"),     lens.at("distortion")};
  Tracker tracker(context, camera);
  const std::vector<Image> frames = frames_of(film, tracker, request.at("pageable"));
  json report;
  for (const Image& frame : frames) {
    const Motion motion = tracker.track(frame, request.at("radius"));
    report["motions"].push_back(
        {motion.turn_deg.z, motion.shift_mm.z, motion.shift_mm.x, motion.shift_mm.y, motion.confidence});
  }
  replay(tracker, frames, request, [&](const Image& frame) {
    const auto start = std::chrono::steady_clock::now();
    tracker.track(frame);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    report["seconds"].push_back(taken.count());
  });
  replay(tracker, frames, request, [&](const Image& frame) {
    const Timings timings;
    tracker.track(frame);
    for (const auto& [name, seconds] : timings.stages())
      report["steps"][std::string(name)].push_back(seconds);
  });
  report["peak_memory"] = context.peak_memory();
  return report;
}

const Job kTrackJob("track", time_tracking);

}  // namespace
}  // namespace tubula::bench
