#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class NavigateCommand : public Command {
 public:
  std::string name() const override { return "navigate"; }
  std::string summary() const override { return "Follow a bronchoscope through the CT"; }
  void declare(Arguments& /*arguments*/) override {}
  Report run(const Session& /*session*/) override {
    throw Error(ErrorKind::usage, "navigate is not built yet");
  }
};

}  // namespace

std::unique_ptr<Command> make_navigate_command() {
  return std::make_unique<NavigateCommand>();
}

}  // namespace tubula::cli
