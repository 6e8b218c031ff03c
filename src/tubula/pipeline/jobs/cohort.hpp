#pragma once

#include "tubula/pipeline/jobs/cohort_table.hpp"
#include "tubula/pipeline/jobs/job.hpp"

namespace tubula {

/// A cohort that ran to its end, but not on every input. Its kind is that of the first failure.
struct CohortFailure : Error {
  CohortFailure(const Error& error, Report cohort) : Error(error), report(std::move(cohort)) {}
  Report report;
};

/// A job on each of several inputs, whose cohort.csv is kept up to date. If one fails, the others go on.
class Cohort {
 public:
  /// The job has been prepared. Both must outlive the cohort.
  Cohort(const Session& session, const Job& job);

  /// Other threads read the next few inputs, and compute and write several at once. The session's progress
  /// callback is told of the stage "cohort" between inputs, and of "analysing" meanwhile.
  void run();

  /// In place of `run`, for a caller that has each input done by a `run_job` of its own: the rows that are to
  /// be done, and whose folders may be written.
  std::vector<std::size_t> hand_out();
  const Destination& destination(std::size_t row) const { return destinations_.at(row); }
  void take_back(std::size_t row, const std::optional<Error>& error);
  void write_table() { table_.write(); }

  /// The counts of inputs. If any failed, it throws them in a `CohortFailure`.
  Report finish() const;

 private:
  struct Case;

  Case read(std::size_t row) const;
  Case compute_and_write(Case item, const Context& context) const;
  void enter(const Case& item);
  std::string label_of(std::size_t row) const;
  void fail(std::size_t row, const Error& error);

  const Session& session_;
  Session reading_;  ///< With a share of the threads, since several inputs are read at once.
  const Job& job_;
  std::vector<Destination> destinations_;
  std::vector<std::size_t> rows_;  ///< Those that are not done already.

  CohortTable table_;
  std::vector<ErrorKind> failures_;
};

/// A folder of its own for each input, once, in the order given. The names do not depend on that order, and
/// an input keeps the folder that an earlier run gave it.
std::vector<Destination> assign_folders(const Session& session, const Job& job);

}  // namespace tubula
