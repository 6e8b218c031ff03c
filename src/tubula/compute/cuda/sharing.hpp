#pragma once

// For sharing a process with other GPU code, such as PyTorch. Only a CUDA build defines these.

namespace tubula {

/// Makes a GPU the calling thread's current one, and returns the one that was, or -1 if it cannot.
int exchange_cuda_device(int ordinal) noexcept;

/// Waits for the work on every stream of a GPU, whoever queued it.
void wait_for_all_streams(int ordinal) noexcept;

}  // namespace tubula
