#include "cli/command.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

class ConvertCommand : public Command {
 public:
  std::string name() const override { return "convert"; }
  std::string summary() const override { return "Write an image, a mask or a graph in another format"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, a folder of DICOM slices, or a graph.json"}, input_);
    arguments.output(
        {"OUT", "",
         "The file to write; its extension gives the format. For a graph: .vtp, .mrk.json, .swc or "
         ".graphml. For a mask also .seg.nrrd"},
        output_);
    arguments.number_lists({"--root", "X,Y[,Z]", "Where a tree starts in SWC (default as in the result)"},
                           roots_, {2, 3});
  }

  Report run(const Session& session) override { return convert_file(session, input_, output_, roots_); }

 private:
  std::filesystem::path input_;
  std::filesystem::path output_;
  PointLists roots_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() {
  return std::make_unique<ConvertCommand>();
}

}  // namespace tubula::cli
