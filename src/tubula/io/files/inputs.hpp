#pragma once

#include <filesystem>
#include <memory>

namespace tubula {

/// The files that a run reads, which it must neither replace nor remove. Copies share them, and any thread
/// may use them.
class Inputs {
 public:
  Inputs();

  /// A file or folder, with all that `files_of` finds for it.
  void add(const std::filesystem::path& path) const;

  /// Whether `file` is one of them, under whatever name or link.
  bool hold(const std::filesystem::path& file) const;
  /// Throws a usage error if it is.
  void refuse_to_replace(const std::filesystem::path& file) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tubula
