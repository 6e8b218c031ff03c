#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tubula/io/files/inputs.hpp"

namespace tubula::cli {

/// How an argument is spelled and explained.
struct Spelling {
  std::string name;   ///< "IN" for a positional argument, which is required; else "--gamma" or "-o,--output".
  std::string value;  ///< What the help shows for an option's value, such as "G".
  std::string help;
};

/// The numbers that an option takes. They are always finite.
struct Range {
  double lowest = std::numeric_limits<double>::lowest();
  double highest = std::numeric_limits<double>::max();
  bool excludes_lowest = false;
};

inline constexpr Range kPositive{.lowest = 0, .excludes_lowest = true};
inline constexpr Range kNotNegative{.lowest = 0};

struct Declaration {
  enum class Takes { nothing, one_value, several_values, following_words };

  Spelling spelling;
  std::function<void(const std::string&)>
      store;  ///< Called for each value. Throws a usage error on a bad one.
  Takes takes = Takes::one_value;
  std::string default_text;
  bool required = false;
  bool shared = false;
  bool hidden = false;  ///< From the help.
};

/// The arguments of a command. One call gives an argument's parsing, range check and help. What a target
/// holds beforehand is its default. The declaration that is returned may be amended until the next call.
class Arguments {
 public:
  Declaration& flag(const std::string& name, const std::string& help, bool& target);
  /// These two are for what the command reads, and add it to `inputs`.
  Declaration& path(const Spelling& spelling, std::filesystem::path& target);
  Declaration& paths(const Spelling& spelling, std::vector<std::filesystem::path>& target);
  Declaration& output(const Spelling& spelling, std::filesystem::path& target);
  /// The required `-o DIR`.
  Declaration& output_folder(std::filesystem::path& target);
  /// A size such as 512M or 2G.
  Declaration& byte_count(const Spelling& spelling, std::size_t& target);

  template <class T>
  Declaration& number(const Spelling& spelling, T& target, Range range) {
    Declaration& declaration = add_number<T>(spelling, target, range);
    declaration.default_text = text_of({static_cast<double>(target)});
    return declaration;
  }

  template <class T>
  Declaration& number(const Spelling& spelling, std::optional<T>& target, Range range) {
    return add_number<T>(spelling, target, range);
  }

  /// A list with commas between. `counts` are the lengths that it may have; none allows any.
  template <class T>
  Declaration& numbers(const Spelling& spelling, std::vector<T>& target, Range range,
                       const std::vector<std::size_t>& counts = {}) {
    const auto store = [=, &target](const std::string& text) {
      const std::vector<double> values =
          parse_numbers(spelling, text, within<T>(range), std::is_integral_v<T>, counts);
      target.assign(values.begin(), values.end());
    };
    return add(
        {.spelling = spelling, .store = store, .default_text = text_of({target.begin(), target.end()})});
  }

  /// Any number of such lists, after one option or after several.
  template <class T>
  Declaration& number_lists(const Spelling& spelling, std::vector<std::vector<T>>& target,
                            const std::vector<std::size_t>& counts) {
    const auto store = [=, &target](const std::string& text) {
      const std::vector<double> values =
          parse_numbers(spelling, text, within<T>({}), std::is_integral_v<T>, counts);
      target.emplace_back(values.begin(), values.end());
    };
    return add({.spelling = spelling, .store = store, .takes = Declaration::Takes::several_values});
  }

  /// The same for points, each of which may start with NAME=. `names` stays empty unless one does.
  Declaration& named_points(const Spelling& spelling, std::vector<std::vector<double>>& target,
                            std::vector<std::string>& names);

  template <class T>
  Declaration& choice(const std::string& name, const std::string& help, T& target,
                      const std::vector<std::pair<std::string, T>>& choices) {
    std::vector<std::string> words;
    std::string default_word;
    for (const auto& [word, value] : choices) {
      words.push_back(word);
      if (value == target) default_word = word;
    }
    const auto store = [=, &target](std::size_t chosen) { target = choices[chosen].second; };
    return add_choice({name, "", help}, words, default_word, store);
  }

  Declaration& add(Declaration declaration) { return declarations_.emplace_back(std::move(declaration)); }
  std::vector<Declaration>& declarations() { return declarations_; }
  const Inputs& inputs() const { return inputs_; }

 private:
  static std::vector<double> parse_numbers(const Spelling& spelling, const std::string& text, Range range,
                                           bool whole, const std::vector<std::size_t>& counts);
  static std::string text_of(const std::vector<double>& numbers);

  /// Narrowed to the whole numbers that both T and a double hold.
  template <class T>
  static Range within(Range range) {
    constexpr double kMost = sizeof(T) < 8 ? static_cast<double>(std::numeric_limits<T>::max()) : 1e15;
    if (std::is_integral_v<T> && range.highest > kMost) range.highest = kMost;
    if (std::is_integral_v<T> && range.lowest < -kMost) range.lowest = -kMost;
    return range;
  }

  template <class T, class Target>
  Declaration& add_number(const Spelling& spelling, Target& target, Range range) {
    return add({spelling, [=, &target](const std::string& text) {
                  target = static_cast<T>(
                      parse_numbers(spelling, text, within<T>(range), std::is_integral_v<T>, {1})[0]);
                }});
  }

  Declaration& add_choice(Spelling spelling, const std::vector<std::string>& words,
                          const std::string& default_word, const std::function<void(std::size_t)>& store);

  std::vector<Declaration> declarations_;
  Inputs inputs_;
};

}  // namespace tubula::cli
