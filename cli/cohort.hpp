#pragma once

#include "cli/job.hpp"

namespace tubula::cli {

/// Runs a job on each of its inputs, and keeps cohort.csv up to date. If any fails, the others go on; at the
/// end the report is printed here, and an error of the first failure's kind is thrown.
Report run_cohort(const Session& session, const Job& job);

}  // namespace tubula::cli
