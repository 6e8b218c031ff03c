// Times the thinning of a mask.

#include "tubula/centerline/thin.hpp"

#include "common.hpp"

int main(int argc, char** argv) {
  using namespace tubula;
  return bench::run(argc, argv, [](const Context& context, const Image& mask, const bench::json& request) {
    return bench::measure_filter(context, request, mask,
                                 [&](const Image& input) { return thin(context, input); });
  });
}
