#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/arguments.hpp"
#include "tubula/pipeline/jobs/report.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula::cli {

/// One command of the program. Its members hold its arguments.
class Command {
 public:
  virtual ~Command() = default;

  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;
  /// Declares the command's own arguments. One of them may take the place of a shared option of its name.
  virtual void declare(Arguments& arguments) = 0;
  /// The shared options that it always refuses, which its help leaves out.
  virtual std::vector<std::string> refused_options() const { return {}; }
  /// Checks the outputs' paths, then works. What it returns is printed with --json.
  virtual Report run(const Session& session) = 0;
  /// What is printed without --json, where the report is the command's product.
  virtual std::string table(const Report& /*report*/) const { return ""; }
};

std::unique_ptr<Command> make_analyze_command();
std::unique_ptr<Command> make_calibrate_command();
std::unique_ptr<Command> make_contour_command();
std::unique_ptr<Command> make_convert_command();
std::unique_ptr<Command> make_dicom_command();
std::unique_ptr<Command> make_edit_command();
std::unique_ptr<Command> make_flow_command();
std::unique_ptr<Command> make_graph_command();
std::unique_ptr<Command> make_grow_command();
std::unique_ptr<Command> make_info_command();
std::unique_ptr<Command> make_mesh_command();
std::unique_ptr<Command> make_navigate_command();
std::unique_ptr<Command> make_phantom_command();
std::unique_ptr<Command> make_reformat_command();
std::unique_ptr<Command> make_render_command();
std::unique_ptr<Command> make_ridges_command();
std::unique_ptr<Command> make_score_command();
std::unique_ptr<Command> make_thin_command();
std::unique_ptr<Command> make_ved_command();
std::unique_ptr<Command> make_trace_command();
std::unique_ptr<Command> make_track_command();
std::unique_ptr<Command> make_train_command();
std::unique_ptr<Command> make_vesselness_command();
std::unique_ptr<Command> make_view_command();

struct CommandSyntax {
  std::string name;
  std::string summary;
  Arguments arguments;
};

/// Stores the arguments of the command that was named, and returns its place in `commands`. Returns nothing
/// after printing the help or the version. Throws a usage error on a wrong line.
std::optional<std::size_t> parse_command_line(int argc, const char* const* argv,
                                              std::vector<CommandSyntax>& commands);

}  // namespace tubula::cli
