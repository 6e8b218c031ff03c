// TUBULA_FUZZ_TARGET names the target. An input is four bytes of choices, and then the content of a file.
// A reader must give a usable result, or an error that blames the file.

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "cli/options/arguments.hpp"
#include "fuzz/stand_ins.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/graph_checks.hpp"
#include "tubula/io/camera_io.hpp"
#include "tubula/io/files/deflate_blocks.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/graph/markups.hpp"
#include "tubula/io/graph_io.hpp"
#include "tubula/io/image/format.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/video/frame_table.hpp"

namespace tubula::fuzz {
namespace {

using Path = std::filesystem::path;

struct Input {
  std::string_view content;
  ReadOptions options;
  bool other_name;  ///< Picks between two extensions.
};

void require(bool holds, const char* expectation) {
  if (holds) return;
  std::fprintf(stderr, "expected: %s\n", expectation);
  std::abort();
}

bool all_finite(const Vec3& v) {
  return std::isfinite(v.x) && std::isfinite(v.y) && std::isfinite(v.z);
}

const Path& scratch_folder() {
  static const Path folder =
      std::filesystem::temp_directory_path() / ("tubula-fuzz-" + std::to_string(getpid()));
  [[maybe_unused]] static const bool made = std::filesystem::create_directory(folder) &&
                                            std::atexit([] { std::filesystem::remove_all(folder); }) == 0;
  return folder;
}

Path stored(const std::string& name, std::string_view content) {
  write_file(scratch_folder() / name, {content});
  return scratch_folder() / name;
}

void read_if_between(ImageFormat first, ImageFormat last, const Path& path, const ReadOptions& options) {
  if (const ImageFormat format = input_format_of(path); format < first || format > last) return;
  const Image image = read_image(path, options);
  const Geometry& geometry = image.geometry();
  require(all_finite(geometry.index_to_world(geometry.size.as<double>())), "a finite geometry");
  // The sanitizer checks that every voxel exists.
  const std::string voxels(static_cast<const char*>(image.bytes()), image.byte_count());
  require(!voxels.empty(), "voxels");
}

void nifti(const Input& input) {
  read_if_between(ImageFormat::nifti, ImageFormat::nifti, stored("a.nii", input.content), input.options);
}

void nrrd_and_metaimage(const Input& input) {
  // A detached header must not name a file outside the scratch folder.
  const std::string_view text = input.content;
  for (std::size_t at = 0; (at = text.find("ElementDataFile", at)) != std::string_view::npos; ++at) {
    if (text.find('/', at) < text.find('\n', at)) return;
  }
  read_if_between(ImageFormat::nrrd, ImageFormat::metaimage,
                  stored(input.other_name ? "a.mha" : "a.nrrd", text), input.options);
}

void pictures(const Input& input) {
  read_if_between(ImageFormat::tiff, ImageFormat::netpbm, stored("a", input.content), input.options);
}

void dicom(const Input& input) {
  constexpr std::string_view kNextFile = "NEXTFILE";
  for (const auto& earlier : std::filesystem::directory_iterator(scratch_folder())) remove(earlier.path());
  std::string_view rest = input.content;
  for (int number = 0; number < 6 && !rest.empty(); ++number) {
    const std::string_view file = rest.substr(0, rest.find(kNextFile));
    stored(std::to_string(number), file);
    rest.remove_prefix(std::min(file.size() + kNextFile.size(), rest.size()));
  }
  const Path path = input.other_name ? scratch_folder() / "0" : scratch_folder();
  read_if_between(ImageFormat::dicom, ImageFormat::dicom, path, input.options);
}

void option_values(const std::string& text) {
  std::vector<std::vector<double>> points;
  std::vector<std::vector<Index>> voxels;
  int count = 0;
  std::size_t size = 0;
  cli::Arguments arguments;
  arguments.number_lists({"--point"}, points, {2, 3});
  arguments.number_lists({"--voxel"}, voxels, {2, 3});
  arguments.number({"--count"}, count, cli::kNotNegative);
  arguments.byte_count({"--size"}, size);
  for (const cli::Declaration& declaration : arguments.declarations()) {
    try {
      declaration.store(text);
    } catch (const Error& error) {
      require(error.kind() == ErrorKind::usage, "a usage error");
    }
  }
  for (const auto& point : points)
    require(all_finite({point.at(0), point.at(1), point.back()}), "a finite point");
  require(count >= 0, "a number in its range");
}

void points(const Input& input) {
  if (input.content.size() < 40) option_values(std::string(input.content));
  const std::vector<Vec3> found =
      read_markups(stored(input.other_name ? "a.mrk.json" : "a.fcsv", input.content));
  require(!found.empty() && std::ranges::all_of(found, all_finite), "finite points");
}

void graph(const Input& input) {
  const Graph found = read_graph(stored("graph.json", input.content));
  check_consistent(found);
  require(std::isfinite(found.total_length()), "a finite length");
}

void camera_and_table(const Input& input) {
  const Path path = stored("a", input.content);
  if (!input.other_name) {
    const Camera camera = read_camera(path);
    require(camera.fx > 0 && camera.fy > 0 && all_finite({camera.fx + camera.fy, camera.cx, camera.cy}),
            "a lens");
    return;
  }
  const FrameTable table(path);
  for (const Index frame : table.frames())
    require(std::isfinite(table.number(frame, "x_mm").value_or(0)), "a number");
}

std::optional<std::string> inflated_by_zlib(std::string_view stream, std::size_t most_bytes) {
  std::string plain(most_bytes, 0);
  z_stream state{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(stream.data())),
                 .avail_in = static_cast<uInt>(stream.size()),
                 .next_out = reinterpret_cast<Bytef*>(plain.data()),
                 .avail_out = static_cast<uInt>(most_bytes)};
  inflateInit2(&state, -MAX_WBITS);
  const bool is_whole = ::inflate(&state, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&state);
  return is_whole ? std::optional(plain.substr(0, state.total_out)) : std::nullopt;
}

/// Files take this decoder only from some megabytes on, so it is called directly.
void deflate_blocks(const Input& input) {
  constexpr std::size_t kRoom = 4096;
  static std::vector<std::uint16_t> workspace(kDeflateWindow + kRoom);
  const std::size_t bits = 8 * input.content.size();
  const auto start = input.other_name ? find_deflate_block(input.content, 1, bits) : 0;
  if (!start) return;
  const auto blocks = decode_deflate_blocks(input.content, *start, bits, workspace);
  if (blocks) require(blocks->end <= bits, "an end within the stream");
  if (const auto plain = *start == 0 ? inflated_by_zlib(input.content, kRoom / 2) : std::nullopt) {
    const auto same = [](std::uint16_t symbol, std::uint8_t byte) { return symbol == byte; };
    require(blocks && blocks->is_final && std::ranges::equal(blocks->symbols, *plain, same),
            "what zlib gives");
  }
}

Input take_choices(std::string_view bytes) {
  const auto choice = [&](int byte, int shift, int count) {
    return (std::uint8_t(bytes[byte]) >> shift) % count;
  };
  decoded = {{1 + choice(0, 0, 4), 1 + choice(0, 2, 4), 1 + choice(0, 4, 16)},
             static_cast<PixelType>(choice(1, 0, 8)),
             1 + choice(1, 3, 4)};
  Input input{bytes.substr(4), {.threads = 1, .notice = [](const std::string&) {}}, choice(2, 0, 2) == 1};
  if (choice(2, 1, 2) == 1) input.options.series = "1";
  if (choice(3, 0, 8) > 0) input.options.frame = choice(3, 0, 8) - 1;
  return input;
}

auto chosen_target() {
  const std::map<std::string, void (*)(const Input&)> targets{{"nifti", nifti},
                                                              {"nrrd_and_metaimage", nrrd_and_metaimage},
                                                              {"dicom", dicom},
                                                              {"pictures", pictures},
                                                              {"points", points},
                                                              {"graph", graph},
                                                              {"camera_and_table", camera_and_table},
                                                              {"deflate_blocks", deflate_blocks}};
  const char* name = std::getenv("TUBULA_FUZZ_TARGET");
  require(name != nullptr && targets.contains(name), "the name of a target in TUBULA_FUZZ_TARGET");
  return targets.at(name);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  static const auto target = chosen_target();
  if (size < 4) return 0;
  const Input input = take_choices({bytes, size});
  try {
    target(input);
  } catch (const Error& error) {
    const bool names_file =
        std::string_view(error.what()).find(scratch_folder().native()) != std::string::npos;
    const bool has_choice = input.options.frame || !input.options.series.empty();
    const bool blames_input =
        error.kind() == ErrorKind::input || (error.kind() == ErrorKind::usage && has_choice);
    if (error.kind() != ErrorKind::resource && !(names_file && blames_input)) throw;
  }
  return 0;
}

}  // namespace tubula::fuzz
