#include "tubula/core/option_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cctype>

namespace tubula {
namespace {

std::atomic<bool> spells_flags = false;

std::string as_flag(std::string name, std::string_view value) {
  if (name.ends_with("()")) return fmt::format("`tubula {}`", name.substr(0, name.size() - 2));
  // The program takes a list of points by repeating a flag.
  if (name == "roots" || name == "seeds" || name == "seed_voxels") name.pop_back();
  std::ranges::replace(name, '_', '-');
  if (value == "false") return "--no-" + name;
  const std::string flag = (name.size() == 1 ? "-" : "--") + name;
  return value.empty() || value == "true" ? flag : fmt::format("{} {}", flag, value);
}

std::string as_keyword(const std::string& name, std::string_view value) {
  if (value.empty()) return name;
  if (value == "true" || value == "false") return name + (value == "true" ? "=True" : "=False");
  return std::isdigit(value.front()) != 0 ? fmt::format("{}={}", name, value)
                                          : fmt::format("{}=\"{}\"", name, value);
}

}  // namespace

void spell_options_as_flags() {
  spells_flags = true;
}

Message spell_options(std::string_view text) {
  Message message;
  for (std::size_t open = 0; (open = text.find('<')) != std::string_view::npos;) {
    const std::string_view mention = text.substr(open + 1, text.find('>', open) - open - 1);
    const std::string name(mention.substr(0, mention.find('=')));
    const std::string_view value = mention.substr(std::min(name.size() + 1, mention.size()));
    message.append(text.substr(0, open))
        .append(spells_flags ? as_flag(name, value) : as_keyword(name, value));
    if (message.option.empty() && !name.ends_with("()")) message.option = name;
    text.remove_prefix(std::min(open + mention.size() + 2, text.size()));
  }
  message.append(text);
  return message;
}

}  // namespace tubula
