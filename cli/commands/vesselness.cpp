#include <list>
#include <set>

#include "cli/command.hpp"
#include "tubula/core/message.hpp"
#include "tubula/enhance/vesselness.hpp"
#include "tubula/pipeline/jobs/files.hpp"

namespace tubula::cli {
namespace {

/// One of the result's images, and the file that it goes to.
struct Product {
  ImageOutput output;
  Image Vesselness::*image;
  int channels;

  Product(const Session& session, const std::filesystem::path& path, Image Vesselness::*member,
          int channel_count)
      : output(session, path), image(member), channels(channel_count) {}
};

class VesselnessCommand : public Command {
 public:
  std::string name() const override { return "vesselness"; }
  std::string summary() const override { return "Enhance tubes of several widths"; }

  void declare(Arguments& arguments) override {
    arguments.path({"IN", "", "An image file, or a folder of DICOM slices"}, input_);
    arguments.output({"OUT", "", "The strongest response over the scales"}, output_);
    arguments.numbers({"--sigmas", "A,B,..", "The scales, in mm or pixels (default from the voxel size)"},
                      options_.sigmas, kPositive);
    arguments.number({"--gamma", "G", "Frangi's contrast constant, in grey values (default from the image)"},
                     options_.gamma, kPositive);
    arguments.flag("--dark", "The vessels are darker than their surroundings", options_.dark);
    arguments.choice("--method", "The measure", options_.method,
                     {{"frangi", VesselnessMethod::frangi},
                      {"sato", VesselnessMethod::sato},
                      {"jerman", VesselnessMethod::jerman}});
    arguments.output({"--scale-output", "FILE", "Also write the scale that won"}, scale_output_);
    arguments.output({"--direction-output", "FILE", "Also write the vessel's axis, as unit vectors in LPS"},
                     direction_output_);
  }

  Report run(const Session& session) override {
    check_outputs_differ();
    options_.keep_scale = !scale_output_.empty();
    options_.keep_direction = !direction_output_.empty();
    std::list<Product> products;
    products.emplace_back(session, output_, &Vesselness::response, 1);
    if (options_.keep_scale) products.emplace_back(session, scale_output_, &Vesselness::scale, 1);
    if (options_.keep_direction) products.emplace_back(session, direction_output_, &Vesselness::direction, 3);

    const Image image = session.read(input_);
    for (const Product& product : products) {
      product.output.check_holds(image.geometry(), PixelType::float32, product.channels);
    }
    const Context context = session.computing.open(image.geometry().voxel_count(), cost::of(options_));
    const Vesselness result = vesselness(context, image, options_);
    for (Product& product : products) product.output.stage(to_host(context, result.*product.image));
    for (Product& product : products) product.output.commit();
    return Report()
        .text("output", output_.string())
        .text("device", tubula::name(context.device()))
        .text("units", tubula::name(image.geometry().units))
        .numbers("sigmas", result.sigmas)
        .number("gamma", result.gamma);
  }

 private:
  void check_outputs_differ() const {
    std::set<std::filesystem::path> seen;
    for (const std::filesystem::path& path : {output_, scale_output_, direction_output_}) {
      if (!path.empty() && !seen.insert(std::filesystem::absolute(path).lexically_normal()).second)
        throw usage_error("{} is named twice; give each output its own file", path.string());
    }
  }

  std::filesystem::path input_;
  std::filesystem::path output_;
  std::filesystem::path scale_output_;
  std::filesystem::path direction_output_;
  VesselnessOptions options_;
};

}  // namespace

std::unique_ptr<Command> make_vesselness_command() {
  return std::make_unique<VesselnessCommand>();
}

}  // namespace tubula::cli
