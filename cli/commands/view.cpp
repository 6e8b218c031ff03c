// The viewer is a napari plugin, so this command becomes `python -m tubula.view`.

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "cli/command.hpp"
#include "tubula/core/error.hpp"

namespace tubula::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAdvice = "install it with: pip install 'tubula[view]'";

// Its first argument is a build folder's package, or empty. That replaces the working folder on the path.
constexpr const char* kStart = R"(
import importlib.util, runpy, sys
built = sys.argv.pop(1)
sys.path = [folder for folder in [built, *sys.path] if folder]
if importlib.util.find_spec("tubula") is None:
    sys.stderr.write("tubula: error: the viewer is not installed for %s; {}\n" % sys.executable)
    sys.exit(4)
runpy.run_module("tubula.view", run_name="__main__", alter_sys=True)
)";

std::string built_package() {
  std::error_code ignored;
  const fs::path folder = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "python";
  return fs::exists(folder / "tubula/__init__.py", ignored) ? folder : "";
}

class ViewCommand : public Command {
 public:
  std::string name() const override { return "view"; }
  std::string summary() const override { return "Open a scan in the viewer"; }

  void declare(Arguments& arguments) override {
    arguments.paths({"SCAN", "", "Image files, or folders of DICOM slices"}, scans_).default_text = "none";
    for (const Spelling& spelling :
         {Spelling{"--device", "auto|cpu|cuda", "Where to compute"},
          Spelling{"--threads", "N", "CPU threads (default one per core)"},
          Spelling{"--max-memory", "SIZE", "The most working memory to use, such as 2G"},
          Spelling{"--spacing", "X[,Y[,Z]]", "The voxel size in mm, in place of the file's"},
          Spelling{"--series", "ID", "The DICOM series to read, by number or UID"},
          Spelling{"--frame", "N", "The volume to read along a fourth axis, from 0"}}) {
      arguments.add({spelling, [this, start = spelling.name + '='](const std::string& text) {
                       passed_on_.push_back(start + text);
                     }});
    }
  }

  std::vector<std::string> refused_options() const override { return {"--roi"}; }

  Report run(const Session& session) override {
    session.refuse_image_options("the viewer, where you draw a box");
    const char* chosen = std::getenv("TUBULA_PYTHON");
    const std::string python = chosen != nullptr ? chosen : "python3";
    std::vector<std::string> words{python, "-c", fmt::format(kStart, kAdvice), built_package()};
    words.insert(words.end(), passed_on_.begin(), passed_on_.end());
    if (!scans_.empty()) words.emplace_back("--");
    words.insert(words.end(), scans_.begin(), scans_.end());
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
    execvp(python.c_str(), pointers.data());
    throw Error(ErrorKind::resource,
                fmt::format("cannot start {}: {}; the viewer needs Python 3.11 or later, then {}", python,
                            std::generic_category().message(errno), kAdvice));
  }

 private:
  std::vector<fs::path> scans_;
  std::vector<std::string> passed_on_;
};

}  // namespace

std::unique_ptr<Command> make_view_command() {
  return std::make_unique<ViewCommand>();
}

}  // namespace tubula::cli
