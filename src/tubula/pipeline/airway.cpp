#include "tubula/pipeline/airway.hpp"

#include "tubula/core/error.hpp"

namespace tubula {

Analysis analyze_airway(const Context&, const Image&, const AnalyzeOptions&) {
  throw Error(ErrorKind::usage, "--preset airway is not built yet");
}

}  // namespace tubula
