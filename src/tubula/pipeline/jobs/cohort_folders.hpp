#pragma once

#include "tubula/pipeline/jobs/job.hpp"

namespace tubula {

/// A folder of its own for each input, once, in the order given. The names do not depend on that order, and
/// an input keeps the folder that an earlier run gave it.
std::vector<Destination> assign_folders(const Session& session, const Job& job);

}  // namespace tubula
