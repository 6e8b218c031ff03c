#include "cli/options/mask_input.hpp"

namespace tubula::cli {

Image set_voxels_of(const Session& session, const Image& mask, MaskRole role, const LabelOption& labels) {
  const Context host({.threads = session.computing.cores()});
  const GivenMask given = interpret_mask(host, mask, role, {labels.labels()});
  for (const std::string& warning : given.warnings) session.note("warning: " + warning);
  return given.set_voxels(host);
}

Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels) {
  return set_voxels_of(session, session.read(path), MaskRole::shape, labels);
}

}  // namespace tubula::cli
