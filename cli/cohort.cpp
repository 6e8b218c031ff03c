#include "cli/cohort.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <future>
#include <iostream>
#include <memory>
#include <utility>

#include "cli/cohort_folders.hpp"
#include "cli/cohort_table.hpp"
#include "cli/failure.hpp"
#include "cli/options/analysis_output.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula::cli {
namespace {

/// An input on its way through reading, computing and writing.
struct Case {
  std::size_t row = 0;
  std::unique_ptr<ResultFolder> folder;
  Source source;
  MaskedImage input;
  Analysis analysis;
  std::optional<Error> error;

  /// Once a step has failed, the later ones are left out.
  template <class Step>
  void attempt(const Step& step) {
    try {
      if (!error) step();
    } catch (...) {
      error = current_error();
    }
  }
};

/// While the calling thread computes one input, others read the next few and write the last.
class Cohort {
 public:
  Cohort(const Session& session, const Job& job)
      : session_(session),
        job_(job),
        destinations_(assign_folders(session, job)),
        table_(job, destinations_, session.inputs()) {}

  Report run() {
    const std::vector<std::size_t> rows = rows_to_do();
    std::deque<std::future<Case>> reading;
    std::future<void> writing;
    std::size_t asked = 0;
    const auto read_up_to = [&](std::size_t end) {
      for (; asked < std::min(end, rows.size()); ++asked)
        reading.push_back(std::async(std::launch::async, &Cohort::read, this, rows[asked]));
    };
    const std::size_t ahead = session_.images_to_read_ahead();
    read_up_to(ahead);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Case item = reading.front().get();
      reading.pop_front();
      end_stage("reading");
      read_up_to(i + 1 + ahead);
      compute(item, static_cast<Index>(rows.size() - i));
      if (writing.valid()) writing.get();
      end_stage("writing");
      writing = std::async(std::launch::async, &Cohort::write, this, std::move(item));
    }
    if (writing.valid()) writing.get();
    table_.write();
    return finish(std::ssize(rows));
  }

  /// Leaves the inputs to the parent process, which spreads them over a cluster, and keeps only the table.
  /// A line "ROW INPUT FOLDER" goes out for each, where INPUT counts the arguments, and then an empty line.
  /// A line of JSON comes back for each, with its `row`, its exit `status` and any `error`.
  Report delegate() {
    const std::vector<std::size_t> rows = rows_to_do();
    std::size_t out = 0;
    auto input = job_.inputs.begin();
    for (const std::size_t row : rows) {
      const Destination& destination = destinations_[row];
      input = std::find(input, job_.inputs.end(), destination.input());
      try {
        destination.open(session_, job_);
        fmt::print("{} {} {}\n", row, input - job_.inputs.begin(), destination.folder().filename().string());
        ++out;
      } catch (const Error& error) {
        fail(row, error);
      }
    }
    table_.write();
    std::fputs("\n", stdout);
    std::fflush(stdout);
    for (std::string line; out > 0 && std::getline(std::cin, line); --out) {
      const Report outcome(line);
      const std::size_t row = std::stoul(outcome.field("/row"));
      const Destination& destination = destinations_.at(row);
      if (const int status = std::stoi(outcome.field("/status")); status != 0) {
        fail(row, Error(static_cast<ErrorKind>(status), outcome.field("/error")));
      } else {
        table_.set_done(row, Destination(destination.input(), destination.folder()).summary());
      }
      table_.write_if_due();
    }
    table_.write();
    if (out > 0) throw Error(ErrorKind::cancelled, "the cohort was stopped; run it again with --resume");
    return finish(std::ssize(rows));
  }

 private:
  void fail(std::size_t row, const Error& error) {
    table_.set_failed(row, error.what());
    failures_.push_back(error.kind());
  }

