#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tubula {

/// Whose problem an error is. The values are the program's exit statuses.
enum class ErrorKind {
  internal = 1,
  usage = 2,        ///< A wrong option or argument.
  input = 3,        ///< A file or image that cannot be used.
  resource = 4,     ///< Not enough memory or disk, or no usable device.
  cancelled = 130,  ///< The progress callback asked to stop.
};

/// Text for a user.
struct Message : std::string {
  Message() = default;
  Message(std::string text) : std::string(std::move(text)) {}
  Message(std::string_view text) : std::string(text) {}
  Message(const char* text) : std::string(text) {}

  /// The option that it is about, named as its member is, such as "max_memory". Empty if there is none.
  std::string option;
};

/// What the library throws. The message names the file or option, the cause, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const Message& message)
      : std::runtime_error(message), kind_(kind), option_(message.option) {}

  ErrorKind kind() const { return kind_; }
  /// The option that is at fault, or that would mend it. See `Message::option`.
  const std::string& option() const { return option_; }

 private:
  ErrorKind kind_;
  std::string option_;
};

}  // namespace tubula
