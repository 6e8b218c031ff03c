#include "tubula/centerline/thin.hpp"
#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "tubula/centerline/zhang_suen.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

enum class ThinningMethod { safe, zhang_suen };

class ThinCommand : public Command {
 public:
  std::string name() const override { return "thin"; }
  std::string summary() const override { return "Thin a mask to a skeleton, one voxel thick"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "A mask, a label map or probabilities"}, input_);
    arguments.output({"OUT", "", "The skeleton: 0 and 1, or 0 and 255 in a picture"}, output_);
    labels_.declare(arguments, "IN");
    arguments.choice("--method",
                     "safe keeps every piece, loop and cavity; zhang-suen is the 1984 rule, for 2D", method_,
                     {{"safe", ThinningMethod::safe}, {"zhang-suen", ThinningMethod::zhang_suen}});
  }

  Report run(const Session& session) override {
    ImageOutput output(session, output_);
    const Image mask = read_mask(session, input_, labels_);
    output.check_holds(mask.geometry(), PixelType::uint8);
    const Index voxels = mask.geometry().voxel_count();
    const bool safe = method_ == ThinningMethod::safe;
    const Context context = session.computing.open(voxels, safe ? cost::kThin : cost::kZhangSuen);
    const Image skeleton = to_host(context, safe ? thin(context, mask) : thin_zhang_suen(context, mask));
    output.stage_mask(skeleton);
    output.commit();
    return Report().text("output", output_.string()).text("device", tubula::name(context.device()));
  }

 private:
  std::filesystem::path input_;
  std::filesystem::path output_;
  LabelOption labels_;
  ThinningMethod method_ = ThinningMethod::safe;
};

}  // namespace

std::unique_ptr<Command> make_thin_command() {
  return std::make_unique<ThinCommand>();
}

}  // namespace tubula::cli
