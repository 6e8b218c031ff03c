#include "tubula/filters/smooth/scales.hpp"

#include <algorithm>
#include <cmath>

#include "tubula/core/message.hpp"

namespace tubula {

void check_sigmas(const std::vector<double>& sigmas) {
  for (const double sigma : sigmas) {
    if (!std::isfinite(sigma) || sigma <= 0) {
      throw Error(ErrorKind::usage,
                  worded("<sigmas> holds {}; give positive widths, such as 0.5,1,2", sigma));
    }
  }
}

std::vector<double> ascending(std::vector<double> sigmas) {
  std::ranges::sort(sigmas);
  sigmas.erase(std::unique(sigmas.begin(), sigmas.end()), sigmas.end());
  return sigmas;
}

}  // namespace tubula
