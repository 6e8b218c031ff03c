// The only file that includes CLI11, which is slow to compile.

#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "tubula/core/error.hpp"
#include "tubula/core/version.hpp"

namespace tubula::cli {
namespace {

void add_to(CLI::App& command, const Declaration& declaration) {
  const Spelling& spelling = declaration.spelling;
  const std::string& fallback = declaration.default_text;
  const std::string help = fallback.empty() ? spelling.help : spelling.help + " (default " + fallback + ")";
  const bool positional = !spelling.name.starts_with('-');
  CLI::Option* option = nullptr;
  if (declaration.takes == Declaration::Takes::nothing) {
    option = command.add_flag_callback(
        spelling.name, [&] { declaration.store(""); }, help);
  } else {
    const auto store_all = [&](const CLI::results_t& values) {
      for (const std::string& value : values) declaration.store(value);
      return true;
    };
    option = command.add_option(spelling.name, CLI::callback_t(store_all), help)->type_name(spelling.value);
    if (declaration.takes != Declaration::Takes::one_value)
      option->expected(1, -1)->allow_extra_args(declaration.takes == Declaration::Takes::following_words);
  }
  option->required(declaration.required || (positional && fallback.empty()));
  if (declaration.shared) option->group("Shared options");
  if (declaration.hidden) option->group("");
}

bool looks_like_point(const std::string& word) {
  return word.find(',') != std::string::npos &&
         word.find_first_not_of("0123456789+-.,eE ", word.starts_with('-') ? 0 : word.rfind('=') + 1) ==
             std::string::npos;
}

/// Turns `--seed P Q` into `--seed P --seed Q`. Left to itself, CLI11 would take file names for points too,
/// and some negative points for options.
std::vector<std::string> with_options_repeated(const std::vector<std::string>& words,
                                               std::vector<CommandSyntax>& commands) {
  const auto command = std::ranges::find(commands, words.empty() ? "" : words.front(), &CommandSyntax::name);
  if (command == commands.end()) return words;
  const auto takes_several = [&](const std::string& name) {
    return std::ranges::any_of(command->arguments.declarations(), [&](const Declaration& declaration) {
      return declaration.takes == Declaration::Takes::several_values && declaration.spelling.name == name;
    });
  };
  std::vector<std::string> repeated;
  std::string option;
  for (const std::string& word : words) {
    if (option.empty() || !looks_like_point(word)) {
      option = word.substr(0, word.find('='));
      if (!option.starts_with('-') || !takes_several(option)) option.clear();
    } else if (repeated.back() != option) {
      repeated.push_back(option);
    }
    repeated.push_back(word);
  }
  return repeated;
}

std::string explain(const CLI::App& program, const CLI::ParseError& error, const std::string& first_word) {
  const auto chosen = program.get_subcommands();
  if (chosen.empty()) {
    std::string text =
        first_word.empty() ? "no command was given" : "\"" + first_word + "\" is not a command";
    text += "; start with one of";
    for (const CLI::App* command : program.get_subcommands({})) text += " " + command->get_name() + ",";
    return text + " or see tubula --help";
  }
  // A misspelt option is the likelier cause of whatever else is amiss.
  const std::vector<std::string> left = chosen.front()->remaining();
  const std::string cause = left.empty() ? error.what() : "\"" + left.front() + "\" was not expected";
  return cause + "; see tubula " + chosen.front()->get_name() + " --help";
}

}  // namespace

std::optional<std::size_t> parse_command_line(int argc, const char* const* argv,
                                              std::vector<CommandSyntax>& commands) {
  CLI::App program("Measured vessel graphs from medical images. Research software, not a medical device.",
                   "tubula");
  program.set_version_flag("--version", "tubula " + std::string(version()));
  program.require_subcommand(1);
  program.get_formatter()->label("SUBCOMMAND", "COMMAND");
  for (CommandSyntax& syntax : commands) {
    CLI::App& command = *program.add_subcommand(syntax.name, syntax.summary)->group("Commands");
    // Only the first word can be the command, and setting up the options of all takes as long as a small job.
    if (argc < 2 || syntax.name != argv[1]) continue;
    for (const Declaration& declaration : syntax.arguments.declarations()) {
      const bool replaced =
          declaration.shared && command.get_option_no_throw(declaration.spelling.name) != nullptr;
      if (!replaced) add_to(command, declaration);
    }
  }
  std::vector<std::string> words = with_options_repeated({argv + std::min(argc, 1), argv + argc}, commands);
  std::ranges::reverse(words);
  try {
    program.parse(words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::usage, explain(program, error, argc > 1 ? argv[1] : ""));
  }
  const std::string chosen = program.get_subcommands().front()->get_name();
  return std::ranges::find(commands, chosen, &CommandSyntax::name) - commands.begin();
}

}  // namespace tubula::cli
