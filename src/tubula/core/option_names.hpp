// The program spells an option as a flag, and C++ and Python by its name.
#pragma once

#include <string_view>

#include "tubula/core/error.hpp"

namespace tubula {

/// From now on, `max_memory` is spelled `--max-memory`. It is for a program, not for a library's user.
void spell_options_as_flags();

/// `text` with each `<name>`, `<name=choice>`, `<name=true>` and `<command()>` spelled for the caller.
Message spell_options(std::string_view text);

}  // namespace tubula
