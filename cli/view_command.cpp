#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class ViewCommand : public Command {
 public:
  std::string name() const override { return "view"; }
  std::string summary() const override { return "Open a scan in the viewer"; }
  void declare(Arguments& /*arguments*/) override {}
  Report run(const Session& /*session*/) override { throw Error(ErrorKind::usage, "view is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> make_view_command() {
  return std::make_unique<ViewCommand>();
}

}  // namespace tubula::cli
