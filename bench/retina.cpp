// Times a colour photograph in host memory to its graph, mask and measures in host memory.

#include "tubula/pipeline/retina.hpp"

#include <algorithm>

#include "common.hpp"
#include "tubula/pipeline/measuring.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    // The three colours arrive as the volume's x axis.
    const Index3& size = volume.geometry().size;
    Image photograph({.size = {size.y, size.z, 1}, .units = Units::pixels}, PixelType::uint8, 3);
    std::copy_n(volume.data<std::int16_t>(), photograph.byte_count(), photograph.data<std::uint8_t>());

    Analysis analysis;
    const auto work = [&] {
      analysis = find_retinal_vessels(context, photograph, {.preset = Preset::retina});
      add_measures(context, analysis);
    };
    bench::json report = bench::measure(context, request, work);
    report["whole"] =
        bench::measure(context, request, [&] { analysis = analyze(context, photograph); })["seconds"];
    report["branches"] = analysis.graph.branches.size();
    return report;
  });
}
