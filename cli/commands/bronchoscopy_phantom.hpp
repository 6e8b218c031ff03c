#pragma once

#include <filesystem>

#include "cli/options/arguments.hpp"
#include "tubula/phantom/bronchoscopy.hpp"
#include "tubula/pipeline/jobs/report.hpp"
#include "tubula/pipeline/jobs/session.hpp"

namespace tubula::cli {

/// `phantom bronchoscopy`, but for the options that it shares with the tree.
class BronchoscopyMaker {
 public:
  void declare(Arguments& arguments);

  /// `size` is empty, or holds what --size gave.
  Report make(const Session& session, const std::filesystem::path& folder, std::uint64_t seed,
              const std::vector<Index>& size);

 private:
  Camera camera(const std::vector<Index>& size) const;
  BronchoscopyPhantom in_mask(const Context& context, const Image& mask) const;

  BronchoscopyOptions options_;
  std::filesystem::path mask_;
  std::filesystem::path camera_;
  std::optional<double> radius_;
  bool no_flare_ = false;
};

}  // namespace tubula::cli
