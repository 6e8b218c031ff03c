#include "tubula/io/video/named_values.hpp"

#include <expat.h>
#include <fmt/core.h>
#include <yaml.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tubula/io/files/ascii_text.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

/// Gathers what a parser finds, in the file's order.
class Collector {
 public:
  void enter(std::string_view name) {
    if (name == "data" && !open_.empty()) {
      open_.push_back(open_.back());
      return;
    }
    fields.push_back({std::string(name), static_cast<int>(open_.size()), {}});
    open_.push_back(fields.size() - 1);
  }
  void leave() { open_.pop_back(); }
  void add(std::string value) {
    if (!open_.empty()) fields[open_.back()].values.push_back(std::move(value));
  }

  std::vector<NamedValues> fields;

 private:
  std::vector<std::size_t> open_;
};

void collect_json(const fs::path& path, const std::string& text, Collector& collector) {
  int open_keys = 0;
  std::vector<int> keys_outside;
  const auto listen = [&](int /*depth*/, nlohmann::json::parse_event_t event, const nlohmann::json& parsed) {
    using Event = nlohmann::json::parse_event_t;
    if (event == Event::object_start) keys_outside.push_back(open_keys);
    if (event == Event::key || event == Event::object_end) {
      for (; open_keys > keys_outside.back(); --open_keys) collector.leave();
    }
    if (event == Event::object_end) keys_outside.pop_back();
    if (event == Event::key) {
      collector.enter(parsed.get<std::string>());
      ++open_keys;
    }
    if (event == Event::value) collector.add(parsed.is_string() ? parsed.get<std::string>() : parsed.dump());
    return true;
  };
  try {
    std::ignore = nlohmann::json::parse(text, listen, true, true);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail_to_read(path, fmt::format("it is not valid JSON ({:.200})", cause.substr(cause.find(' ') + 1)));
  }
}

void collect_yaml(const fs::path& path, std::string text, Collector& collector) {
  // OpenCV's first line is not valid YAML.
  if (const std::size_t at = text.find("%YAML"); at != std::string::npos) text[at] = '#';
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  enum class Next { item, key, value };
  std::vector<Next> next{Next::item};
  for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      fail_to_read(
          path, fmt::format("it is not valid JSON, XML or YAML (line {}: {})", parser.problem_mark.line + 1,
                            parser.problem ? parser.problem : "too long"));
    }
    type = event.type;
    std::string scalar = type == YAML_SCALAR_EVENT ? reinterpret_cast<char*>(event.data.scalar.value) : "";
    yaml_event_delete(&event);
    if (type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT) {
      next.push_back(type == YAML_MAPPING_START_EVENT ? Next::key : Next::item);
      continue;
    }
    const bool ends = type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
    if (!ends && type != YAML_SCALAR_EVENT && type != YAML_ALIAS_EVENT) continue;
    if (ends) next.pop_back();
    if (next.back() == Next::key) {
      collector.enter(scalar);
      next.back() = Next::value;
      continue;
    }
    if (!ends) collector.add(std::move(scalar));
    if (next.back() == Next::value) {
      collector.leave();
      next.back() = Next::key;
    }
  }
}

struct XmlState {
  Collector& collector;
  std::string text;

  /// Hands over the words since the last tag.
  static Collector& flush(void* self) {
    auto& state = *static_cast<XmlState*>(self);
    std::istringstream words(std::exchange(state.text, {}));
    for (std::string word; words >> word;) state.collector.add(word);
    return state.collector;
  }
};

void collect_xml(const fs::path& path, std::string_view text, Collector& collector) {
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate("UTF-8"),
                                                                            XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XmlState state{collector, {}};
  XML_SetUserData(parser.get(), &state);
  XML_SetElementHandler(
      parser.get(), [](void* self, const char* name, const char**) { XmlState::flush(self).enter(name); },
      [](void* self, const char*) { XmlState::flush(self).leave(); });
  XML_SetCharacterDataHandler(parser.get(), [](void* self, const char* piece, int length) {
    static_cast<XmlState*>(self)->text.append(piece, length);
  });
  if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK) {
    fail_to_read(path,
                 fmt::format("it is not valid XML (line {}: {})", XML_GetCurrentLineNumber(parser.get()),
                             XML_ErrorString(XML_GetErrorCode(parser.get()))));
  }
}

}  // namespace

std::vector<NamedValues> read_named_values(const fs::path& path) {
  constexpr std::size_t kMostBytes = 64 << 20;
  const MappedFile file(path);
  const std::string text = as_ascii(file.bytes().substr(0, kMostBytes));
  if (file.bytes().size() > kMostBytes || text.find('\0') != std::string::npos)
    fail_to_read(path, "it is not a short text; give a JSON, YAML or XML file");
  const std::string_view content =
      std::string_view(text).substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  Collector collector;
  if (content.starts_with('<')) {
    collect_xml(path, content, collector);
  } else if (content.starts_with('{') || content.starts_with('/')) {
    collect_json(path, text, collector);
  } else {
    collect_yaml(path, text, collector);
  }
  return std::move(collector.fields);
}

}  // namespace tubula
