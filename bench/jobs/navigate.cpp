// Follows phantom fly-throughs of an airway mask, and reports each frame's error, renders and time.

#include "tubula/pipeline/navigate.hpp"

#include "common.hpp"
#include "tubula/core/vector_math.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/phantom/bronchoscopy.hpp"
#include "tubula/pipeline/analyze.hpp"

namespace tubula::bench {
namespace {

json follow(const AirwayMap& map, const Camera& camera, const json& variant, const std::vector<Image>& frames,
            const std::vector<BronchoscopyFrame>& truth) {
  Navigator navigator(
      map, camera,
      {.similarity = variant.at("information") ? Similarity::mutual_information : Similarity::shading,
       .predict = variant.at("predict")});
  json run;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const auto start = std::chrono::steady_clock::now();
    const Placement placement = navigator.locate(frames[i]);
    run["seconds"].push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    run["mm"].push_back(distance(placement.pose.position, truth[i].pose.position));
    run["radians"].push_back(norm(turn_between(placement.pose, truth[i].pose)));
    run["lost"].push_back(placement.lost);
    run["spoiled"].push_back(truth[i].artefact != Artefact::none);
    run["renders"].push_back(placement.renders);
  }
  return run;
}

json time_navigation(const Context& context, const Image& /*volume*/, const json& request) {
  const Context host({.threads = context.threads()});
  const Image mask = read_image(request.at("mask").get<std::string>());
  const bool has_scan = request.at("scan") != request.at("mask");
  const AirwayMap map(context, has_scan ? read_image(request.at("scan").get<std::string>()) : mask);
  const Graph graph = has_scan ? analyze_mask(context, mask).graph : map.graph();
  json paths;
  for (const json& seed : request.at("seeds")) {
    const int artefacts = request.at("spells");
    const BronchoscopyOptions options{
        .camera = bronchoscope_camera(request.at("picture").at(0), request.at("picture").at(1)),
        .frames = request.at("frames"),
        .seed = seed,
        .blurs = artefacts,
        .bubbles = artefacts,
        .contacts = artefacts};
    const BronchoscopyPhantom phantom(host, mask, graph, options);
    std::vector<Image> frames;
    frames.reserve(options.frames);
    for (Index i = 0; i < options.frames; ++i) frames.push_back(phantom.draw(i));
    json runs;
    for (const json& variant : request.at("variants"))
      runs.push_back(follow(map, options.camera, variant, frames, phantom.truth()));
    paths.push_back(runs);
  }
  return {{"paths", paths}, {"peak_memory", context.peak_memory()}};
}

const Job kNavigateJob("navigate", time_navigation);

}  // namespace
}  // namespace tubula::bench
