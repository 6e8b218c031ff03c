// Times `analyze` from a scan or a mask in host memory to the measured graph, the mask and the overview
// there. The request may name a `file` in place of the volume, and a `preset`.

#include "tubula/pipeline/analyze.hpp"

#include "common.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula::bench {
namespace {

json time_analysis(const Context& context, const Image& volume, const json& request) {
  const Image image = request.contains("file") ? read_image(request.at("file").get<std::string>()) : volume;
  AnalyzeOptions options;
  for (const Preset preset : {Preset::airway, Preset::lung, Preset::liver}) {
    if (request.value("preset", "") == name(preset)) options.preset = preset;
  }
  Graph graph;
  const auto work = [&] {
    graph = (request.value("mask", false) ? analyze_mask(context, image) : analyze(context, image, options))
                .graph;
  };
  json report = measure(context, request, work);
  report["branches"] = graph.branches.size();
  report["length"] = graph.total_length();
  report["stages"] = stages_of(work);
  return report;
}

const Job kAnalyzeJob("analyze", time_analysis);

}  // namespace
}  // namespace tubula::bench
