// Times an active contour from an image on the host to a mask on the host.

#include "tubula/segment/contour.hpp"

#include "common.hpp"

namespace tubula::bench {
namespace {

json time_contour(const Context& context, const Image& volume, const json& request) {
  const json& seed = request.at("seed");
  const std::vector<Vec3> seeds{volume.geometry().index_to_world({seed.at(0), seed.at(1), seed.at(2)})};
  const ContourOptions options{request.at("snake") ? ContourMethod::snake : ContourMethod::chan_vese};
  Contour result;
  json report = measure(context, request, [&] { result = contour(context, volume, seeds, options); });
  write_volume(result.mask, request.at("output"));
  return report;
}

const Job kContourJob("contour", time_contour);

}  // namespace
}  // namespace tubula::bench
