#include "tubula/pipeline/jobs/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <set>
#include <utility>

#include "tubula/compute/timings.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/version.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/fingerprint.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/companions.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/nn/unet.hpp"
#include "tubula/pipeline/anatomy/retina.hpp"
#include "tubula/pipeline/anatomy/trees.hpp"
#include "tubula/pipeline/jobs/cohort.hpp"
#include "tubula/pipeline/jobs/cohort_table.hpp"
#include "tubula/pipeline/masks/given_mask.hpp"
#include "tubula/pipeline/presets.hpp"
#include "tubula/pipeline/results/results.hpp"

namespace tubula {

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

/// An option that bears on a result. `text` is what its fingerprint is made of, and must stay as it is.
struct JobSetting {
  Message option;
  std::string text;
};

/// Those that differ from their defaults. A mask counts by its content, and is not among them.
std::vector<JobSetting> settings_of(const Job& job) {
  // This stops compiling when an option is added, so that resuming cannot overlook it.
  const auto& [preset, within, mask, labelling, seeds, dark, sigmas, denoise, low_contrast, high_contrast,
               floor, ceiling, roots, model, disc] = job.options;
  std::vector<JobSetting> settings;
  const auto add = [&](const Message& option, std::string_view key, const auto& values) {
    if (!values.empty()) settings.push_back({option, fmt::format(" --{}={}", key, fmt::join(values, ","))});
  };
  const auto add_number = [&](const Message& option, std::string_view key, std::optional<double> value) {
    if (value) add(option, key, std::vector{*value});
  };
  if (preset != Preset::automatic) add(worded("<preset>"), "preset", std::vector{name(preset)});
  add(worded("<label>"), "label", labelling.labels);
  add(worded("<label>"), "label", job.picked_names);
  for (const auto& point : job.seeds.points) add(worded("<seeds>"), "seed", point);
  for (const auto& voxel : job.seeds.voxels) add(worded("<seed_voxels>"), "seed-voxel", voxel);
  if (dark) settings.push_back({worded("<dark>"), " --dark="});
  if (denoise) settings.push_back({worded("<denoise>"), *denoise ? " --denoise=" : " --no-denoise="});
  add(worded("<sigmas>"), "sigmas", sigmas);
  add_number(worded("<low_contrast>"), "low-contrast", low_contrast);
  add_number(worded("<high_contrast>"), "high-contrast", high_contrast);
  add_number(worded("<floor>"), "floor", floor);
  add_number(worded("<ceiling>"), "ceiling", ceiling);
  for (const auto& [label, text] : labelling.names)
    settings.push_back({worded("<names>"), fmt::format(" --names={},{}", label, checksum_of(text))});
  for (const auto& point : job.roots) add(worded("<roots>"), "root", point);
  for (const std::string& text : labelling.root_names)
    settings.push_back({worded("<roots>"), " --root-name=" + checksum_of(text)});
  if (!model.empty()) add(worded("<model>"), "model", std::vector{model.network().checksum});
  if (disc) add(worded("<disc>"), "disc", std::vector{disc->centre.x, disc->centre.y, disc->diameter});
  if (!job.mask.empty()) settings.push_back({worded("<mask>"), " --mask"});
  return settings;
}

void refuse_settings(const Job& job, const std::set<std::string>& allowed, const Message& remedy) {
  std::vector<JobSetting> settings = settings_of(job);
  if (!job.within.empty()) settings.push_back({worded("<within>")});
  for (const JobSetting& setting : settings) {
    if (!allowed.contains(setting.option.option))
      throw Error(ErrorKind::usage, worded("{} does not apply to {}", setting.option, remedy));
  }
}

}  // namespace

void Job::prepare(const Session& session) {
  if (stage == Stage::graph)
    refuse_settings(*this, {"label", "names", "roots", "disc"},
                    worded("a mask; leave it out, or use <analyze()>"));
  if (stage == Stage::analyze) {
    check(options);
    if (!picked_names.empty() && within.empty() && mask.empty())
      throw Error(ErrorKind::usage,
                  worded("<label> picks from the mask of <mask> or <within>; give one of them"));
    check_masks(options, !within.empty(), !mask.empty());
  }
  if (inputs.size() > 1) drop_further_slices(session, inputs);
  if (inputs.size() > 1 && options.disc) throw usage_error("<disc> is for one picture; give that one alone");
  for (const fs::path& input : inputs) {
    session.inputs.add(mask_for(input));
    for (const fs::path& file : files_beside_graph(input)) session.inputs.add(file);
  }
}

double Job::nanoseconds_per_voxel() const {
  return stage == Stage::graph ? cost::kGraph : cost::of(options);
}

Job::Input Job::read(const Session& session, const fs::path& input, const ResultFolder& folder,
                     bool starts_gpu) const {
  if (stage == Stage::graph && has_ending(input, ".json")) {
    session.refuse_image_options("a graph");
    refuse_settings(*this, {"roots", "disc"}, worded("a graph; leave it out, or use <edit()>"));
    Analysis saved = read_result(input);
    if (!saved.mask.empty()) folder.check(mask_name(saved.graph.dimension));
    return {.saved = std::move(saved)};
  }
  MaskedImage scan = session.read_with_mask(
      input, mask_for(input), starts_gpu ? std::optional(nanoseconds_per_voxel()) : std::nullopt);
  folder.check(mask_name(scan.image.geometry().dimension()));
  return {std::move(scan)};
}

