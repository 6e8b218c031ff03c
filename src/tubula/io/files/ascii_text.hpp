#pragma once

// For files whose names and numbers are ASCII, so that the rest need not be decoded.

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace tubula {

/// UTF-16 with a byte order mark, UTF-8 or a code page, with underscores for all that is not ASCII.
inline std::string as_ascii(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  const bool wide = big_endian || bytes.starts_with("\xFF\xFE");
  std::string text;
  for (std::size_t at = wide ? 2 : 0; at + wide < bytes.size(); at += 1 + wide) {
    const auto low = static_cast<unsigned char>(bytes[at + big_endian]);
    text += low > 127 || (wide && bytes[at + !big_endian] != 0) ? '_' : static_cast<char>(low);
  }
  return text;
}

/// Nothing unless all of `text` is one finite number.
inline std::optional<double> as_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace tubula
