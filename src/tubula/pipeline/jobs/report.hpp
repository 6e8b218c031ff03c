#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tubula/core/vector.hpp"

namespace tubula {

/// What a job has to say, as `--json` prints it: named values, in order.
class Report {
 public:
  Report();
  /// Starts from the text of a JSON object.
  explicit Report(std::string_view json);

  Report& text(const std::string& key, std::string_view value);
  Report& count(const std::string& key, Index value);
  Report& counts(const std::string& key, const std::vector<Index>& values);
  /// Nothing becomes null.
  Report& number(const std::string& key, std::optional<double> value);
  Report& numbers(const std::string& key, const std::vector<double>& values);
  Report& matrix(const std::string& key, const std::vector<std::vector<double>>& rows);
  Report& section(const std::string& key, const Report& part);
  Report& sections(const std::string& key, const std::vector<Report>& parts);

  /// The value at a JSON pointer such as "/settings/preset", as text. Empty if it is missing or null. The
  /// items of a list are joined by " | ".
  std::string field(std::string_view pointer) const;

  std::string json() const;
  /// A line per value, for people.
  std::string table() const;

 private:
  template <class T>
  Report& set(const std::string& key, const T& value);

  std::shared_ptr<nlohmann::ordered_json> values_;
};

}  // namespace tubula
