#pragma once

#include <stdexcept>
#include <string>

namespace tubula {

/// Whose problem an error is. The values are the program's exit statuses.
enum class ErrorKind {
  internal = 1,
  usage = 2,        ///< A wrong option or argument.
  input = 3,        ///< A file or image that cannot be used.
  resource = 4,     ///< Not enough memory or disk, or no usable device.
  cancelled = 130,  ///< The progress callback asked to stop.
};

/// What the library throws. The message names the file or option, the cause, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace tubula
