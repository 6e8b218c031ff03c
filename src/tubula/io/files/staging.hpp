#pragma once

// The hidden folders that hold files until they are complete. The process keeps a list of them.

#include <filesystem>
#include <mutex>

namespace tubula {

/// A new hidden folder in `parent`. A failure is reported as one to write `wanted`. The first in each
/// parent also removes those of processes on this machine that were killed.
std::filesystem::path make_staging_folder(const std::filesystem::path& parent,
                                          const std::filesystem::path& wanted);

void remove_staging_folder(const std::filesystem::path& folder) noexcept;

/// `abandon_staging` waits while this is held.
[[nodiscard]] std::unique_lock<std::recursive_mutex> hold_staging();

/// For a program that is about to end: removes every hidden folder, even while other threads write to them.
/// Those threads then wait for ever when they next make, commit or remove one.
void abandon_staging() noexcept;

}  // namespace tubula
