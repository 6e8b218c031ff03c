#include "cli/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/analysis_output.hpp"
#include "cli/cohort.hpp"
#include "cli/cohort_table.hpp"
#include "tubula/compute/timings.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/version.hpp"
#include "tubula/io/file.hpp"
#include "tubula/io/fingerprint.hpp"
#include "tubula/io/image_format.hpp"

namespace tubula::cli {

namespace fs = std::filesystem;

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

std::string Destination::way_to_input() const {
  return valid_utf8(full_path(input_).lexically_relative(full_path(folder_)).string());
}

bool Destination::is_own() const {
  return summary_.field("/source/input") == way_to_input();
}

bool Destination::is_anothers() const {
  const std::string way = summary_.field("/source/input");
  const fs::path other = full_path(folder_ / way);
  std::error_code ignored;
  return !way.empty() && !is_own() && fs::exists(other, ignored) && !fs::equivalent(other, input_, ignored);
}

Source Destination::source(const Session& session, const Job& job) const {
  Fingerprint fingerprint;
  fingerprint.add(version()).add(job.options).add(session.image_options()).add_image(input_, job.output);
  if (!job.within.empty()) fingerprint.add("within").add_image(job.mask_for(input_), job.output);
  return {way_to_input(), fingerprint.text()};
}

bool Destination::is_done(const Session& session, const Job& job) const {
  const std::string other_mask = summary_.field("/dimension") == "2" ? "mask.nii.gz" : "mask.png";
  const auto is_there = [&](const std::string& name) {
    std::error_code error;
    const bool is_needless = name == other_mask || (name == kReportName && !job.report.wanted());
    return is_needless || (fs::file_size(folder_ / name, error) > 0 && !error);
  };
  return std::ranges::all_of(result_names(), is_there) &&
         summary_.field("/source/fingerprint") == source(session, job).fingerprint;
}

Overwrite Destination::overwrite(const Session& session, const Job& job) const {
  // A folder that has lost its summary is what is left of a result.
  std::error_code ignored;
  const bool is_broken =
      summary_.field("/format").empty() && fs::exists(folder_ / "centerlines.vtp", ignored);
  return job.resume && (is_own() || is_broken) ? Overwrite::allow : session.overwrite();
}

Report run_job(const Session& session, const Job& job) {
  if (job.inputs.size() > 1) return run_cohort(session, job);
  std::error_code ignored;
  if (session.overwrite() == Overwrite::refuse && fs::exists(job.output / CohortTable::kFileName, ignored)) {
    throw Error(ErrorKind::usage, fmt::format("{} holds a cohort; give all its inputs again with --resume, "
                                              "or choose another place for this one",
                                              job.output.string()));
  }
  const Destination destination(job.inputs.at(0), job.output);
  if (job.resume && destination.is_done(session, job)) {
    session.note(fmt::format("{} is done already", destination.input().string()));
    return Report(destination.summary()).text("output", job.output.string());
  }
  OutputFolder folder(job.output, result_names(), destination.overwrite(session, job));
  const Source source = destination.source(session, job);
  const Image image = session.read(destination.input());
  const Image within = job.within.empty() ? Image() : session.read(job.mask_for(destination.input()));
  end_stage("reading");
  const Context context = session.open_device(image.geometry().voxel_count(), job.nanoseconds_per_voxel);
  end_stage("starting the device");
  return deliver(session, job.work(context, image, within), folder, job.output,
                 job.report.for_input(destination.input()), source);
}

}  // namespace tubula::cli
