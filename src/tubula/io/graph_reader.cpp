#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "tubula/io/file.hpp"
#include "tubula/io/graph_io.hpp"

namespace tubula {
namespace {

using Json = nlohmann::json;

std::string quoted(const Json& value) {
  return value.is_structured() ? std::string("an ") + value.type_name()
                               : value.dump(-1, ' ', true).substr(0, 40);
}

class GraphParser {
 public:
  explicit GraphParser(const std::filesystem::path& path) : path_(path) {}

  Graph parse(const Json& root) {
    if (!root.is_object() || !root.contains("format") || root["format"] != "tubula-graph") {
      fail_to_read(path_, R"(it lacks "format": "tubula-graph"; give a graph.json that tubula wrote)");
    }
    if (id(field(root, "version"), "version") != 1)
      fail("version", "must be 1; a later one needs a later tubula");
    if (const Json& space = field(root, "space"); space != "LPS") {
      fail("space", space == "RAS" ? R"(must be "LPS"; negate every x and y to get there from "RAS")"
                                   : fmt::format(R"(must be "LPS", not {})", quoted(space)));
    }
    graph_.units = named(root, "units", {Units::mm, Units::pixels}, R"("mm" or "px")");
    graph_.dimension = 0;
    const Json& nodes = list(root, "nodes");
    const Json& branches = list(root, "branches");
    for (const Json& node : nodes) add_node(node);
    for (const Json& branch : branches) add_branch(branch);
    if (graph_.dimension == 0) graph_.dimension = 3;
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const {
    fail_to_read(path_, fmt::format("{}{} {}", place_, key, problem));
  }

  const Json& field(const Json& object, const char* key) const {
    const auto found = object.find(key);
    if (found == object.end()) fail(key, "is missing");
    return *found;
  }

  const Json& list(const Json& object, const char* key) const {
    const Json& value = field(object, key);
    if (!value.is_array()) fail(key, "must be a list");
    return value;
  }

  template <class Enum>
  Enum named(const Json& object, const char* key, std::initializer_list<Enum> choices,
             std::string_view expected) const {
    const Json& value = field(object, key);
    for (const Enum choice : choices) {
      if (value.is_string() && value.get_ref<const std::string&>() == name(choice)) return choice;
    }
    fail(key, fmt::format("must be {}, not {}", expected, quoted(value)));
  }

  double number(const Json& value, const char* key) const {
    if (!value.is_number()) fail(key, fmt::format("holds a {} where a number belongs", value.type_name()));
    if (std::abs(value.get<double>()) >= 1e12) fail(key, "holds a number beyond 1e12");
    return value.get<double>();
  }

  Index id(const Json& value, const char* key) const {
    const double whole = number(value, key);
    if (whole != std::floor(whole)) fail(key, fmt::format("holds {} where a whole number belongs", whole));
    return static_cast<Index>(whole);
  }

  Vec3 position(const Json& value, const char* key) {
    const int count = value.is_array() ? static_cast<int>(value.size()) : 0;
    if (count != 2 && count != 3) fail(key, "needs a list of two or three numbers for each position");
    if (graph_.dimension == 0) graph_.dimension = count;
    if (count != graph_.dimension) {
      fail(key,
           fmt::format("has a position of {} numbers, but the first node has {}", count, graph_.dimension));
    }
    Vec3 result;
    for (int axis = 0; axis < count; ++axis) result[axis] = number(value[axis], key);
    return result;
  }

  void add_node(const Json& node) {
    place_ = fmt::format("nodes[{}].", graph_.nodes.size());
    const Index node_id = id(field(node, "id"), "id");
    if (!node_places_.emplace(node_id, std::ssize(graph_.nodes)).second) {
      fail("id", fmt::format("is {}, which an earlier node has too", node_id));
    }
    graph_.nodes.push_back({named(node, "kind", {NodeKind::end, NodeKind::junction, NodeKind::loop},
                                  R"("end", "junction" or "loop")"),
                            position(field(node, "position"), "position")});
  }

  void add_branch(const Json& source) {
    place_ = fmt::format("branches[{}].", graph_.branches.size());
    Branch& branch = graph_.branches.emplace_back();
    const Json& ends = list(source, "nodes");
    if (ends.size() != 2) fail("nodes", "must hold the ids of two nodes");
    for (std::size_t end = 0; end < 2; ++end) {
      const Index node_id = id(ends[end], "nodes");
      const auto found = node_places_.find(node_id);
      if (found == node_places_.end())
        fail("nodes", fmt::format("names node {}, which does not exist", node_id));
      branch.nodes.at(end) = found->second;
    }
    for (const Json& point : list(source, "points")) branch.points.push_back(position(point, "points"));
    if (branch.points.empty()) fail("points", "is empty");
    for (const Json& radius : list(source, "radii")) {
      branch.radii.push_back(number(radius, "radii"));
      if (branch.radii.back() < 0) fail("radii", "holds a negative number");
    }
    if (branch.radii.size() != branch.points.size()) {
      fail("radii", fmt::format("has {} values for {} points", branch.radii.size(), branch.points.size()));
    }
  }

  const std::filesystem::path& path_;
  std::string place_;  ///< The element being read, for messages.
  std::unordered_map<Index, Index> node_places_;
  Graph graph_;
};

}  // namespace

Graph read_graph(const std::filesystem::path& path) {
  const MappedFile file(path);
  Json root;
  try {
    root = Json::parse(file.bytes());
  } catch (const Json::exception& error) {
    // The message begins with the exception's code, and ends by quoting raw bytes.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    fail_to_read(path, fmt::format("it is not valid JSON ({})", cause.substr(0, cause.find("; last read"))));
  }
  return GraphParser(path).parse(root);
}

}  // namespace tubula
