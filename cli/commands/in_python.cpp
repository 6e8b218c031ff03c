// These need napari, PyTorch, OpenCV or highdicom, so they become `python -m tubula.NAME`.

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "cli/command.hpp"
#include "tubula/core/message.hpp"

namespace tubula::cli {
namespace {

namespace fs = std::filesystem;

// Its first argument is a build folder's package, or empty. That replaces the working folder on the path.
constexpr const char* kStart = R"(
import importlib.util, runpy, sys
built = sys.argv.pop(1)
sys.path = [folder for folder in [built, *sys.path] if folder]
for package in "tubula {2}".split():
    if importlib.util.find_spec(package) is None:
        sys.stderr.write("tubula: error: %s is not installed for %s; {1}\n" % (package, sys.executable))
        sys.exit(4)
runpy.run_module("tubula.{0}", run_name="__main__", alter_sys=True)
)";

std::string built_package() {
  std::error_code ignored;
  const fs::path folder = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "python";
  return fs::exists(folder / "tubula/__init__.py", ignored) ? folder : "";
}

class PythonCommand : public Command {
 protected:
  virtual std::string module_name() const { return name(); }

  /// Declares an option that is passed on as it is given.
  Declaration& pass_on(Arguments& arguments, const Spelling& spelling) {
    const std::string option = spelling.name.substr(spelling.name.find("--"));
    const bool is_flag = spelling.value.empty();
    return arguments.add(
        {spelling,
         [=, this](const std::string& text) { passed_on_.push_back(is_flag ? option : option + '=' + text); },
         is_flag ? Declaration::Takes::nothing : Declaration::Takes::one_value});
  }

  [[noreturn]] void become_python(const std::vector<fs::path>& files, std::string_view packages = "") const {
    const std::string advice = fmt::format("install it with: pip install 'tubula[{}]'", name());
    const char* chosen = std::getenv("TUBULA_PYTHON");
    const std::string python = chosen != nullptr ? chosen : "python3";
    std::vector<std::string> words{python, "-c", fmt::format(kStart, module_name(), advice, packages),
                                   built_package()};
    words.insert(words.end(), passed_on_.begin(), passed_on_.end());
    if (!files.empty()) words.emplace_back("--");
    words.insert(words.end(), files.begin(), files.end());
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
    execvp(python.c_str(), pointers.data());
    throw resource_error("cannot start {}: {}; {} needs Python 3.11 or later, then {}", python,
                         std::generic_category().message(errno), name(), advice);
  }

 private:
  std::vector<std::string> passed_on_;
};

class ViewCommand : public PythonCommand {
 public:
  std::string name() const override { return "view"; }
  std::string summary() const override { return "Open a scan in the viewer"; }

  void declare(Arguments& arguments) override {
    arguments.paths({"SCAN", "", "Image files, or folders of DICOM slices"}, scans_).default_text = "none";
    pass_on(arguments, {"--device", "auto|cpu|cuda", "Where to compute"});
    pass_on(arguments, {"--threads", "N", "CPU threads (default one per core)"});
    pass_on(arguments, {"--max-memory", "SIZE", "The most working memory to use, such as 2G"});
    pass_on(arguments, {"--spacing", "X[,Y[,Z]]", "The voxel size in mm, in place of the file's"});
    pass_on(arguments, {"--series", "ID", "The DICOM series to read, by number or UID"});
    pass_on(arguments, {"--frame", "N", "The volume to read along a fourth axis, from 0"});
  }

  std::vector<std::string> refused_options() const override { return {"--roi"}; }

  Report run(const Session& session) override {
    session.refuse_image_options("the viewer, where you draw a box");
    become_python(scans_);
  }

 private:
  std::vector<fs::path> scans_;
};

class CalibrateCommand : public PythonCommand {
 public:
  std::string name() const override { return "calibrate"; }
  std::string summary() const override { return "Measure a scope's lens from a video of a chessboard"; }

  void declare(Arguments& arguments) override {
    arguments.paths({"VIDEO", "", "A video file, or a folder of frames"}, videos_).default_text = "none";
    pass_on(arguments, {"-o,--output", "FILE", "The camera file to write, as JSON"});
    pass_on(arguments, {"--board", "FILE", "Only write a page of chessboards to print, ending in .svg"});
    pass_on(arguments,
            {"--crop", "X,Y,WIDTH,HEIGHT", "The scope's picture in each frame; by default it is found"});
    pass_on(arguments, {"--force", "", "Overwrite an existing file, but never an input"});
    pass_on(arguments, {"--quiet", "", "Print no messages but errors"});
    pass_on(arguments, {"--json", "", "Print the result as one JSON object on standard output"});
  }

