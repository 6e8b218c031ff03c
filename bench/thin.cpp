// Times the thinning of a mask that is already on the device.

#include "tubula/centerline/thin.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& mask, const bench::json& request) {
    const Image resident = to_device(context, mask);
    bench::json report = bench::measure(context, request, [&] { thin(context, resident); });
    bench::write_volume(to_host(context, thin(context, resident)), request.at("output"));
    return report;
  });
}
