#include "tubula/io/camera_io.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <pugixml.hpp>
#include <sstream>

#include "tubula/io/files/file.hpp"
#include "tubula/io/files/output_folder.hpp"
#include "tubula/io/files/parsing.hpp"
#include "tubula/io/files/text.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

using Json = nlohmann::json;
using Names = std::initializer_list<std::string_view>;

/// "Camera_Matrix" and "cameraMatrix" are one name, as are "Camera.fx" and "fx".
std::string plain(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name.substr(name.rfind('.') + 1)) {
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

/// A key of the file, with the scalars of its value in order, however its lists are nested.
struct NamedValues {
  std::string name;
  int depth = 0;
  std::vector<std::string> values;
};

class Calibration : pugi::xml_tree_walker {
 public:
  /// The first character tells the format, since these files go by any ending.
  explicit Calibration(fs::path path) : path_(std::move(path)) {
    const std::string text = read_text(path_);
    const std::string first = trimmed(text, " \t\n").substr(0, 1);
    first == "<" ? read_xml(text) : first == "{" || first == "/" ? read_json(text) : read_yaml(text);
  }

  [[noreturn]] void refuse(std::string_view cause) const { fail_to_read(path_, cause); }

  /// The outermost field that has the first of `names` to occur.
  const NamedValues* find(Names names) const {
    const NamedValues* found = nullptr;
    for (const std::string_view name : names) {
      for (const NamedValues& field : fields_) {
        if (plain(field.name) != name || field.values.empty() || (found && found->depth < field.depth))
          continue;
        if (found && found->depth == field.depth && found->values != field.values)
          refuse(fmt::format("it gives {} twice; keep one camera in the file", field.name));
        found = &field;
      }
      if (found) break;
    }
    return found;
  }

  /// Empty if there is no such field. A `count` of 0 allows any.
  std::vector<double> numbers(Names names, std::size_t count) const {
    const NamedValues* field = find(names);
    if (!field) return {};
    if (count != 0 && field->values.size() != count)
      refuse(fmt::format("{} holds {} values, and should hold {}", field->name, field->values.size(), count));
    std::vector<double> result;
    for (const std::string& text : field->values) {
      const std::optional<double> value = as_number(text);
      if (!value) refuse(fmt::format("{} holds \"{:.40}\"; give a number such as -0.25", field->name, text));
      result.push_back(*value);
    }
    return result;
  }

  std::optional<double> number(Names names) const {
    const std::vector<double> values = numbers(names, 1);
    return values.empty() ? std::nullopt : std::optional(values[0]);
  }

  double required(std::string_view name) const {
    if (const auto value = number({name})) return *value;
    refuse(fmt::format(
        "it has neither {} nor a camera_matrix; give a camera file with width, height, fx, fy, cx, "
        "cy and distortion, or OpenCV's calibration of one camera",
        name));
  }

 private:
  /// A matrix's "data" count as its own values.
  void add_key(const std::string& name, int depth) {
    while (open_.size() > 1 && fields_[open_.back()].depth >= depth) open_.pop_back();
    if (name == "data") return;
    open_.push_back(fields_.size());
    fields_.push_back({name, depth, {}});
  }
  void add_value(const std::string& text) { fields_[open_.back()].values.push_back(text); }

  /// While it is parsed, since a key that comes twice is lost afterwards.
  void read_json(const std::string& text) {
    parse_json(path_, text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
      if (event == Json::parse_event_t::key) add_key(parsed, depth);
      if (event == Json::parse_event_t::value)
        add_value(parsed.is_string() ? parsed.get<std::string>() : parsed.dump());
      return true;
    });
  }

  void read_xml(const std::string& text) {
    pugi::xml_document document;
    if (const auto outcome = document.load_string(text.c_str()); !outcome)
      refuse(fmt::format("it is not valid XML ({}); mend it, or save it again", outcome.description()));
    document.traverse(*this);
  }
  bool for_each(pugi::xml_node& node) override {
    if (node.type() == pugi::node_element) add_key(node.name(), depth());
    std::istringstream words(node.value());
    for (std::string word; words >> word;) add_value(word);
    return true;
  }

  void read_yaml(std::string text) try {
    // OpenCV's first line is not valid YAML.
    if (const std::size_t at = text.find("%YAML"); at != std::string::npos) text[at] = '#';
    std::size_t budget = 1000 + 2 * text.size();
    for (const YAML::Node& document : YAML::LoadAll(text)) add_yaml(document, 0, budget);
  } catch (const YAML::Exception& error) {
    refuse(fmt::format("it is not valid JSON, XML or YAML (line {}: {})", error.mark.line + 1,
                       on_one_line(error.msg)));
  }
  void add_yaml(const YAML::Node& node, int depth, std::size_t& budget) {
    if (depth > 100 || budget-- == 0) refuse("its aliases or lists nest without end; write the values out");
    if (node.IsScalar()) add_value(node.Scalar());
    if (node.IsNull()) add_value("");
    for (const auto& item : node) {
      if (node.IsMap()) add_key(item.first.Scalar(), depth);
      add_yaml(node.IsMap() ? item.second : static_cast<const YAML::Node&>(item), depth + 1, budget);
    }
  }

  fs::path path_;
  std::vector<NamedValues> fields_ =
      std::vector<NamedValues>(1);  ///< The first takes what stands outside any key.
  std::vector<std::size_t> open_{0};
};

