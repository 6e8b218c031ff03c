#include "tubula/io/label_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/labels/label_table.hpp"
#include "tubula/io/labels/slicer_segments.hpp"

namespace tubula {
namespace {

using nlohmann::json;

/// What is not UTF-8 becomes a replacement character.
std::string as_utf8(const std::string& bytes) {
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::optional<Index> label_in(const json& value) {
  // nnU-Net gives a region as a list of labels. One of several is no label's own name.
  const json& single = value.is_array() && value.size() == 1 ? value[0] : value;
  if (single.is_number()) return as_label(single.dump());
  return single.is_string() ? as_label(trimmed(single.get<std::string>())) : std::nullopt;
}

LabelNames names_in_json(const std::filesystem::path& path, const std::string& text) {
  json root;
  try {
    root = json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    fail_to_read(path,
                 fmt::format("its JSON is malformed ({:.200}); mend it", cause.substr(cause.find("] ") + 2)));
  }
  const json* entries = &root;
  for (const auto& [key, value] : root.items()) {
    if (lower_case(trimmed(key)) == "labels" && value.is_object()) entries = &value;
  }
  if (!entries->is_object()) fail_to_read(path, R"(its JSON is no object; give one such as {"1": "aorta"})");
  LabelNames names;
  for (const auto& [key, value] : entries->items()) {
    const std::optional<Index> keyed = as_label(trimmed(key));
    if (keyed && value.is_string()) {
      add_label_name(path, *keyed, trimmed(value.get<std::string>()), names);
    } else if (const std::optional<Index> label = label_in(value)) {
      add_label_name(path, *label, trimmed(key), names);
    } else if (!value.is_array() || !std::ranges::all_of(value, &json::is_number)) {
      fail_to_read(path,
                   fmt::format(R"(its entry "{:.40}" is no name with a whole number; give entries such as )"
                               R"("1": "aorta" or "aorta": 1)",
                               key));
    }
  }
  return names;
}

}  // namespace

LabelNames read_label_names(const std::filesystem::path& path) {
  std::string text(MappedFile(path).bytes());
  if (text.find('\0') != std::string::npos || as_utf8(text) != text)
    fail_to_read(path, "it is not text in UTF-8; save it so, in a spreadsheet as \"CSV UTF-8\"");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  for (std::size_t at = 0; (at = text.find(kNoBreakSpace, at)) != std::string::npos;)
    text.erase(at, 1)[at] = ' ';
  const bool is_json =
      lower_case(path.extension().string()) == ".json" || trimmed(text, " \t\r\n").starts_with('{');
  LabelNames names = is_json ? names_in_json(path, text) : names_in_table(path, text);
  if (names.empty()) fail_to_read(path, "it names no label; give a line such as \"1,aorta\" for each");
  return names;
}

LabelNames read_segment_names(const std::filesystem::path& path, const ReadOptions& options) {
  LabelNames names;
  const ImageFormat format = input_format_of(path);
  if (format == ImageFormat::dicom)
    names = choose_files(path, {.series = options.series}).front().segment_names;
  if (format == ImageFormat::nrrd) names = slicer_names(MappedFile(path).bytes(), options.frame);
  std::erase_if(names, [](const auto& entry) { return entry.second.empty(); });
  for (auto& [label, text] : names) text = as_utf8(text);
  return names;
}

}  // namespace tubula
