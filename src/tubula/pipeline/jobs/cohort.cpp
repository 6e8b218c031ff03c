#include "tubula/pipeline/jobs/cohort.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <memory>
#include <utility>

#include "tubula/compute/memory/block_reuse.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

std::vector<Destination> checked_destinations(const Session& session, const Job& job) {
  const OutputFolder writable = CohortTable::open(job, session.inputs);
  if (const FileNames earlier = CohortTable::files_in(job.output);
      !earlier.empty() && !job.resume && !session.force) {
    throw usage_error(
        "{} exists already; add <resume=true> to go on with that cohort or <force=true> to do it again, or "
        "choose another place",
        (job.output / *earlier.begin()).string());
  }
  const std::filesystem::path mask = job.mask_for(job.inputs.at(0));
  const bool is_shared = !mask.empty() && (mask == job.within || mask == job.mask);
  if (is_shared) check_input_exists(mask);
  return assign_folders(session, job);
}

}  // namespace

/// An input on its way through reading, computing and writing.
struct Cohort::Case {
  std::size_t row = 0;
  std::unique_ptr<ResultFolder> folder;
  Source source;
  Job::Input input;
  std::vector<std::string> notices;
  Analysis analysis;
  std::optional<Error> error;

  /// Once a step has failed, the later ones are left out.
  template <class Step>
  void attempt(const Step& step) {
    try {
      if (!error) step();
    } catch (...) {
      error = current_error();
      if (error->kind() == ErrorKind::cancelled) throw;
    }
  }
};

Cohort::Cohort(const Session& session, const Job& job)
    : session_(session),
      job_(job),
      destinations_(checked_destinations(session, job)),
      table_(job, destinations_, session.inputs) {
  // Whatever is done gets its row at once, so that it survives if this run is stopped too.
  for (std::size_t row = 0; row < destinations_.size(); ++row) {
    if (job.resume && destinations_[row].is_done(session, job)) {
      table_.set_done(row, destinations_[row].summary());
    } else {
      rows_.push_back(row);
    }
  }
  if (job.resume) {
    session.note(fmt::format("{} of {} inputs are done already", destinations_.size() - rows_.size(),
                             destinations_.size()));
  }
}

void Cohort::run() {
  const DeviceChoice& computing = session_.computing;
  // Each input needs much the same blocks as the last.
  std::optional<BlockReuse> reuse;
  if (computing.max_memory == 0) reuse.emplace();
  std::deque<std::future<Case>> reading;
  std::future<void> writing;
  std::size_t asked = 0;
  const auto read_up_to = [&](std::size_t end) {
    for (; asked < std::min(end, rows_.size()); ++asked)
      reading.push_back(std::async(std::launch::async, &Cohort::read, this, rows_[asked]));
  };
  // One core unpacks a scan several times slower than a GPU analyses it.
  const std::size_t ahead = computing.max_memory > 0 ? 1 : std::clamp(computing.cores() / 2, 1, 4);
  read_up_to(ahead);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const double done = static_cast<double>(i) / static_cast<double>(rows_.size());
    if (computing.progress && !computing.progress("cohort", done))
      throw Error(ErrorKind::cancelled, worded("the cohort was stopped; run it again with <resume=true>"));
    Case item = reading.front().get();
    reading.pop_front();
    end_stage("reading");
    read_up_to(i + 1 + ahead);
    compute(item, static_cast<Index>(rows_.size() - i));
    if (writing.valid()) writing.get();
    end_stage("writing");
    writing = std::async(std::launch::async, &Cohort::write, this, std::move(item));
  }
  if (writing.valid()) writing.get();
  table_.write();
}

std::vector<std::size_t> Cohort::hand_out() {
  std::vector<std::size_t> writable;
  for (const std::size_t row : rows_) {
    try {
      destinations_[row].open(session_, job_);
      writable.push_back(row);
    } catch (const Error& error) {
      fail(row, error);
    }
  }
  table_.write();
  return writable;
}

void Cohort::take_back(std::size_t row, const std::optional<Error>& error) {
  if (error) {
    fail(row, *error);
  } else {
    table_.set_done(row, Destination(destination(row).input(), destination(row).folder()).summary());
  }
  table_.write_if_due();
}

void Cohort::fail(std::size_t row, const Error& error) {
  table_.set_failed(row, error.what());
  failures_.push_back(error.kind());
}

Cohort::Case Cohort::read(std::size_t row) const {
  Case item{.row = row};
  item.attempt([&] {
    item.folder = destination(row).open(session_, job_);
    item.source = destination(row).source(session_, job_);
    item.input = job_.read(session_, destination(row).input(), *item.folder, false);
  });
  return item;
}

/// A device that cannot be opened ends the run, since it would fail every input.
void Cohort::compute(Case& item, Index inputs_left) {
  if (item.error) return;
  // The inputs that are left are taken to be like this one, so a small first one does not rule out the GPU.
  const Index voxels = item.input.scan.image.geometry().voxel_count() * inputs_left;
  const bool wants_gpu = session_.computing.tries_gpu(voxels, job_.nanoseconds_per_voxel());
  if (!context_ || (wants_gpu && !tried_gpu_))
    context_ = session_.computing.open(voxels, job_.nanoseconds_per_voxel());
  tried_gpu_ = tried_gpu_ || wants_gpu;
  end_stage("starting the device");
  item.notices = item.input.scan.notices;
  item.attempt([&] { item.analysis = job_.compute(session_, *context_, std::exchange(item.input, {})); });
}

void Cohort::write(Case handed_over) {
  // The future would keep an argument, and with it the voxels and any staged files.
  Case item = std::move(handed_over);
  const std::filesystem::path& input = destination(item.row).input();
  const std::string label = fmt::format("[{}/{}] {}: ", item.row + 1, destinations_.size(), input.string());
  item.attempt([&] {
    table_.set_done(item.row, deliver(session_, std::move(item.analysis), item.notices, *item.folder,
                                      destination(item.row).folder(), report_for(input, job_.report),
                                      item.source, label));
  });
  if (item.error) {
    session_.complain(label + item.error->what());
    fail(item.row, *item.error);
  }
  table_.write_if_due();
}

Report Cohort::finish() const {
  const std::string table = job_.output / CohortTable::kFileName;
  const Index failed = std::ssize(failures_);
  Report report;
  report.text("format", "tubula-cohort")
      .count("version", 1)
      .count("inputs", std::ssize(destinations_))
      .count("computed", std::ssize(rows_) - failed)
      .count("skipped", std::ssize(destinations_) - std::ssize(rows_))
      .count("failed", failed)
      .text("output", job_.output.string());
  session_.note("wrote " + table);
  if (failures_.empty()) return report;
  throw CohortFailure(
      {failures_.front(),
       worded("{} of {} inputs failed, as {} lists; mend them and run again with <resume=true>", failed,
              destinations_.size(), table)},
      report);
}

}  // namespace tubula