  /// Whatever is done gets its row at once, so that it survives if this run is stopped too.
  std::vector<std::size_t> rows_to_do() {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < destinations_.size(); ++row) {
      if (job_.resume && destinations_[row].is_done(session_, job_)) {
        table_.set_done(row, destinations_[row].summary());
      } else {
        rows.push_back(row);
      }
    }
    if (job_.resume) {
      session_.note(fmt::format("{} of {} inputs are done already", destinations_.size() - rows.size(),
                                destinations_.size()));
    }
    return rows;
  }

  Case read(std::size_t row) const {
    const Destination& destination = destinations_[row];
    Case item{.row = row};
    item.attempt([&] {
      item.folder = destination.open(session_, job_);
      item.source = destination.source(session_, job_);
      if (job_.is_graph(destination.input())) {
        item.analysis = job_.read_saved(session_, destination.input(), *item.folder);
        return;
      }
      const Image image = session_.read_as_stored(destination.input());
      const std::filesystem::path mask = job_.mask_for(destination.input());
      item.input = session_.adjusted(image, destination.input(),
                                     mask.empty() ? Image() : session_.read_as_stored(mask), mask);
      item.folder->check(mask_name(item.input.image.geometry().dimension()));
    });
    return item;
  }

  /// A device that cannot be opened ends the run, since it would fail every input.
  void compute(Case& item, Index inputs_left) {
    if (item.error) return;
    // The inputs that are left are taken to be like this one, so a small first one does not rule out the GPU.
    const Index voxels = item.input.image.geometry().voxel_count() * inputs_left;
    const bool wants_gpu = session_.would_try_gpu(voxels, job_.nanoseconds_per_voxel);
    if (!context_ || (wants_gpu && !tried_gpu_))
      context_ = session_.open_device(voxels, job_.nanoseconds_per_voxel);
    tried_gpu_ = tried_gpu_ || wants_gpu;
    end_stage("starting the device");
    item.attempt([&] {
      item.analysis = job_.is_graph(destinations_[item.row].input())
                          ? job_.measure_saved(*context_, std::move(item.analysis))
                          : job_.analyze(*context_, item.input);
    });
    item.input = {};
  }

  void write(Case handed_over) {
    // The future would keep an argument, and with it the voxels and any staged files.
    Case item = std::move(handed_over);
    const Destination& destination = destinations_[item.row];
    const std::string label =
        fmt::format("[{}/{}] {}: ", item.row + 1, destinations_.size(), destination.input().string());
    item.attempt([&] {
      table_.set_done(item.row, deliver(session_, item.analysis, *item.folder, destination.folder(),
                                        job_.report.for_input(destination.input()), item.source, label));
    });
    if (item.error) {
      session_.complain(label + item.error->what());
      fail(item.row, *item.error);
    }
    table_.write_if_due();
  }

  Report finish(Index tried) const {
    const std::string table = job_.output / CohortTable::kFileName;
    const Index failed = std::ssize(failures_);
    Report report;
    report.text("format", "tubula-cohort")
        .count("version", 1)
        .count("inputs", std::ssize(destinations_))
        .count("computed", tried - failed)
        .count("skipped", std::ssize(destinations_) - tried)
        .count("failed", failed)
        .text("output", job_.output.string());
    session_.note("wrote " + table);
    if (failures_.empty()) return report;
    if (session_.json()) std::fputs(report.json().c_str(), stdout);
    throw Error(failures_.front(),
                fmt::format("{} of {} inputs failed, as {} lists; mend them and run again with --resume",
                            failed, destinations_.size(), table));
  }

  const Session& session_;
  const Job& job_;
  std::vector<Destination> destinations_;
  std::optional<Context> context_;
  bool tried_gpu_ = false;
  // While the run goes on, only the writing thread uses these.
  CohortTable table_;
  std::vector<ErrorKind> failures_;
};

}  // namespace

Report run_cohort(const Session& session, const Job& job) {
  const OutputFolder writable = CohortTable::open(job, session.inputs());
  if (const FileNames earlier = CohortTable::files_in(job.output);
      !earlier.empty() && !job.resume && session.overwrite() == Overwrite::refuse) {
    throw Error(ErrorKind::usage,
                fmt::format("{} exists already; add --resume to go on with that cohort or --force "
                            "to do it again, or choose another place",
                            (job.output / *earlier.begin()).string()));
  }
  const bool shares_mask = !job.within.empty() && job.mask_for(job.inputs.at(0)) == job.within;
  if (shares_mask) check_input_exists(job.within);
  Cohort cohort(session, job);
  return std::getenv("TUBULA_DELEGATE_COHORT") != nullptr ? cohort.delegate() : cohort.run();
}

}  // namespace tubula::cli
