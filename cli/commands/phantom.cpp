#include <fmt/format.h>

#include <cstring>

#include "cli/command.hpp"
#include "cli/commands/bronchoscopy_phantom.hpp"
#include "tubula/core/message.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/phantom/cylinders.hpp"
#include "tubula/phantom/tree.hpp"
#include "tubula/pipeline/results/results.hpp"

namespace tubula::cli {
namespace {

enum class PhantomKind { tree, cylinders, bronchoscopy };

/// One number stands for all three axes.
template <class T>
Vector3<T> per_axis(const std::vector<T>& values) {
  return {values.front(), values[values.size() / 2], values.back()};
}

/// Has each declaration from `first` on put its name into `given` when it is used.
void watch(Arguments& arguments, std::size_t first, std::string& given) {
  for (std::size_t i = first; i < arguments.declarations().size(); ++i) {
    Declaration& option = arguments.declarations()[i];
    option.store = [&given, store = option.store, flag = option.spelling.name](const std::string& text) {
      given = flag;
      store(text);
    };
  }
}

void refuse_option(const std::string& option, std::string_view purpose) {
  if (!option.empty()) throw usage_error("{} is for {}; leave it out", option, purpose);
}

bool holds_cylinders(const std::filesystem::path& path) {
  try {
    const Image found = read_image(path);
    const Image known = cylinders_phantom();
    return found.byte_count() == known.byte_count() &&
           std::memcmp(found.bytes(), known.bytes(), known.byte_count()) == 0;
  } catch (const Error&) {
    return false;
  }
}

/// The files of an earlier phantom. A tree is known by a graph that has neither a result nor poses beside it.
FileNames phantom_in(const std::filesystem::path& folder) {
  if (start_of(folder / "graph.json").find("tubula-graph") != std::string::npos &&
      result_files_in(folder).empty() && start_of(folder / "poses.csv").empty())
    return {"image.nii.gz", "mask.nii.gz", "graph.json"};
  return holds_cylinders(folder / "image.nii.gz") ? FileNames{"image.nii.gz"} : FileNames{};
}

class PhantomCommand : public Command {
 public:
  std::string name() const override { return "phantom"; }
  std::string summary() const override { return "Make a synthetic scan or video whose truth is known"; }

  void declare(Arguments& arguments) override {
    arguments
        .choice("KIND", "What to make", kind_,
                {{"tree", PhantomKind::tree},
                 {"cylinders", PhantomKind::cylinders},
                 {"bronchoscopy", PhantomKind::bronchoscopy}})
        .default_text.clear();
    arguments.output_folder(folder_);
    const std::size_t first_of_both = arguments.declarations().size();
    arguments.number({"--seed", "N", "Each seed gives another tree, or another way through it"},
                     options_.seed, kNotNegative);
    arguments
        .numbers({"--size", "X[,Y,Z]", "The size in voxels; a frame has 400,400 pixels unless given"}, size_,
                 {8, 32767}, {1, 2, 3})
        .default_text = fmt::format("{},{},{}", options_.size.x, options_.size.y, options_.size.z);
    watch(arguments, first_of_both, common_option_);
    const std::size_t first_of_tree = arguments.declarations().size();
    arguments.numbers({"--spacing", "X[,Y,Z]", "The voxel size in mm"}, spacing_, kPositive, {1, 3});
    arguments.number({"--cnr", "RATIO", "Contrast-to-noise ratio; 0 adds no noise"},
                     options_.contrast_to_noise, kNotNegative);
    arguments.flag("--ramp", "Let the brightness drift across the volume", options_.ramp);
    arguments.flag("--bone", "Add bright plates near the vessels", options_.bone);
    arguments.number({"--lesions", "N", "Add bright balls"}, options_.lesions, {0, 1000});
    watch(arguments, first_of_tree, tree_option_);
    const std::size_t first_of_bronchoscopy = arguments.declarations().size();
    bronchoscopy_.declare(arguments);
    watch(arguments, first_of_bronchoscopy, bronchoscopy_option_);
  }

  Report run(const Session& session) override {
    if (kind_ == PhantomKind::bronchoscopy) {
      refuse_option(tree_option_, "a tree");
      return bronchoscopy_.make(session, folder_, options_.seed, size_);
    }
    refuse_option(bronchoscopy_option_, "a bronchoscopy");
    session.refuse_image_options("a phantom");
    return kind_ == PhantomKind::tree ? make_tree(session) : make_cylinders(session);
  }

 private:
  Report make_cylinders(const Session& session) const {
    for (const std::string& option : {tree_option_, common_option_})
      refuse_option(option, "a tree, and the cylinders are always the same");
    OutputFolder folder = session.output_folder(folder_, {"image.nii.gz"}, phantom_in(folder_));
    const Image image = cylinders_phantom();
    const Context context = session.computing.open(image.geometry().voxel_count(), 0);
    write_image(image, folder.stage("image.nii.gz"));
    folder.commit();
    session.note(fmt::format("wrote four cylinders to {}", folder_.string()));
    return Report().text("output", folder_.string()).text("device", tubula::name(context.device()));
  }

  Report make_tree(const Session& session) {
    OutputFolder folder =
        session.output_folder(folder_, {"image.nii.gz", "mask.nii.gz", "graph.json"}, phantom_in(folder_));
    if (size_.size() == 2) throw usage_error("--size takes 1 or 3 numbers for a tree; give X,Y,Z");
    if (!size_.empty()) options_.size = per_axis(size_);
    options_.spacing = per_axis(spacing_);
    const Context context = session.computing.open(Geometry{options_.size}.voxel_count(), 0);
    const Phantom phantom = tree_phantom(context, options_);
    write_image(phantom.image, folder.stage("image.nii.gz"));
    write_image(phantom.mask, folder.stage("mask.nii.gz"));
    write_graph(phantom.graph, folder.stage("graph.json"));
    folder.commit();
    session.note(
        fmt::format("wrote a tree of {} branches to {}", phantom.graph.branches.size(), folder_.string()));
    return Report()
        .text("output", folder_.string())
        .text("device", tubula::name(context.device()))
        .count("branches", std::ssize(phantom.graph.branches))
        .number("total_length", phantom.graph.total_length());
  }

  PhantomKind kind_ = PhantomKind::tree;
  std::filesystem::path folder_;
  /// One option of each group that was given, if any.
  std::string common_option_;
  std::string tree_option_;
  std::string bronchoscopy_option_;
  BronchoscopyMaker bronchoscopy_;
  TreeOptions options_;
  std::vector<Index> size_;
  std::vector<double> spacing_{options_.spacing.x, options_.spacing.y, options_.spacing.z};
};

}  // namespace

std::unique_ptr<Command> make_phantom_command() {
  return std::make_unique<PhantomCommand>();
}

}  // namespace tubula::cli
