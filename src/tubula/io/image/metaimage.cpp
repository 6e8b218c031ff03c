#include <fmt/format.h>

#include <iterator>
#include <numeric>
#include <sstream>

#include "tubula/core/host_memory.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/itk_reader.hpp"

namespace tubula {
namespace {

void check_typed_header(const TextHeader& header) {
  if (header.file.bytes().starts_with("\uFEFF"))
    fail_to_read(header.path, "it begins with a byte-order mark; save it as ASCII, or as UTF-8 without one");
  if (header["ElementDataFile"].empty()) fail_as_damaged(header.path, "it has no complete MetaImage header");
  for (const char* key :
       {"DimSize", "ElementSpacing", "ElementSize", "Offset", "Position", "TransformMatrix"}) {
    if (header[key].find(',') != std::string::npos)
      fail_to_read(header.path,
                   fmt::format("its {} holds a comma; give numbers such as 0.5, between spaces", key));
  }
}

/// ITK leaves zeros for slices that are missing or short. Each file holds all axes but the last, or as many
/// as follow "LIST".
void check_slice_files(const TextHeader& header, const std::vector<std::filesystem::path>& files,
                       double least_bytes) {
  std::istringstream words(header["DimSize"]);
  const std::vector<Index> lengths{std::istream_iterator<Index>(words), {}};
  Index axes = header.source.starts_with("LIST") ? std::strtol(&header.source[4], nullptr, 10) : 0;
  if (axes < 1 || axes > std::ssize(lengths)) axes = std::max<Index>(std::ssize(lengths) - 1, 0);
  const Index count = std::accumulate(lengths.begin() + axes, lengths.end(), Index{1}, std::multiplies());
  if (std::ssize(files) < count)
    fail_as_damaged(header.path, fmt::format("it names {} of {} data files", files.size(), count));
  for (Index i = 0; i < count; ++i) {
    check_data_file_exists(header.path, files[i]);
    check_holds(files[i], least_bytes / static_cast<double>(count), MappedFile(files[i]).bytes().size());
  }
}

}  // namespace

Image read_metaimage(const std::filesystem::path& path, const ReadOptions& options) {
  const TextHeader header(path);
  check_typed_header(header);
  const std::vector<std::filesystem::path> files = header.data_files();
  const auto is_set = [&](const char* key) { return header[key].find_first_of("Tt1") == 0; };
  const bool is_text = !header["BinaryData"].empty() && !is_set("BinaryData");
  const bool is_packed = !is_text && is_set("CompressedData");
  const ItkReader reader(header, ImageFormat::metaimage, options);
  const double promised = reader.bytes;
  if (header.source.starts_with("LIST") || header.source.find('%') != std::string::npos) {
    check_size(path, reader.geometry.size, promised, options);
    check_slice_files(header, files, is_text || is_packed ? 0 : promised);
    return reader.read();
  }

  const std::filesystem::path& data_path = files.empty() ? path : files.front();
  check_data_file_exists(path, data_path);
  const MappedFile data(data_path);
  std::string_view bytes = files.empty() ? header.rest : data.bytes();
  const Index skip = std::strtol(header["HeaderSize"].c_str(), nullptr, 10);
  if (skip > 0) bytes = data.bytes().substr(std::min<std::size_t>(skip, data.bytes().size()));
  if (is_text) {
    std::istringstream words{std::string(bytes)};
    if (static_cast<double>(std::distance(std::istream_iterator<std::string>(words), {})) <
        promised / reader.io->GetComponentSize())
      fail_as_damaged(data_path, "values are missing");
  } else {
    check_holds(data_path, promised, bytes.size(), is_packed ? kMostInflation : 1);
  }
  check_size(path, reader.geometry.size, promised, options);
  if (!is_text && !is_packed && skip != -1 && static_cast<double>(bytes.size()) > promised + 2) {
    notify(
        options, path,
        fmt::format("its data have {} bytes, of which the header uses {:.0f}; check DimSize and ElementType",
                    bytes.size(), promised));
  }
  if (!is_packed) return reader.read();
  const std::shared_ptr<void> voxels = allocate_host_zeros(static_cast<std::size_t>(promised));
  Inflater(data_path, bytes, bytes.starts_with(kGzipSignature) ? Wrapper::gzip : Wrapper::zlib)
      .finish(voxels.get(), static_cast<std::size_t>(promised));
  return is_set("BinaryDataByteOrderMSB") || is_set("ElementByteOrderMSB") ? reader.read()
                                                                           : reader.adopt(voxels);
}

}  // namespace tubula
