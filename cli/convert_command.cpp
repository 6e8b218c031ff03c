#include "cli/command.hpp"
#include "cli/image_output.hpp"

namespace tubula::cli {
namespace {

class ConvertCommand : public Command {
 public:
  std::string name() const override { return "convert"; }
  std::string summary() const override { return "Write an image in another format"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.path({"OUT", "", "The file to write; its extension gives the format"}, output_);
  }

  Report run(const Session& session) override {
    ImageOutput output(session, output_);
    output.stage(session.read(input_));
    output.commit();
    return Report().text("output", output_.string());
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path output_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() {
  return std::make_unique<ConvertCommand>();
}

}  // namespace tubula::cli
