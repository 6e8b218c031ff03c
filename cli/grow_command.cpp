#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class GrowCommand : public Command {
 public:
  std::string name() const override { return "grow"; }
  std::string summary() const override { return "Not built yet"; }
  void declare(Arguments&) override {}
  Report run(const Session&) override { throw Error(ErrorKind::usage, "grow is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> make_grow_command() {
  return std::make_unique<GrowCommand>();
}

}  // namespace tubula::cli
