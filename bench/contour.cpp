// Times an active contour from an image on the host to a mask on the host.

#include "tubula/segment/contour.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& volume, const bench::json& request) {
    const bench::json& seed = request.at("seed");
    const std::vector<Vec3> seeds{volume.geometry().index_to_world({seed.at(0), seed.at(1), seed.at(2)})};
    const ContourOptions options{request.at("snake") ? ContourMethod::snake : ContourMethod::chan_vese};
    Contour result;
    bench::json report =
        bench::measure(context, request, [&] { result = contour(context, volume, seeds, options); });
    bench::write_volume(result.mask, request.at("output"));
    return report;
  });
}
