#include "tubula/pipeline/liver.hpp"

#include "tubula/core/error.hpp"

namespace tubula {

Analysis analyze_liver(const Context&, const Image&, const AnalyzeOptions&) {
  throw Error(ErrorKind::usage, "--preset liver is not built yet");
}

}  // namespace tubula
