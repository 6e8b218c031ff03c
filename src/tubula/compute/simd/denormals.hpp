#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace tubula {

/// While it lives, this thread rounds results under 1e-38 to zero, as the GPU does. The tails of smoothing
/// into an empty background are full of such numbers, and many x86 processors take a hundred cycles over
/// each.
class FlushDenormals {
 public:
#ifdef __SSE2__
  FlushDenormals() {
    _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON);
  }
  ~FlushDenormals() {
    _mm_setcsr(before_);
  }
#else
  FlushDenormals() = default;
#endif
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

#ifdef __SSE2__
 private:
  unsigned before_ = _mm_getcsr();
#endif
};

}  // namespace tubula
