#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/option_names.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/pipeline/jobs/cohort.hpp"

namespace tubula::cli {
namespace {

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    fail_to_write("standard output", {errno, std::generic_category()});
  }
}

void run_program(int argc, const char* const* argv) {
  // In the order of the help.
  const std::array commands{
      make_analyze_command(),    make_graph_command(),    make_edit_command(),    make_train_command(),
      make_vesselness_command(), make_ved_command(),      make_ridges_command(),  make_trace_command(),
      make_grow_command(),       make_contour_command(),  make_thin_command(),    make_render_command(),
      make_reformat_command(),   make_mesh_command(),     make_flow_command(),    make_calibrate_command(),
      make_track_command(),      make_navigate_command(), make_view_command(),    make_info_command(),
      make_convert_command(),    make_dicom_command(),    make_phantom_command(), make_score_command(),
  };
  Terminal terminal;
  std::vector<CommandSyntax> syntax;
  for (const auto& command : commands) {
    Arguments& arguments = syntax.emplace_back(CommandSyntax{command->name(), command->summary()}).arguments;
    command->declare(arguments);
    terminal.declare(arguments);
    const std::vector<std::string> refused = command->refused_options();
    for (Declaration& declaration : arguments.declarations())
      declaration.hidden = std::ranges::count(refused, declaration.spelling.name) > 0;
  }
  const auto chosen = parse_command_line(argc, argv, syntax);
  if (!chosen) return;
  Command& command = *commands.at(*chosen);
  try {
    const Report report = command.run(terminal.session(syntax[*chosen].arguments.inputs()));
    print(terminal.json() ? report.json() : command.table(report));
  } catch (const CohortFailure& failure) {
    if (terminal.json()) print(failure.report.json());
    throw;
  }
}

}  // namespace
}  // namespace tubula::cli

int main(int argc, char** argv) {
  // A limit on file size should fail the write, as a full disk does, and not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  // CUDA starts sooner with fewer queues to the GPU than its usual eight.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);  // NOLINT(concurrency-mt-unsafe): there is one thread yet.
  // The Python package runs some commands, and hands their errors to callers who know keywords and no flags.
  const bool serves_python = std::getenv("TUBULA_FOR_PYTHON") != nullptr;
  if (!serves_python) tubula::spell_options_as_flags();
  try {
    tubula::cli::clean_up_when_interrupted();
    tubula::cli::run_program(argc, argv);
    return 0;
  } catch (...) {
    const tubula::Error error = tubula::current_error();
    if (serves_python)
      std::fputs(tubula::Report().text("error", error.what()).text("option", error.option()).json().c_str(),
                 stdout);
    std::fprintf(stderr, "tubula: error: %s\n", error.what());
    return static_cast<int>(error.kind());
  }
}
