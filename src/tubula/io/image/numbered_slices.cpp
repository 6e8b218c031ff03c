#include "tubula/io/image/numbered_slices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "tubula/compute/parallel.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDigits = "0123456789";

struct Slice {
  std::vector<Index> numbers;  ///< In its name.
  fs::path path;

  std::string name() const { return path.filename(); }
};

std::vector<Index> numbers_in(std::string_view name) {
  constexpr Index kLimit = 100'000'000'000'000'000;
  std::vector<Index> numbers;
  for (std::size_t at = 0; (at = name.find_first_of(kDigits, at)) != std::string_view::npos;) {
    Index& number = numbers.emplace_back();
    for (; at < name.size() && kDigits.find(name[at]) != std::string_view::npos; ++at) {
      number = number % kLimit * 10 + (name[at] - '0');
    }
  }
  return numbers;
}

/// The one set of pictures that are named alike, in order.
std::vector<Slice> find_slices(const fs::path& folder) {
  std::map<std::pair<std::string, std::size_t>, std::vector<Slice>> sets;
  for (const fs::path& path : numbered_pictures(folder)) {
    const Slice slice{numbers_in(path.filename().string()), path};
    sets[{without_digits(path), slice.numbers.size()}].push_back(slice);
  }
  std::erase_if(sets, [](const auto& set) { return set.second.size() == 1; });
  if (sets.empty())
    fail_to_read(folder, "no two of its pictures are named alike; give one picture, or number the slices");
  if (sets.size() > 1) {
    fail_to_read(folder,
                 fmt::format("it holds several sets of numbered pictures, such as {} and {}; give each set a "
                             "folder of its own",
                             sets.begin()->second.front().name(), sets.rbegin()->second.front().name()));
  }
  std::vector<Slice> slices = sets.begin()->second;
  std::ranges::stable_sort(slices, {}, &Slice::numbers);
  return slices;
}

/// One number of the names must count the slices, in equal steps.
void check_numbering(const fs::path& folder, const std::vector<Slice>& slices) {
  const std::vector<Index>& first = slices.front().numbers;
  const auto counter = std::ranges::mismatch(first, slices.back().numbers).in1 - first.begin();
  const auto refuse = [&](std::size_t i, std::string_view cause, std::string_view advice) {
    fail_to_read(folder,
                 fmt::format("{} {} and {}; {}", cause, slices[i - 1].name(), slices[i].name(), advice));
  };
  std::vector<Index> steps;
  for (std::size_t i = 1; i < slices.size(); ++i) {
    std::vector<Index> numbers = slices[i].numbers;
    if (numbers == slices[i - 1].numbers) refuse(i, "two slices have one number,", "remove the duplicate");
    steps.push_back(numbers[counter] - slices[i - 1].numbers[counter]);
    numbers[counter] = first[counter];
    if (numbers != first)
      refuse(i, "the names count more than slices, as in", "keep only the slices of one volume");
  }
  const auto [shortest, longest] = std::ranges::minmax_element(steps);
  if (*shortest != *longest)
    refuse(longest - steps.begin() + 1, "slices are missing between", "copy the whole stack");
}

}  // namespace

std::vector<fs::path> numbered_pictures(const fs::path& folder) {
  std::vector<fs::path> pictures;
  for (const fs::path& file : list_files(folder, Depth::top)) {
    const auto extension = extension_of(file);
    if (extension && is_picture(extension->format) && !numbers_in(file.filename().string()).empty())
      pictures.push_back(file);
  }
  return pictures;
}

Image read_numbered_slices(const fs::path& folder, const ReadOptions& options) {
  const std::vector<Slice> slices = find_slices(folder);
  check_numbering(folder, slices);
  const Image first = read_image(slices.front().path, {.notice = options.notice});
  if (first.geometry().size.z > 1)
    fail_to_read(folder, fmt::format("{} is a stack by itself; give one file", slices.front().name()));
  Geometry geometry = first.geometry();
  geometry.size.z = std::ssize(slices);
  check_size(folder, geometry.size, static_cast<double>(first.byte_count() * slices.size()), options);
  Image volume(geometry, first.type(), first.channels());
  parallel_for(Context({.threads = options.threads}), geometry.size.z, 1, [&](Index z, Index /*end*/) {
    const Image slice = z == 0 ? first : read_image(slices[z].path);
    if (slice.geometry().size != first.geometry().size || slice.type() != first.type() ||
        slice.channels() != first.channels()) {
      fail_to_read(
          folder,
          fmt::format("{} and {} differ in size, pixel type or channels; keep only the slices of one volume",
                      slices.front().name(), slices[z].name()));
    }
    std::memcpy(static_cast<char*>(volume.bytes()) + z * first.byte_count(), slice.bytes(),
                first.byte_count());
  });
  notify(options, folder,
         fmt::format("stacked {} pictures as slices, from {} to {}", slices.size(), slices.front().name(),
                     slices.back().name()));
  return volume;
}

}  // namespace tubula
