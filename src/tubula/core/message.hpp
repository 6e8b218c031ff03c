// Messages and errors, which may mention options. nvcc cannot compile this header.
#pragma once

#include <fmt/format.h>

#include <string_view>
#include <type_traits>
#include <utility>

#include "tubula/core/option_names.hpp"

namespace tubula {

/// `fmt::format`, for a text that marks options as `spell_options` takes them. The arguments are left as they
/// are. The message's option is the first in the text, or else that of the first argument which is a message.
template <class... Arguments>
Message worded(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
#if FMT_VERSION < 100000
  const fmt::string_view format = text;
#else
  const fmt::string_view format = text.get();
#endif
  Message message = spell_options({format.data(), format.size()});
  message.assign(fmt::vformat(std::string_view(message), fmt::make_format_args(arguments...)));
  (
      [&] {
        if constexpr (std::is_same_v<std::remove_cvref_t<Arguments>, Message>) {
          if (message.option.empty()) message.option = arguments.option;
        }
      }(),
      ...);
  return message;
}

// The errors of each kind, with such a message.
template <class... Arguments>
Error usage_error(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  return {ErrorKind::usage, worded(text, std::forward<Arguments>(arguments)...)};
}
template <class... Arguments>
Error input_error(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  return {ErrorKind::input, worded(text, std::forward<Arguments>(arguments)...)};
}
template <class... Arguments>
Error resource_error(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  return {ErrorKind::resource, worded(text, std::forward<Arguments>(arguments)...)};
}

}  // namespace tubula

template <>
struct fmt::formatter<tubula::Message> : fmt::formatter<std::string_view> {};
