// The CPU time of an analysis from file to result folder, and that of its pictures and report alone.

#include "tubula/report/report.hpp"

#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>

#include "tubula/filters/convert.hpp"
#include "tubula/io/encode.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/pipeline/results.hpp"
#include "tubula/render/overview.hpp"
#include "tubula/render/photograph.hpp"

namespace {

using namespace tubula;

/// Summed over all threads.
template <class Work>
double cpu_seconds(const Work& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

nlohmann::json time_once(const Context& context, const std::filesystem::path& input,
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
    std::vector<Image> views;
    const Image overview = is_photograph
                               ? draw_on_photograph(image, analysis.graph, &views)
                               : draw_overview(context, project(context, floats), analysis.graph, &views);
    write_file(folder / "again.png", {encode_png(overview)});
  });
  const double report = cpu_seconds([&] {
    write_file(folder / "again.html",
               {report_page(analysis.graph, analysis.measures, analysis.views, summary_of(analysis), "")});
  });
  std::filesystem::remove(folder / "again.png");
  std::filesystem::remove(folder / "again.html");
  return {{"whole", whole}, {"pictures", pictures}, {"report", report}};
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 5) throw std::runtime_error("run this through bench/report.py");
    const Context context({.device = Device::cpu, .threads = std::stoi(argv[3])});
    nlohmann::json runs;
    for (int run = 0; run < std::stoi(argv[4]); ++run) runs.push_back(time_once(context, argv[1], argv[2]));
    std::cout << runs << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
