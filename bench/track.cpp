// Times the tracker on frames that lie on the host, frame by frame and then stage by stage.

#include "common.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/navigate/tracker.hpp"

namespace {

using namespace tubula;
using bench::json;

std::vector<Image> read_frames(const json& request, const Camera& camera) {
  std::ifstream file(request.at("input").get<std::string>(), std::ios::binary);
  std::vector<Image> frames;
  while (file.peek() != EOF) {
    Image& frame =
        frames.emplace_back(Geometry{.size = {camera.width, camera.height, 1}}, PixelType::uint8, 3);
    file.read(static_cast<char*>(frame.bytes()), static_cast<std::streamsize>(frame.byte_count()));
  }
  return frames;
}

json benchmark(const json& request) {
  const Context context({.device = request.at("device") == "cuda" ? Device::cuda : Device::cpu,
                         .threads = request.at("threads")});
  const json& lens = request.at("camera");
  const Camera camera{lens.at("width"), lens.at("height"), lens.at("fx"),        lens.at("fy"),
                      lens.at("cx"),    lens.at("cy"),     lens.at("distortion")};
  const std::vector<Image> frames = read_frames(request, camera);
  Tracker tracker(context, camera);
  json report{{"device", context.description()}};
  for (const Image& frame : frames) {
    const Motion motion = tracker.track(frame, request.at("radius"));
    report["motions"].push_back(
        {motion.turn_deg.z, motion.shift_mm.z, motion.shift_mm.x, motion.shift_mm.y, motion.confidence});
  }
  report["first_memory"] = context.peak_memory();

  for (int run = 0; run < request.at("repeats"); ++run) {
    for (const bool by_stage : {false, true}) {
      tracker.reset();
      tracker.track(frames[0]);
      for (std::size_t i = 1; i < frames.size(); ++i) {
        if (by_stage) {
          const Timings timings;
          tracker.track(frames[i]);
          for (const auto& stage : timings.stages())
            report["stages"][std::string(stage.name)].push_back(stage.seconds);
        } else {
          const auto start = std::chrono::steady_clock::now();
          tracker.track(frames[i]);
          const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
          report["seconds"].push_back(taken.count());
        }
      }
    }
  }
  report["peak_memory"] = context.peak_memory();
  return report;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("run this through bench/track.py");
    std::cout << benchmark(json::parse(argv[1])) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
