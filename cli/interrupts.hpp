#pragma once

namespace tubula::cli {

/// From now on SIGINT, SIGTERM and SIGHUP remove all unfinished output, and then end the program as they
/// otherwise would. That happens on a thread of its own, so it waits for no stage, decoder or GPU.
void clean_up_when_interrupted();

}  // namespace tubula::cli
