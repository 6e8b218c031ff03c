#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

class TrackCommand : public Command {
 public:
  std::string name() const override { return "track"; }
  std::string summary() const override { return "Measure a bronchoscope's motion from its video"; }
  void declare(Arguments& /*arguments*/) override {}
  Report run(const Session& /*session*/) override { throw Error(ErrorKind::usage, "track is not built yet"); }
};

}  // namespace

std::unique_ptr<Command> make_track_command() {
  return std::make_unique<TrackCommand>();
}

}  // namespace tubula::cli
