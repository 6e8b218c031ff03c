#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class ContourCommand : public Command {
 public:
  std::string name() const override { return "contour"; }
  std::string summary() const override { return "Not built yet"; }
  void declare(Arguments&) override {}
  Report run(const Session&) override { throw Error(ErrorKind::usage, "contour is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> make_contour_command() {
  return std::make_unique<ContourCommand>();
}

}  // namespace tubula::cli
