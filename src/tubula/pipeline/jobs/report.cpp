#include "tubula/pipeline/jobs/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tubula {
namespace {

std::string report_cell(const nlohmann::ordered_json& value) {
  if (value.is_null()) return "-";
  if (value.is_string()) return value.get<std::string>();
  // Adding 0 turns -0 into 0.
  if (value.is_number_float()) return fmt::format("{:.6g}", value.get<double>() + 0.0);
  if (!value.is_array()) return value.dump();
  std::string text;
  for (const nlohmann::ordered_json& item : value)
    text += (text.empty() ? "" : item.is_array() ? "; " : ", ") + report_cell(item);
  return text;
}

std::string report_rows(const nlohmann::ordered_json& object, const std::string& indent) {
  std::string text;
  for (const auto& [key, value] : object.items()) {
    text += value.is_object() ? indent + key + "\n" + report_rows(value, indent + "  ")
                              : fmt::format("{}{:<17} {}\n", indent, key, report_cell(value));
  }
  return text;
}

}  // namespace

Report::Report() : Report("{}") {}

Report::Report(std::string_view json)
    : values_(std::make_shared<nlohmann::ordered_json>(nlohmann::ordered_json::parse(json))) {}

template <class T>
Report& Report::set(const std::string& key, const T& value) {
  if (values_.use_count() > 1) values_ = std::make_shared<nlohmann::ordered_json>(*values_);
  (*values_)[key] = value;
  return *this;
}

Report& Report::text(const std::string& key, std::string_view value) {
  return set(key, std::string(value));
}

Report& Report::count(const std::string& key, Index value) {
  return set(key, value);
}

Report& Report::counts(const std::string& key, const std::vector<Index>& values) {
  return set(key, values);
}

Report& Report::number(const std::string& key, std::optional<double> value) {
  return value ? set(key, *value) : set(key, nullptr);
}

Report& Report::numbers(const std::string& key, const std::vector<double>& values) {
  return set(key, values);
}

Report& Report::matrix(const std::string& key, const std::vector<std::vector<double>>& rows) {
  return set(key, rows);
}

Report& Report::section(const std::string& key, const Report& part) {
  return set(key, *part.values_);
}

Report& Report::sections(const std::string& key, const std::vector<Report>& parts) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Report& part : parts) list.push_back(*part.values_);
  return set(key, list);
}

std::string Report::field(std::string_view pointer) const {
  const nlohmann::ordered_json::json_pointer place{std::string(pointer)};
  if (!values_->contains(place)) return "";
  // A null has no items, and a single value has itself.
  std::string text;
  for (const nlohmann::ordered_json& item : values_->at(place))
    text += (text.empty() ? "" : " | ") + (item.is_string() ? item.get<std::string>() : item.dump());
  return text;
}

std::string Report::json() const {
  // A path need not be valid UTF-8.
  return values_->dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

std::string Report::table() const {
  return report_rows(*values_, "");
}

}  // namespace tubula
