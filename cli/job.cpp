#include "cli/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <set>
#include <utility>

#include "cli/cohort.hpp"
#include "cli/cohort_table.hpp"
#include "cli/options/analysis_output.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/version.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/fingerprint.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/companions.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/pipeline/results/saved_result.hpp"

namespace tubula::cli {

namespace fs = std::filesystem;

namespace {

/// `scan/*.dcm` names one series many times. Its first slice stands for it.
void drop_further_slices(const Session& session, std::vector<fs::path>& inputs) {
  std::set<fs::path> further;
  const auto dropped = std::erase_if(inputs, [&](const fs::path& input) {
    if (further.contains(full_path(input))) return true;
    for (const fs::path& file : other_files_of(input)) further.insert(full_path(file));
    return false;
  });
  if (dropped > 0)
    session.note(
        fmt::format("notice: files that belong to an earlier input, and are read with it: {}", dropped));
}

/// Half of the fingerprint, since the whole could be solved for eight letters of a name.
std::string checksum_of(const std::string& way) {
  return Fingerprint().add(way).text().substr(0, 8);
}

Analysis analyze_alone(const Session& session, const Job& job, const fs::path& path,
                       const ResultFolder& folder) {
  if (job.is_graph(path)) {
    Analysis saved = job.read_saved(session, path, folder);
    end_stage("reading");
    return job.measure_saved(session.open_device(0, 0), std::move(saved));
  }
  const MaskedImage input = session.read_with_mask(path, job.mask_for(path), job.nanoseconds_per_voxel);
  folder.check(mask_name(input.image.geometry().dimension()));
  end_stage("reading");
  const Context context =
      session.open_device(input.image.geometry().voxel_count(), job.nanoseconds_per_voxel);
  end_stage("starting the device");
  return job.analyze(context, input);
}

}  // namespace

bool Job::is_graph(const fs::path& input) const {
  return takes_graphs && has_ending(input, ".json");
}

Analysis Job::read_saved(const Session& session, const fs::path& input, const ResultFolder& folder) const {
  session.refuse_image_options("a graph");
  for (const std::string& option : settings) {
    if (option != "--root")
      throw Error(ErrorKind::usage,
                  fmt::format("{} does not apply to a graph; leave it out, or use tubula edit", option));
  }
  Analysis saved = read_result(input);
  if (!saved.mask.empty()) folder.check(mask_name(saved.graph.dimension));
  return saved;
}

Analysis Job::measure_saved(const Context& context, Analysis saved) const {
  const std::vector<Vec3> points = points_in(saved.graph, "--root", roots);
  return measure_again(context, std::move(saved), points);
}

fs::path Job::mask_for(const fs::path& input) const {
  const fs::path folder = (input / "..").lexically_normal();
  std::string path;
  for (std::string_view rest = within; !rest.empty();) {
    if (rest.starts_with("{name}")) {
      path += stem_of(input);
    } else if (rest.starts_with("{dir}")) {
      path += folder.has_filename() ? folder : folder.parent_path();
    } else {
      path += rest.front();
      rest.remove_prefix(1);
      continue;
    }
    rest.remove_prefix(rest.find('}') + 1);
  }
  return path;
}

fs::path full_path(const fs::path& path) {
  const fs::path full = fs::absolute(path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

std::string stem_of(const fs::path& input) {
  if (has_ending(input, ".json")) return input.stem();
  const std::string name = full_path(input).filename();
  const auto extension = extension_of(name);
  return extension ? name.substr(0, name.size() - extension->text.size()) : name;
}

Destination::Destination(fs::path input, fs::path folder)
    : input_(std::move(input)), folder_(std::move(folder)) {
  try {
    summary_ = Report(MappedFile(folder_ / "summary.json").bytes());
  } catch (const std::exception&) {
    // A summary that is missing or damaged shows nothing to be done.
  }
}

std::string Destination::place() const {
  return checksum_of(valid_utf8(full_path(input_).lexically_relative(full_path(folder_)).string()));
}

std::string Destination::earlier_place() const {
  // Version 1 holds the way itself.
  const std::string way = summary_.field("/source/input");
  return way.empty() ? summary_.field("/source/place") : checksum_of(way);
}

bool Destination::is_own() const {
  return earlier_place() == place();
}

bool Destination::is_anothers(const Session& session, const Job& job) const {
  return !earlier_place().empty() && !is_own() &&
         summary_.field("/source/fingerprint") != source(session, job).fingerprint;
}

Source Destination::source(const Session& session, const Job& job) const {
  Fingerprint fingerprint;
  fingerprint.add(version()).add(job.options).add(session.image_options()).add_image(input_, job.output);
  if (!job.within.empty()) fingerprint.add("within").add_image(job.mask_for(input_), job.output);
  for (const fs::path& file : files_beside_graph(input_)) fingerprint.add_image(file, job.output);
  return {place(), fingerprint.text()};
}

bool Destination::is_done(const Session& session, const Job& job) const {
  const std::string other_mask = mask_name(summary_.field("/dimension") == "2" ? 3 : 2);
  const bool has_mask = summary_.field("/has_mask") != "false";
  const FileNames earlier = result_files_in(folder_);
  const auto is_there = [&](const std::string& name) {
    std::error_code error;
    const bool is_needless = name == other_mask || (name.starts_with("mask.") && !has_mask) ||
                             (name == kReportName && !job.report.wanted());
    return is_needless || (earlier.contains(name) && fs::file_size(folder_ / name, error) > 0 && !error);
  };
  return std::ranges::all_of(result_names(), is_there) &&
         summary_.field("/source/fingerprint") == source(session, job).fingerprint;
}

std::unique_ptr<ResultFolder> Destination::open(const Session& session, const Job& job) const {
  // Without a summary the folder holds at most what is left of a result.
  const bool resumes = job.resume && (is_own() || summary_.field("/format").empty());
  return std::make_unique<ResultFolder>(folder_, job.report.wanted(),
                                        resumes ? Overwrite::allow : session.overwrite(), session.inputs());
}

Report run_job(const Session& session, Job job) {
  if (job.inputs.size() > 1) drop_further_slices(session, job.inputs);
  for (const fs::path& input : job.inputs) {
    session.inputs().add(job.mask_for(input));
    for (const fs::path& file : files_beside_graph(input)) session.inputs().add(file);
  }
  if (job.inputs.size() > 1) return run_cohort(session, job);
  if (session.overwrite() == Overwrite::refuse &&
      CohortTable::files_in(job.output).contains(CohortTable::kFileName)) {
    throw Error(ErrorKind::usage, fmt::format("{} holds a cohort; give all its inputs again with --resume, "
                                              "or choose another place for this one",
                                              job.output.string()));
  }
  const Destination destination(job.inputs.at(0), job.output);
  if (job.resume && destination.is_done(session, job)) {
    session.note(fmt::format("{} is done already", destination.input().string()));
    return Report(destination.summary()).text("output", job.output.string());
  }
  const std::unique_ptr<ResultFolder> folder = destination.open(session, job);
  auto source = std::async(std::launch::async, [&] { return destination.source(session, job); });
  const Analysis analysis = analyze_alone(session, job, destination.input(), *folder);
  return deliver(session, analysis, *folder, job.output, job.report.for_input(destination.input()),
                 source.get());
}

}  // namespace tubula::cli
