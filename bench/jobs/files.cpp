// Times reading the request's "file", or writing the volume to it.

#include "common.hpp"
#include "tubula/compute/parallel.hpp"
#include "tubula/io/image_io.hpp"

namespace tubula::bench {
namespace {

json time_file(const Context& context, const Image& volume, const json& request) {
  limit_process_threads(context.threads());
  const std::string file = request.at("file");
  if (request.at("write")) return measure(context, request, [&] { write_image(volume, file); });
  Image image;
  json report = measure(context, request, [&] { image = read_image(file, {.threads = context.threads()}); });
  write_volume(image, request.at("output"));
  return report;
}

const Job kFilesJob("files", time_file);

}  // namespace
}  // namespace tubula::bench
