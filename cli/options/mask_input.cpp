#include "cli/options/mask_input.hpp"

namespace tubula::cli {

Image set_voxels_of(const Session& session, const Image& mask, MaskRole role,
                    const std::vector<Index>& labels) {
  const Context host({.threads = session.computing.cores()});
  const GivenMask given = interpret_mask(host, mask, role, {labels});
  for (const std::string& warning : given.warnings) session.note("warning: " + warning);
  return given.set_voxels(host);
}

Image read_mask(const Session& session, const std::filesystem::path& path, const LabelOption& labels) {
  std::vector<Index> picked =
      labels_named(labels.names(), labels.names().empty() ? LabelNames() : session.segment_names(path));
  picked.insert(picked.end(), labels.labels().begin(), labels.labels().end());
  return set_voxels_of(session, session.read(path), MaskRole::shape, picked);
}

}  // namespace tubula::cli
