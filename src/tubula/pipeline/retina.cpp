#include "tubula/pipeline/retina.hpp"

#include "tubula/core/error.hpp"

namespace tubula {

bool is_fundus(const Context&, const Image&) {
  return false;
}

Analysis analyze_retina(const Context&, const Image&, const AnalyzeOptions&) {
  throw Error(ErrorKind::usage, "--preset retina is not built yet");
}

}  // namespace tubula
