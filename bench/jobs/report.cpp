// The CPU time of an analysis from file to result folder, and that of its pictures and report alone.

#include "tubula/report/report.hpp"
#include "common.hpp"

#include <ctime>

#include "tubula/filters/values/convert.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/picture/encode.hpp"
#include "tubula/pipeline/results/results.hpp"
#include "tubula/pipeline/results/strips.hpp"
#include "tubula/render/overview/overview.hpp"

namespace tubula::bench {
namespace {

/// Summed over all threads.
template <class Work>
double cpu_seconds(const Work& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

json time_once(const Context& context, const std::filesystem::path& input,
               const std::filesystem::path& folder) {
  Image image;
  Analysis analysis;
  const double whole = cpu_seconds([&] {
    image = read_image(input);
    analysis = analyze(context, image);
    save(analysis, folder, true);
  });

  // The analysis projects floats that it needs anyway.
  const bool is_photograph = analysis.settings->preset == Preset::retina;
  const Image floats = is_photograph ? Image() : to_float(context, image);
  const double pictures = cpu_seconds([&] {
    const Image overview =
        is_photograph
            ? draw_overview(context, std::vector{photograph_view(context, image)}, analysis.graph)
            : draw_overview(context, projection_views(context, project(context, floats), analysis.graph),
                            analysis.graph);
    write_file(folder / "again.png", {encode_png(overview)});
  });
  const double report = cpu_seconds([&] {
    add_strips(context, image, analysis);
    write_file(folder / "again.html", {report_page(analysis.graph, analysis.measures, analysis.views,
                                                   finding_views(analysis), summary_of(analysis), "")});
  });
  std::filesystem::remove(folder / "again.png");
  std::filesystem::remove(folder / "again.html");
  return {{"whole", whole}, {"pictures", pictures}, {"report", report}};
}

json time_pictures(const Context& context, const Image& /*volume*/, const json& request) {
  json runs;
  for (int run = 0; run < request.at("repeats").get<int>(); ++run)
    runs.push_back(
        time_once(context, request.at("image").get<std::string>(), request.at("folder").get<std::string>()));
  return runs;
}

const Job kReportJob("report", time_pictures);

}  // namespace
}  // namespace tubula::bench
