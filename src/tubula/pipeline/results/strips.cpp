#include "tubula/pipeline/results/strips.hpp"

#include <algorithm>
#include <utility>

#include "tubula/compute/parallel.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/pipeline/prepare/scan.hpp"
#include "tubula/render/reformat/finding_strip.hpp"

namespace tubula {

struct Strips {
  std::vector<FindingRoute> routes;
  std::vector<Strip> cuts;

  const Strip* along(const FindingRoute& route) const {
    const auto found = std::ranges::find_if(routes, [&](const FindingRoute& other) {
      return other.target == route.target && other.width == route.width &&
             other.line.points == route.line.points;
    });
    return found == routes.end() ? nullptr : &cuts[found - routes.begin()];
  }
};

void add_strips(const Context& context, const Image& image, Analysis& analysis) {
  std::vector<std::string> given_already;
  const Image placed = placed_for_measuring(image, given_already);
  const Index confident = std::ranges::count_if(analysis.measures.findings, [](const Finding& finding) {
    return finding.confidence >= Finding::kConfident;
  });
  Strips strips{
      finding_routes(analysis.graph, analysis.measures, std::clamp(confident, kFewestStrips, kMostStrips))};
  strips.cuts.resize(strips.routes.size());
  const auto cut = [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) strips.cuts[i] = cut_strip(context, placed, strips.routes[i]);
  };
  // Only one thread may give a GPU work.
  if (image.device() == Device::cuda) {
    cut(0, std::ssize(strips.cuts));
  } else {
    parallel_for(context, std::ssize(strips.cuts), 1, cut);
  }
  analysis.strips = std::make_shared<const Strips>(std::move(strips));
  end_stage(context, "strips");
}

std::vector<FindingView> finding_views(const Analysis& analysis) {
  std::vector<FindingView> views;
  for (const FindingRoute& route :
       finding_routes(analysis.graph, analysis.measures, analysis.measures.findings.size())) {
    FindingView& view = views.emplace_back(lay_out(route));
    const Strip* strip = analysis.strips ? analysis.strips->along(route) : nullptr;
    if (strip == nullptr) continue;
    view.picture = strip->picture;
    view.window = {strip->window.low, strip->window.high};
  }
  return views;
}

}  // namespace tubula
