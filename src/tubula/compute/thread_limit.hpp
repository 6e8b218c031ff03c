#pragma once

namespace tubula {

/// Bounds the threads of the whole process from now on, also for work that is given no context, such as
/// compressing a file. It is for a program, not for a library's user.
void limit_process_threads(int threads);

}  // namespace tubula