void read_pinhole(const Calibration& file, Camera& camera) {
  const std::vector<double> m =
      file.numbers({"cameramatrix", "intrinsicmatrix", "intrinsics", "intrinsic", "mtx", "k", "m"}, 9);
  if (m.empty()) {
    camera.fx = file.required("fx");
    camera.fy = file.required("fy");
    camera.cx = file.required("cx");
    camera.cy = file.required("cy");
  } else {
    // A skew of a thousandth moves no pixel of a small picture by a visible amount.
    if (std::abs(m[1]) > std::abs(m[0]) / 1000 || m[3] != 0 || m[6] != 0 || m[7] != 0 || m[8] != 1)
      file.refuse("its camera matrix is transposed or has skew; give it as [fx, 0, cx, 0, fy, cy, 0, 0, 1]");
    camera = {.fx = m[0], .fy = m[4], .cx = m[2], .cy = m[5]};
  }
  if (camera.fx <= 0 || camera.fy <= 0) file.refuse("fx and fy must be above 0; give them in pixels");
}

void read_size(const Calibration& file, Camera& camera) {
  std::vector<double> size = file.numbers({"imagesize", "cameraresolution", "resolution"}, 2);
  const std::optional<double> width = file.number({"imagewidth", "width"});
  const std::optional<double> height = file.number({"imageheight", "height"});
  if (size.empty() && !width && !height) return;
  if (size.empty()) size = {width.value_or(0), height.value_or(0)};
  if (!std::ranges::all_of(size,
                           [](double side) { return side >= 1 && side <= 1e6 && side == std::floor(side); }))
    file.refuse("its width and height must both be whole numbers of pixels, above 0");
  camera.width = static_cast<Index>(size[0]);
  camera.height = static_cast<Index>(size[1]);
  // Less would be a view of over 170 degrees.
  if (std::min(camera.fx, camera.fy) < std::min(size[0], size[1]) / 25)
    file.refuse(fmt::format("fx and fy are only {:g} and {:g}; give them in pixels", camera.fx, camera.fy));
  if (camera.cx < 0 || camera.cy < 0 || camera.cx > size[0] || camera.cy > size[1]) {
    file.refuse(
        fmt::format("its centre at {:g},{:g} lies outside its {}x{} pixels; check cx, cy, width and height",
                    camera.cx, camera.cy, camera.width, camera.height));
  }
}

void refuse_fisheye(const Calibration& file) {
  const NamedValues* flag = file.find({"fisheyemodel", "fisheye"});
  const NamedValues* model = file.find({"distortionmodel", "model", "type"});
  const std::string name = model ? plain(model->values[0]) : "";
  if ((flag && flag->values[0] != "0" && plain(flag->values[0]) != "false") || name == "equidistant" ||
      name.find("fisheye") != std::string::npos || name.starts_with("kannala")) {
    file.refuse(
        "it uses the fisheye model; calibrate with cv::calibrateCamera, which gives k1, k2, p1, p2 and k3");
  }
}

void read_distortion(const Calibration& file, Camera& camera) {
  std::vector<double> values =
      file.numbers({"distortion", "distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff",
                    "distcoefs", "cameradistortion", "dist", "d"},
                   0);
  if (values.empty() && file.find({"k1"})) {
    for (const char* name : {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"})
      values.push_back(file.number({name}).value_or(0));
  }
  // A misspelt name must not pass for a perfect lens.
  if (values.size() < 4) {
    file.refuse(
        fmt::format("it has {} distortion coefficients; give \"distortion\" as [k1, k2, p1, p2, k3], or as "
                    "[0, 0, 0, 0, 0] for none",
                    values.size()));
  }
  while (values.size() > 5 && values.back() == 0) values.pop_back();
  if (values.size() > 5) {
    file.refuse(
        "its distortion has terms beyond k1, k2, p1, p2 and k3; calibrate without CALIB_RATIONAL_MODEL, "
        "CALIB_THIN_PRISM_MODEL and CALIB_TILTED_MODEL");
  }
  std::ranges::copy(values, camera.distortion.begin());
}

}  // namespace

Camera read_camera(const fs::path& path) {
  const Calibration file(path);
  Camera camera;
  refuse_fisheye(file);
  read_pinhole(file, camera);
  read_size(file, camera);
  read_distortion(file, camera);
  return camera;
}

void write_camera(const Camera& camera, const fs::path& path) {
  write_text(
      fmt::format("{{\n  \"width\": {},\n  \"height\": {},\n  \"fx\": {},\n  \"fy\": {},\n  \"cx\": {},\n  "
                  "\"cy\": {},\n  \"distortion\": [{}]\n}}\n",
                  camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy,
                  fmt::join(camera.distortion, ", ")),
      path);
}

}  // namespace tubula