Analysis Job::compute(const Session& session, const Context& context, Input input) const {
  if (input.saved) {
    const std::vector<Vec3> points = points_in(input.saved->graph, worded("<roots>"), roots);
    name_trees(context, {}, points, options.labelling.root_names, *input.saved);
    if (options.disc) settle_disc(options.disc, *input.saved);
    return measure_again(context, std::move(*input.saved), points);
  }
  const MaskedImage& scan = input.scan;
  AnalyzeOptions own = options;
  for (const std::vector<double>& root : roots) {
    if (root.size() == 2 && scan.image.geometry().dimension() == 3)
      throw Error(ErrorKind::usage, worded("<roots> has 2 numbers but the image is 3D; give X,Y,Z"));
    own.roots.push_back({root[0], root[1], root.size() == 3 ? root[2] : 0});
  }
  const fs::path& labelled = stage == Stage::graph ? scan.path : scan.mask_path;
  if (within.empty() ? !labelled.empty() : !picked_names.empty()) {
    LabelNames names = options.labelling.names;
    names.merge(session.segment_names(labelled));
    for (const Index label : labels_named(picked_names, names)) own.labelling.labels.push_back(label);
    if (within.empty()) own.labelling.names = names;
  }
  if (stage == Stage::graph) return analyze_mask(context, scan.image, own.roots, own.labelling, own.disc);
  (mask.empty() ? own.within : own.mask) = scan.mask;
  own.seeds = seeds.resolve(session, scan.image.geometry());
  return analyze(context, scan.image, own, scan.place);
}

fs::path Job::mask_for(const fs::path& input) const {
  const fs::path folder = (input / "..").lexically_normal();
  std::string path;
  for (std::string_view rest = (mask.empty() ? within : mask).native(); !rest.empty();) {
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

ReportRequest report_for(const fs::path& input, bool wanted) {
  std::error_code ignored;
  return {.wanted = wanted, .title = fs::is_directory(input, ignored) ? "" : input.filename()};
}

Report deliver(const Session& session, Analysis analysis, const std::vector<std::string>& notices,
               ResultFolder& folder, const fs::path& path, const ReportRequest& report,
               const std::optional<Source>& source, const std::string& label) {
  const std::vector<std::string> untold = analysis.warnings;
  analysis.warnings.insert(analysis.warnings.begin(), notices.begin(), notices.end());
  const std::string summary = write_results(analysis, folder, report, source);
  for (const std::string& warning : untold) session.note(fmt::format("{}warning: {}", label, warning));
  const Graph& graph = analysis.graph;
  session.note(fmt::format("{}wrote {} branch{}, {:.1f} {} in all, to {}", label, graph.branches.size(),
                           graph.branches.size() == 1 ? "" : "es", graph.total_length(), name(graph.units),
                           path.string()));
  return Report(summary).text("output", path.string());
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
  std::string options = job.stage == Job::Stage::graph ? "graph" : "analyze";
  for (const JobSetting& setting : settings_of(job)) options += setting.text;
  const std::string reading =
      fmt::format("--roi={} --spacing={} --series={} --frame={}", fmt::join(session.roi, ","),
                  fmt::join(session.spacing, ","), session.series, session.frame.value_or(-1));
  Fingerprint fingerprint;
  fingerprint.add(version()).add(options).add(reading).add_image(input_, job.output);
  if (const fs::path mask = job.mask_for(input_); !mask.empty())
    fingerprint.add("within").add_image(mask, job.output);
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
                             (name == kReportName && !job.report);
    return is_needless || (earlier.contains(name) && fs::file_size(folder_ / name, error) > 0 && !error);
  };
  const bool has_labels = has_mask && !summary_.field("/retina/gradable").empty();
  const auto is_there_if_listed = [&](const char* name) { return !earlier.contains(name) || is_there(name); };
  return std::ranges::all_of(result_names(), is_there) &&
         std::ranges::all_of(kExtraNames, is_there_if_listed) && (!has_labels || is_there(kLabelsName)) &&
         summary_.field("/source/fingerprint") == source(session, job).fingerprint;
}

std::unique_ptr<ResultFolder> Destination::open(const Session& session, const Job& job) const {
  // Without a summary the folder holds at most what is left of a result.
  const bool resumes = job.resume && (is_own() || summary_.field("/format").empty());
  return std::make_unique<ResultFolder>(folder_, job.report, resumes ? Overwrite::allow : session.overwrite(),
                                        session.inputs);
}

Report run_job(const Session& session, Job job) {
  job.prepare(session);
  if (job.inputs.size() > 1) {
    Cohort cohort(session, job);
    cohort.run();
    return cohort.finish();
  }
  if (session.overwrite() == Overwrite::refuse &&
      CohortTable::files_in(job.output).contains(CohortTable::kFileName)) {
    throw Error(ErrorKind::usage, worded("{} holds a cohort; give all its inputs again with <resume=true>, "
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
  Job::Input input = job.read(session, destination.input(), *folder, true);
  end_stage("reading");
  const Context context =
      session.computing.open(input.scan.image.geometry().voxel_count(), job.nanoseconds_per_voxel());
  end_stage("starting the device");
  const std::vector<std::string> notices = input.scan.notices;
  Analysis analysis = job.compute(session, context, std::move(input));
  return deliver(session, std::move(analysis), notices, *folder, job.output,
                 report_for(destination.input(), job.report), source.get());
}

}  // namespace tubula
