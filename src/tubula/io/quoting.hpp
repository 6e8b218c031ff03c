#pragma once

// Users' text, made safe for the file that it goes into.

#include <string>

namespace tubula {

/// With a replacement character wherever `text` is not valid UTF-8.
std::string valid_utf8(const std::string& text);

/// The same, with a space for each control character.
std::string on_one_line(const std::string& text);

/// With its quotes.
std::string json_string(const std::string& text);

/// Quoted if need be. What a spreadsheet would run as a formula gets an apostrophe in front, and so does such
/// text after apostrophes, so that taking one off always gives the text back.
std::string csv_cell(const std::string& text);

}  // namespace tubula
