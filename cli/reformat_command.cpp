#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class ReformatCommand : public Command {
 public:
  std::string name() const override { return "reformat"; }
  std::string summary() const override { return "Not built yet"; }
  void declare(Arguments&) override {}
  Report run(const Session&) override { throw Error(ErrorKind::usage, "reformat is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> make_reformat_command() {
  return std::make_unique<ReformatCommand>();
}

}  // namespace tubula::cli
