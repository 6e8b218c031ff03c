#include <charconv>

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/core/message.hpp"
#include "tubula/pipeline/results/results.hpp"
#include "tubula/pipeline/revise.hpp"

namespace tubula::cli {
namespace {

class EditCommand : public Command {
 public:
  std::string name() const override { return "edit"; }
  std::string summary() const override { return "Correct the graph of a result, and measure it again"; }

  void declare(Arguments& arguments) override {
    arguments.path({"RESULT", "", "A result folder, or a graph.json"}, input_);
    arguments.output_folder(folder_);
    arguments.number_lists({"--delete", "ID[,ID,..]", "Remove these branches; all ids are the input's"},
                           deletions_, {});
    arguments.number_lists(
        {"--join", "ID,ID", "Make one branch of two, or lead an end into the other's side"}, joins_, {2});
    arguments.add({{"--name", "ID[,ID,..]=TEXT", "Name these branches"},
                   [this](const std::string& text) { add_name(text); },
                   Declaration::Takes::several_values});
    const auto points = [&](const std::string& option, const std::string& help, PointLists& target) {
      arguments.number_lists({option, "X,Y[,Z]", help}, target, {2, 3});
    };
    points("--split", "Make two branches of the one at this point, in mm (LPS) or pixels", splits_);
    points("--root", "Start the tree here", roots_);
    points("--path", "Keep only the shortest ways from the first such point to the others", path_);
    points("--subtree", "Keep only what is downstream of the first such point, up to any others", subtree_);
    report_.declare(arguments);
  }

  std::vector<std::string> refused_options() const override {
    return {"--roi", "--spacing", "--series", "--frame"};
  }

  Report run(const Session& session) override {
    session.refuse_image_options("a graph");
    if (deletions_.empty() && joins_.empty() && edits_.names.empty() && splits_.empty() && roots_.empty() &&
        path_.empty() && subtree_.empty()) {
      throw usage_error(
          "there is nothing to do; give --delete, --join, --name, --split, --root, --path or --subtree");
    }
    const std::filesystem::path graph = graph_of_result(session, input_);
    ResultFolder folder(folder_, report_.wanted(), session.overwrite(), session.inputs);
    const Analysis original = read_result(graph);
    if (!original.mask.empty()) folder.check(mask_name(original.graph.dimension));

    for (const std::vector<Index>& ids : deletions_)
      edits_.deletions.insert(edits_.deletions.end(), ids.begin(), ids.end());
    for (const std::vector<Index>& pair : joins_) edits_.joins.push_back({pair[0], pair[1]});
    edits_.splits = points_in(original.graph, worded("<split>"), splits_);
    edits_.roots = points_in(original.graph, worded("<roots>"), roots_);
    edits_.path = points_in(original.graph, worded("<path>"), path_);
    edits_.subtree = points_in(original.graph, worded("<subtree>"), subtree_);
    return deliver(session, edit(session.computing.open(0, 0), original, edits_), {}, folder, folder_,
                   report_.for_input(graph));
  }

 private:
  void add_name(const std::string& text) {
    const std::size_t equals = text.find('=');
    const char* const end = text.data() + std::min(equals, text.size());
    for (const char* next = text.data(); next <= end;) {
      Index id = 0;
      const auto [stop, error] = std::from_chars(next, end, id);
      if (equals == std::string::npos || error != std::errc() || (stop != end && *stop != ','))
        throw usage_error("--name cannot be \"{}\"; give ids and a name, such as 3,4=Aorta", text);
      edits_.names.emplace_back(id, text.substr(equals + 1));
      next = stop + 1;
    }
  }

  std::filesystem::path input_;
  std::filesystem::path folder_;
  std::vector<std::vector<Index>> deletions_;
  std::vector<std::vector<Index>> joins_;
  PointLists splits_;
  PointLists roots_;
  PointLists path_;
  PointLists subtree_;
  Edits edits_;
  ReportOption report_;
};

}  // namespace

std::unique_ptr<Command> make_edit_command() {
  return std::make_unique<EditCommand>();
}

}  // namespace tubula::cli
