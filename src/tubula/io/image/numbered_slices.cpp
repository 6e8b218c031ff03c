#include "tubula/io/image/numbered_slices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/shield/shield.hpp"

namespace tubula {
namespace {

namespace fs = std::filesystem;

struct NumberedName {
  std::string pattern;  ///< With a 0 for each number.
  std::vector<Index> numbers;

  explicit NumberedName(const fs::path& file) {
    constexpr Index kLimit = 100'000'000'000'000'000;
    for (const char letter : file.stem().string()) {
      const bool is_digit = letter >= '0' && letter <= '9';
      if (is_digit && !pattern.ends_with('0')) numbers.push_back(0);
      if (is_digit) numbers.back() = numbers.back() % kLimit * 10 + (letter - '0');
      if (!is_digit || !pattern.ends_with('0')) pattern += is_digit ? '0' : letter;
    }
  }
};

std::vector<fs::path> pictures_in(const fs::path& folder) {
  std::vector<fs::path> pictures;
  for (const fs::path& file : list_files(folder, Depth::top)) {
    if (const auto extension = extension_of(file); extension && is_picture(extension->format))
      pictures.push_back(file);
  }
  return pictures;
}

[[noreturn]] void refuse_pair(std::string_view cause, const fs::path& a, const fs::path& b,
                              std::string_view advice) {
  fail_to_read(a.parent_path(),
               fmt::format("{} {} and {}; {}", cause, a.filename().string(), b.filename().string(), advice));
}

/// One number of the names must count the slices, in equal steps.
void check_numbering(const std::vector<fs::path>& slices) {
  const std::vector<Index> first = NumberedName(slices.front()).numbers;
  const auto counter = std::ranges::mismatch(first, NumberedName(slices.back()).numbers).in1 - first.begin();
  std::vector<Index> steps;
  for (std::size_t i = 1; i < slices.size(); ++i) {
    std::vector<Index> numbers = NumberedName(slices[i]).numbers;
    steps.push_back(std::exchange(numbers[counter], first[counter]) -
                    NumberedName(slices[i - 1]).numbers[counter]);
    if (numbers != first)
      refuse_pair("the names count more than slices, as in", slices[i - 1], slices[i],
                  "keep only the slices of one volume");
  }
  const std::size_t gap = std::ranges::max_element(steps) - steps.begin();
  if (std::ranges::min(steps) != steps[gap])
    refuse_pair("slices are missing between", slices[gap], slices[gap + 1], "copy the whole stack");
}

}  // namespace

PictureFolder::PictureFolder(const fs::path& folder) : path(folder) {
  std::map<std::string, std::multimap<std::vector<Index>, fs::path>> alike;
  for (const fs::path& file : pictures_in(folder)) {
    const NumberedName name(file);
    alike[name.pattern].emplace(name.numbers, file);
  }
  for (const auto& [pattern, files] : alike) {
    const bool is_set = files.size() > 1 && files.begin()->first != files.rbegin()->first;
    std::vector<fs::path>& list = is_set ? sets.emplace_back() : strays;
    for (const auto& [numbers, file] : files) list.push_back(file);
  }
}

std::vector<fs::path> PictureFolder::only_set() const {
  if (sets.empty()) return {};
  if (sets.size() > 1)
    refuse_pair("it holds several sets of numbered pictures, such as", sets[0][0], sets[1][0],
                "give each set a folder of its own");
  const auto twin = std::ranges::adjacent_find(
      sets[0], {}, [](const fs::path& file) { return NumberedName(file).numbers; });
  if (twin != sets[0].end()) refuse_pair("two pictures have one number,", twin[0], twin[1], "remove one");
  return sets[0];
}

std::vector<fs::path> numbered_pictures(const fs::path& folder) {
  std::vector<fs::path> pictures = pictures_in(folder);
  std::erase_if(pictures, [](const fs::path& file) { return NumberedName(file).numbers.empty(); });
  return pictures;
}

Image read_numbered_slices(const fs::path& folder, const ReadOptions& options) {
  const std::vector<fs::path> slices = PictureFolder(folder).only_set();
  if (slices.empty())
    fail_to_read(folder, "no two of its pictures are named alike; give one picture, or number the slices");
  check_numbering(slices);
  const auto pass_on = [&](const std::string& text) {
    notify(options, folder, without_path(text, slices[0]));
  };
  const Image first = read_image(slices[0], {.frame = options.frame, .notice = pass_on});
  if (first.geometry().size.z > 1)
    fail_to_read(folder,
                 fmt::format("{} is a stack by itself; give one file", slices[0].filename().string()));
  const Geometry geometry{.size = {first.geometry().size.x, first.geometry().size.y, std::ssize(slices)},
                          .units = Units::pixels};
  check_size(folder, geometry.size, static_cast<double>(first.byte_count() * slices.size()), options);
  Image volume(geometry, first.type(), first.channels());
  for_each_file(slices.size(), options.threads, [&](Index z) {
    const Image slice = z == 0 ? first : read_image(slices[z], {.threads = 1, .frame = options.frame});
    if (slice.geometry().size != first.geometry().size || slice.type() != first.type() ||
        slice.channels() != first.channels())
      refuse_pair("size, pixel type or channels differ between", slices[0], slices[z],
                  "keep only the slices of one volume");
    std::memcpy(static_cast<char*>(volume.bytes()) + z * first.byte_count(), slice.bytes(),
                first.byte_count());
  });
  notify(options, folder,
         fmt::format("stacked {} pictures as slices, in the order of their numbers", slices.size()));
  return volume;
}

}  // namespace tubula
