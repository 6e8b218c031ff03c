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
#include "tubula/pipeline/jobs/cohort_lanes.hpp"

namespace tubula {
namespace {

constexpr int kMostAhead = 4;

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
  Report summary;
  std::vector<std::string> messages;  ///< They wait, to come in the order of the inputs.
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
      reading_(session),
      job_(job),
      destinations_(checked_destinations(session, job)),
      table_(job, destinations_, session.inputs) {
  reading_.computing.threads = std::max(session.computing.cores() / kMostAhead, 1);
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

  std::size_t asked = 0;
  const auto read_up_to = [&](std::size_t end) {
    for (; asked < std::min(end, rows_.size()); ++asked)
      reading.push_back(std::async(std::launch::async, &Cohort::read, this, rows_[asked]));
  };
  // One core unpacks a scan several times slower than a GPU analyses it.
  const std::size_t ahead = computing.max_memory > 0 ? 1 : std::clamp(computing.cores() / 2, 1, kMostAhead);
  const auto go_on = [&](std::string_view stage, std::size_t done) {
    if (computing.progress &&
        !computing.progress(stage, static_cast<double>(done) / static_cast<double>(rows_.size())))
      throw Error(ErrorKind::cancelled, worded("the cohort was stopped; run it again with <resume=true>"));
  };

  struct Running {
    Index voxels;
    Context context;
    std::future<Case> outcome;
  };
  CohortLanes lanes(computing, job_.nanoseconds_per_voxel());
  std::deque<Running> running;
  Index running_voxels = 0;
  std::size_t done = 0;
  const auto has_ended = [&](std::chrono::milliseconds patience) {
    return running.front().outcome.wait_for(patience) == std::future_status::ready;
  };
  const auto finish_oldest = [&] {
    do {
      go_on("analysing", done);
    } while (!has_ended(std::chrono::milliseconds(50)));
    Running oldest = std::move(running.front());
    running.pop_front();
    running_voxels -= oldest.voxels;
    lanes.give_back(oldest.context);
    enter(oldest.outcome.get());
    end_stage("analysing");
    if (++done < rows_.size()) go_on("cohort", done);
  };

  try {
    read_up_to(ahead);
    if (!rows_.empty()) go_on("cohort", 0);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      while (!running.empty() && (running.size() == lanes.count() || has_ended({}))) finish_oldest();
      Case item = reading.front().get();
      reading.pop_front();
      end_stage("reading");
      const Index voxels = item.input.scan.image.geometry().voxel_count();
      while (!running.empty() && !lanes.have_room(running_voxels + voxels)) finish_oldest();
      read_up_to(i + 1 + ahead);
      // A device that cannot be opened ends the run, since it would fail every input.
      const Context context = lanes.take(voxels, static_cast<Index>(rows_.size() - i));
      end_stage("starting the device");
      running_voxels += voxels;
      running.push_back(
          {voxels, context,
           std::async(std::launch::async, &Cohort::compute_and_write, this, std::move(item), context)});
    }
    while (!running.empty()) finish_oldest();
  } catch (...) {
    lanes.stop();
    throw;
  }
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
    item.input = job_.read(reading_, destination(row).input(), *item.folder, false);
  });
  return item;
}

std::string Cohort::label_of(std::size_t row) const {
  return fmt::format("[{}/{}] {}: ", row + 1, destinations_.size(), destination(row).input().string());
}

Cohort::Case Cohort::compute_and_write(Case item, const Context& context) const {
  item.attempt([&] {
    const std::vector<std::string> notices = item.input.scan.notices;
    Analysis analysis = job_.compute(session_, context, std::exchange(item.input, {}));
    const Destination& place = destination(item.row);
    Session later;
    later.note = [&](std::string_view message) { item.messages.emplace_back(message); };
    item.summary = deliver(later, std::move(analysis), notices, *item.folder, place.folder(),
                           report_for(place.input(), job_.report), item.source, label_of(item.row));
  });
  item.folder.reset();
  return item;
}

void Cohort::enter(const Case& item) {
  for (const std::string& message : item.messages) session_.note(message);
  if (item.error) {
    session_.complain(label_of(item.row) + item.error->what());
    fail(item.row, *item.error);
  } else {
    table_.set_done(item.row, item.summary);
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
