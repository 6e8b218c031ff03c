#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/files/parsing.hpp"
#include "tubula/io/graph/text.hpp"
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
    version_ = id(field(root, "version"), "version");
    if (version_ != 1 && version_ != 2) fail("version", "must be 1 or 2; a later one needs a later tubula");
    if (const Json& space = field(root, "space"); space != "LPS") {
      fail("space", space == "RAS" ? R"(must be "LPS"; negate every x and y to get there from "RAS")"
                                   : fmt::format(R"(must be "LPS", not {})", quoted(space)));
    }
    graph_.units = named(root, "units", {Units::mm, Units::pixels}, R"("mm" or "px")");
    graph_.dimension = 0;
    if (const Json* dimension = addition(root, "dimension")) {
      if (*dimension != 2 && *dimension != 3) fail("dimension", "must be 2 or 3");
      graph_.dimension = *dimension;
    }
    const Json& nodes = list(root, "nodes");
    const Json& branches = list(root, "branches");
    for (const Json& node : nodes) add_node(node);
    for (const Json& branch : branches) add_branch(branch);
    if (graph_.dimension == 0) graph_.dimension = 3;
    place_.clear();
    if (addition(root, "roots") != nullptr) {
      for (const Json& point : list(root, "roots")) graph_.roots.push_back(position(point, "roots"));
    }
    if (addition(root, "sacs") != nullptr) {
      for (const Json& sac : list(root, "sacs")) add_sac(sac);
    }
    place_.clear();
    if (const Json* retina = addition(root, "retina")) graph_.retina = retina_record(*retina);
    if (addition(root, "anatomy") != nullptr) {
      graph_.anatomy =
          named(root, "anatomy", {Anatomy::trees, Anatomy::liver, Anatomy::lung, Anatomy::airway},
                R"("trees", "liver", "lung" or "airway")");
    }
    if (const Json* image = addition(root, "image")) {
      // If the branches were changed by other means, the mask is no longer theirs.
      const Json* length = addition(root, "total_length");
      graph_.image = image_record(
          *image, length != nullptr && length->is_number() && same_length(*length, graph_.total_length()));
    }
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

  /// A field of version 2, or null. In version 1, one of that name would be somebody else's.
  const Json* addition(const Json& object, const char* key) const {
    const auto found = object.find(key);
    return version_ < 2 || found == object.end() || found->is_null() ? nullptr : &*found;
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

  double size(const Json& value, const char* key) const {
    const double given = number(value, key);
    if (given < 0) fail(key, "holds a negative number");
    return given;
  }

  std::string text(const Json& value, const char* key) const {
    if (!value.is_string()) fail(key, fmt::format("must be text, not {}", quoted(value)));
    return value;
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
      fail(key, fmt::format("has a position of {} numbers, but the graph has {} dimensions", count,
                            graph_.dimension));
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
    graph_.nodes.push_back(
        {named(node, "kind", {NodeKind::end, NodeKind::junction, NodeKind::loop, NodeKind::border},
               R"("end", "junction", "loop" or "border")"),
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
    branch.radii = series(source, "radii", branch.points.size());
    if (addition(source, "min_diameters") != nullptr || addition(source, "max_diameters") != nullptr) {
      branch.min_diameters = series(source, "min_diameters", branch.points.size());
      branch.max_diameters = series(source, "max_diameters", branch.points.size());
    }
    if (addition(source, "confidences") != nullptr)
      branch.confidences = series(source, "confidences", branch.points.size());
    if (addition(source, "wall_thicknesses") != nullptr)
      branch.wall_thicknesses = series(source, "wall_thicknesses", branch.points.size());
    if (const Json* lobe = addition(source, "lobe")) branch.lobe = text(*lobe, "lobe");
    if (const Json* label = addition(source, "label")) branch.label = id(*label, "label");
    if (const Json* name = addition(source, "name")) branch.name = text(*name, "name");
  }

  std::vector<double> series(const Json& branch, const char* key, std::size_t points) const {
    std::vector<double> values;
    for (const Json& value : list(branch, key)) values.push_back(size(value, key));
    if (values.size() != points) fail(key, fmt::format("has {} values for {} points", values.size(), points));
    return values;
  }

  void add_sac(const Json& source) {
    place_ = fmt::format("sacs[{}].", graph_.sacs.size());
    Sac& sac = graph_.sacs.emplace_back();
    sac.base = position(field(source, "base"), "base");
    sac.centre = position(field(source, "centre"), "centre");
    for (const auto& [key, member] : kSacNumbers) sac.*member = size(field(source, key), key);
  }

  RetinaRecord retina_record(const Json& source) {
    if (graph_.dimension != 2 || !source.is_object()) fail("retina", "must be an object, in a 2D graph");
    place_ = "retina.";
    RetinaRecord record;
    if (const Json* flaw = addition(source, "flaw")) record.flaw = text(*flaw, "flaw");
    if (const Json* quality = addition(source, "quality")) record.quality = size(*quality, "quality");
    if (addition(source, "eye") != nullptr)
      record.eye = named(source, "eye", {Eye::right, Eye::left}, R"("right" or "left")");
    if (const Json* fovea = addition(source, "fovea")) record.fovea = position(*fovea, "fovea");
    if (const Json* disc = addition(source, "disc")) {
      record.disc = Disc{position(*disc, "disc"), number(field(source, "disc_diameter"), "disc_diameter")};
      if (record.disc->diameter <= 0) fail("disc_diameter", "must be positive");
      record.is_disc_guessed = source.value("disc_guessed", Json()) == true;
    }
    return record;
  }

  Vec3 triple(const Json& value, const char* key) const {
    if (!value.is_array() || value.size() != 3) fail(key, "needs lists of three numbers");
    return {number(value[0], key), number(value[1], key), number(value[2], key)};
  }

  ImageRecord image_record(const Json& source, bool with_mask) {
    place_ = "image.";
    const Vec3 counts = triple(field(source, "size"), "size");
    Geometry grid{.size = counts.as<Index>(),
                  .spacing = triple(field(source, "spacing"), "spacing"),
                  .origin = triple(field(source, "origin"), "origin"),
                  .units = graph_.units};
    const Json& axes = list(source, "direction");
    if (axes.size() != 3) fail("direction", "must hold three vectors");
    for (int axis = 0; axis < 3; ++axis) {
      if (counts[axis] < 1 || counts[axis] != std::floor(counts[axis]) ||
          counts.x * counts.y * counts.z > 1e18)
        fail("size", "must hold the numbers of voxels along three axes");
      if (axis < graph_.dimension && grid.spacing[axis] < 1e-9) fail("spacing", "must be positive");
      grid.direction.at(axis) = triple(axes[axis], "direction");
      if (axis < graph_.dimension && std::abs(norm(grid.direction.at(axis)) - 1) > 0.01)
        fail("direction", "must hold unit vectors");
    }
    if (grid.dimension() != graph_.dimension)
      fail("size", fmt::format("is not of a {}D image", graph_.dimension));
    const Json& examined = field(source, "examined");
    if (!examined.is_number() || examined < 0) fail("examined", "must be a size of 0 or more");
    ImageRecord record{grid, examined};
    if (const Json* voxels = addition(source, "mask_voxels"); voxels != nullptr && with_mask)
      record.mask_voxels = static_cast<Index>(size(*voxels, "mask_voxels"));
    return record;
  }

  const std::filesystem::path& path_;
  Index version_ = 0;
  std::string place_;  ///< The element being read, for messages.
  std::unordered_map<Index, Index> node_places_;
  Graph graph_;
};

}  // namespace

Graph read_graph(const std::filesystem::path& path) {
  return GraphParser(path).parse(parse_json(path, MappedFile(path).bytes()));
}

}  // namespace tubula