  std::vector<std::string> refused_options() const override {
    return {"--roi", "--spacing", "--series", "--frame"};
  }

  Report run(const Session& session) override {
    session.refuse_image_options("calibrate");
    become_python(videos_, videos_.empty() ? "numpy" : "cv2");
  }

 private:
  std::string module_name() const override { return "_calibrate_command"; }

  std::vector<fs::path> videos_;
};

class TrainCommand : public PythonCommand {
 public:
  std::string name() const override { return "train"; }
  std::string summary() const override { return "Learn a model for analyze from a few labelled scans"; }

  void declare(Arguments& arguments) override {
    for (const Spelling& spelling :
         {Spelling{"--images", "SCAN", "Scans of one kind, all 2D or all 3D"},
          Spelling{"--labels", "MASK", "A mask or label map for each, in their order"}}) {
      Declaration& files = pass_on(arguments, spelling);
      files.takes = Declaration::Takes::following_words;
      files.required = true;
    }
    pass_on(arguments, {"-o,--output", "FILE", "The model to write, ending in .safetensors"}).required = true;
    pass_on(arguments, {"--minutes", "M", "How long to learn (default 2)"});
    pass_on(arguments, {"--unlabelled", "V", "The value that marks what no one has labelled"});
    pass_on(arguments, {"--names", "FILE", "The labels' names: a table, a colour table or JSON"});
    pass_on(arguments, {"--device", "auto|cpu|cuda", "Where to learn; auto is a GPU if PyTorch has one"});
    pass_on(arguments, {"--threads", "N", "CPU threads (default one per core)"});
    pass_on(arguments, {"--force", "", "Overwrite an existing model"});
    pass_on(arguments, {"--quiet", "", "Print no messages but errors"});
    pass_on(arguments, {"--json", "", "Print the result as one JSON object on standard output"});
  }

  std::vector<std::string> refused_options() const override {
    return {"--roi", "--spacing", "--series", "--frame", "--max-memory"};
  }

  Report run(const Session& session) override {
    session.refuse_image_options("train; convert the scans first");
    if (session.computing.max_memory != 0)
      throw Error(ErrorKind::usage, "--max-memory does not apply to train; leave it out");
    become_python({}, "torch safetensors");
  }
};

class DicomCommand : public PythonCommand {
 public:
  std::string name() const override { return "dicom"; }
  std::string summary() const override {
    return "Save a result as a DICOM Segmentation and a measurement report";
  }

  void declare(Arguments& arguments) override {
    arguments.path({"RESULT", "", "A result folder"}, result_);
    pass_on(arguments, {"--scan", "DICOM", "The folder or file of the series that was analysed"}).required =
        true;
    pass_on(arguments, {"-o,--output", "DIR", "The folder for segmentation.dcm and measurements.dcm"})
        .required = true;
    pass_on(arguments,
            {"--series", "ID", "The DICOM series, by number or UID (default the one that the mask lies on)"});
    pass_on(arguments, {"--force", "", "Overwrite an earlier export"});
    pass_on(arguments, {"--quiet", "", "Print no messages but errors"});
    pass_on(arguments, {"--json", "", "Print the result as one JSON object on standard output"});
  }

  std::vector<std::string> refused_options() const override { return {"--roi", "--spacing", "--frame"}; }

  Report run(const Session& session) override {
    session.refuse_image_options("dicom, which takes the result's grid");
    become_python({result_}, "highdicom");
  }

 private:
  fs::path result_;
};

}  // namespace

std::unique_ptr<Command> make_calibrate_command() {
  return std::make_unique<CalibrateCommand>();
}

std::unique_ptr<Command> make_dicom_command() {
  return std::make_unique<DicomCommand>();
}

std::unique_ptr<Command> make_train_command() {
  return std::make_unique<TrainCommand>();
}

std::unique_ptr<Command> make_view_command() {
  return std::make_unique<ViewCommand>();
}

}  // namespace tubula::cli
