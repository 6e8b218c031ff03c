// Times a colour photograph in host memory to its graph, mask and measures in host memory.

#include <algorithm>

#include "common.hpp"
#include "tubula/pipeline/chain.hpp"
#include "tubula/pipeline/presets.hpp"

namespace tubula::bench {
namespace {

json time_retina(const Context& context, const Image& volume, const json& request) {
  // The three colours arrive as the volume's x axis.
  const Index3& size = volume.geometry().size;
  Image photograph({.size = {size.y, size.z, 1}, .units = Units::pixels}, PixelType::uint8, 3);
  std::copy_n(volume.data<std::int16_t>(), photograph.byte_count(), photograph.data<std::uint8_t>());

  Analysis analysis;
  const auto work = [&] {
    analysis = run_pipeline(context, photograph, {}, recipe_of(Preset::retina));
    add_measures(context, analysis);
  };
  json report = measure(context, request, work);
  report["stages"] = stages_of(work);
  report["whole"] = measure(context, request, [&] { analysis = analyze(context, photograph); })["seconds"];
  report["branches"] = analysis.graph.branches.size();
  report["length"] = analysis.graph.total_length();
  return report;
}

const Job kRetinaJob("retina", time_retina);

}  // namespace
}  // namespace tubula::bench
