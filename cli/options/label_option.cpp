#include "cli/options/label_option.hpp"

#include <sstream>

namespace tubula::cli {

void LabelOption::declare(Arguments& arguments, const std::string& mask) {
  Declaration& option =
      arguments.numbers({"--label", "A[,B,..]",
                         "Use only these values or names of " + mask + " (default all but the background)"},
                        labels_, {});
  option.store = [this, store_numbers = option.store](const std::string& text) {
    std::string numbers;
    std::istringstream words(text + ',');
    for (std::string word; std::getline(words, word, ',');) {
      if (word.find_first_not_of("0123456789+-. ") == std::string::npos) {
        numbers += ',' + word;
      } else {
        names_.push_back(word);
      }
    }
    if (!numbers.empty()) store_numbers(numbers.substr(1));
  };
}

}  // namespace tubula::cli
