#include "tubula/report/page.hpp"

#include <cstdint>

namespace tubula {

std::string fill_page(std::string_view page, std::string_view json) {
  constexpr std::string_view kSlot = "{{data}}";
  const std::size_t slot = page.find(kSlot);
  std::string text;
  text.reserve(page.size() + json.size());
  text += page.substr(0, slot);
  // In JSON a < can only be part of a string, where this escape means the same.
  for (std::size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    text.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  text.append(json).append(page.substr(slot + kSlot.size()));
  return text;
}

void append_base64(std::string& text, std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto byte = [&](std::size_t i) { return i < bytes.size() ? static_cast<std::uint8_t>(bytes[i]) : 0; };
  const std::size_t start = text.size();
  text.resize(start + (bytes.size() + 2) / 3 * 4);
  char* digit = text.data() + start;
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const int group = byte(i) << 16 | byte(i + 1) << 8 | byte(i + 2);
    for (const int shift : {18, 12, 6, 0}) *digit++ = kDigits[group >> shift & 63];
  }
  for (std::size_t i = bytes.size(); i % 3 != 0; ++i) *--digit = '=';
}

std::string percent_encoded(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const char letter : name) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
        (letter >= '0' && letter <= '9') || letter == '-' || letter == '_' || letter == '.') {
      text += letter;
    } else {
      const auto byte = static_cast<std::uint8_t>(letter);
      text += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return text;
}

}  // namespace tubula
