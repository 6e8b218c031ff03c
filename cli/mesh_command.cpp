#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class MeshCommand : public Command {
 public:
  std::string name() const override { return "mesh"; }
  std::string summary() const override { return "Not built yet"; }
  void declare(Arguments&) override {}
  Report run(const Session&) override { throw Error(ErrorKind::usage, "mesh is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> make_mesh_command() {
  return std::make_unique<MeshCommand>();
}

}  // namespace tubula::cli
