#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class RenderCommand : public Command {
 public:
  std::string name() const override { return "render"; }
  std::string summary() const override { return "Not built yet"; }
  void declare(Arguments&) override {}
  Report run(const Session&) override { throw Error(ErrorKind::usage, "render is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> make_render_command() {
  return std::make_unique<RenderCommand>();
}

}  // namespace tubula::cli
