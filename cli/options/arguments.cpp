#include "cli/options/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "tubula/core/message.hpp"

namespace tubula::cli {
namespace {

[[noreturn]] void refuse_value(const Spelling& spelling, std::string_view text, std::string_view wanted) {
  Message name = spelling.name.substr(spelling.name.find(',') + 1);
  if (name.starts_with("--")) {
    std::ranges::replace(name, '-', '_');
    name = spell_options(fmt::format("<{}>", name.substr(2)));
  }
  throw Error(ErrorKind::usage, worded("{} cannot be \"{}\"; give {}", name, text, wanted));
}

/// Takes a number off the front of `text`. NaN if there is none.
double take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" +"), text.size()));
  double value = NAN;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), value).ptr - text.data());
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return value;
}

std::string describe(const Range& range, bool whole, const std::vector<std::size_t>& counts) {
  const bool single = counts == std::vector<std::size_t>{1};
  std::string text = single ? "a " : counts.empty() ? "" : fmt::format("{} ", fmt::join(counts, " or "));
  text += fmt::format("{}number{}", whole ? "whole " : "", single ? "" : "s");
  if (range.lowest > Range().lowest) {
    text += fmt::format(" {} {}", range.excludes_lowest ? "above" : "from", range.lowest);
  }
  // A higher bound is that of the type, which would only distract.
  if (range.highest < 1e15) text += fmt::format(" up to {:.16g}", range.highest);
  return single ? text : text + ", with commas between";
}

std::filesystem::path parse_path(const Spelling& spelling, const std::string& text) {
  if (text.empty()) refuse_value(spelling, text, "a path");
  return text;
}

std::size_t parse_byte_count(const Spelling& spelling, const std::string& text) {
  std::string_view rest = text;
  const double number = take_number(rest);
  std::string unit(rest);
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::toupper(letter); });
  const std::vector<std::string> prefixes{"", "K", "M", "G", "T"};
  double bytes = number;
  for (const std::string& prefix : prefixes) {
    const bool matches = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (matches && bytes >= 1 && bytes < 1e18) return static_cast<std::size_t>(bytes);
    bytes *= 1024;
  }
  refuse_value(spelling, text, "a size such as 512M or 2G");
}

}  // namespace

Declaration& Arguments::flag(const std::string& name, const std::string& help, bool& target) {
  return add(
      {{name, "", help}, [&target](const std::string&) { target = true; }, Declaration::Takes::nothing});
}

Declaration& Arguments::path(const Spelling& spelling, std::filesystem::path& target) {
  return add({spelling, [spelling, inputs = inputs_, &target](const std::string& text) {
                inputs.add(target = parse_path(spelling, text));
              }});
}

Declaration& Arguments::paths(const Spelling& spelling, std::vector<std::filesystem::path>& target) {
  return add({spelling,
              [spelling, inputs = inputs_, &target](const std::string& text) {
                inputs.add(target.emplace_back(parse_path(spelling, text)));
              },
              Declaration::Takes::following_words});
}

Declaration& Arguments::output(const Spelling& spelling, std::filesystem::path& target) {
  return add({spelling, [=, &target](const std::string& text) { target = parse_path(spelling, text); }});
}

Declaration& Arguments::output_folder(std::filesystem::path& target) {
  Declaration& declaration =
      output({"-o,--output", "DIR", "The folder to write to; it is made if needed"}, target);
  declaration.required = true;
  return declaration;
}

Declaration& Arguments::byte_count(const Spelling& spelling, std::size_t& target) {
  return add(
      {spelling, [=, &target](const std::string& text) { target = parse_byte_count(spelling, text); }});
}

Declaration& Arguments::named_points(const Spelling& spelling, std::vector<std::vector<double>>& target,
                                     std::vector<std::string>& names) {
  const auto store = [=, &target, &names](const std::string& text) {
    const std::size_t sign = text.rfind('=');
    target.push_back(parse_numbers(spelling, text.substr(sign + 1), {}, false, {2, 3}));
    if (sign == std::string::npos && names.empty()) return;
    names.resize(target.size());
    if (sign != std::string::npos) names.back() = text.substr(0, sign);
  };
  return add({.spelling = spelling, .store = store, .takes = Declaration::Takes::several_values});
}

std::vector<double> Arguments::parse_numbers(const Spelling& spelling, const std::string& text, Range range,
                                             bool whole, const std::vector<std::size_t>& counts) {
  std::vector<double> values;
  std::string_view rest = text;
  for (;; rest.remove_prefix(1)) {
    values.push_back(take_number(rest));
    if (!rest.starts_with(',')) break;
  }
  const auto allowed = [&](double value) {
    return (range.excludes_lowest ? value > range.lowest : value >= range.lowest) && value <= range.highest &&
           (!whole || value == std::floor(value));
  };
  if (!rest.empty() || !std::ranges::all_of(values, allowed) ||
      (!counts.empty() && std::ranges::count(counts, values.size()) == 0)) {
    refuse_value(spelling, text, describe(range, whole, counts));
  }
  return values;
}

std::string Arguments::text_of(const std::vector<double>& numbers) {
  return fmt::format("{}", fmt::join(numbers, ","));
}

Declaration& Arguments::add_choice(Spelling spelling, const std::vector<std::string>& words,
                                   const std::string& default_word,
                                   const std::function<void(std::size_t)>& store) {
  spelling.value = fmt::format("{}", fmt::join(words, "|"));
  const auto store_word = [=](const std::string& text) {
    const auto found = std::ranges::find(words, text);
    if (found == words.end()) refuse_value(spelling, text, fmt::format("{}", fmt::join(words, " or ")));
    store(found - words.begin());
  };
  return add({.spelling = spelling, .store = store_word, .default_text = default_word});
}

}  // namespace tubula::cli
