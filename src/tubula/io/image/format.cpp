#include "tubula/io/image/format.hpp"

#include <fmt/format.h>

#include <array>

#include "tubula/core/error.hpp"
#include "tubula/io/dicom/folder.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/companions.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/image/numbered_slices.hpp"

namespace tubula {
namespace {

using namespace std::string_view_literals;

constexpr std::array<Extension, 22> kExtensions{{{".nii", ImageFormat::nifti},
                                                 {".nii.gz", ImageFormat::nifti},
                                                 {".hdr", ImageFormat::nifti, "", true},
                                                 {".hdr.gz", ImageFormat::nifti, "", true},
                                                 {".img", ImageFormat::nifti, "", true},
                                                 {".img.gz", ImageFormat::nifti, "", true},
                                                 {".nrrd", ImageFormat::nrrd},
                                                 {".nhdr", ImageFormat::nrrd, ".raw"},
                                                 {".mha", ImageFormat::metaimage},
                                                 {".mhd", ImageFormat::metaimage, ".raw"},
                                                 {".tif", ImageFormat::tiff},
                                                 {".tiff", ImageFormat::tiff},
                                                 {".png", ImageFormat::png},
                                                 {".jpg", ImageFormat::jpeg},
                                                 {".jpeg", ImageFormat::jpeg},
                                                 {".bmp", ImageFormat::bmp},
                                                 {".gif", ImageFormat::gif},
                                                 {".pbm", ImageFormat::netpbm},
                                                 {".pgm", ImageFormat::netpbm},
                                                 {".ppm", ImageFormat::netpbm},
                                                 {".pnm", ImageFormat::netpbm},
                                                 {".dcm", ImageFormat::dicom}}};

constexpr std::string_view kExtensionList = ".nii, .nii.gz, .nrrd, .nhdr, .mha, .mhd, .tif, .png or .jpg";

std::optional<ImageFormat> format_by_signature(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return ImageFormat::png;
  if (bytes.starts_with("\xff\xd8\xff")) return ImageFormat::jpeg;
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (bytes.starts_with(signature)) return ImageFormat::tiff;
  }
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) return ImageFormat::gif;
  // Text can start with these two letters, but holds no zeros, as the high bytes of the header's size do.
  if (bytes.starts_with("BM") && value_at<std::uint16_t>(bytes, 16) == 0) return ImageFormat::bmp;
  if (bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6' &&
      " \t\r\n#"sv.find(bytes[2]) != std::string_view::npos) {
    return ImageFormat::netpbm;
  }
  return std::nullopt;
}

}  // namespace

std::string_view name(ImageFormat format) {
  constexpr std::array kNames{"DICOM", "NIfTI", "NRRD", "MetaImage", "TIFF",
                              "PNG",   "JPEG",  "BMP",  "GIF",       "Netpbm"};
  return kNames.at(static_cast<std::size_t>(format));
}

std::optional<Extension> extension_of(const std::filesystem::path& path) {
  const std::string file = lower_case(path.filename());
  for (const Extension& extension : kExtensions) {
    if (file.size() > extension.text.size() && file.ends_with(extension.text)) return extension;
  }
  return std::nullopt;
}

Extension output_extension_of(const std::filesystem::path& path) {
  const auto extension = extension_of(path);
  if (!extension || !is_writable(extension->format) || extension->read_only) {
    throw Error(ErrorKind::usage,
                fmt::format("cannot write {}: the name must end with {}", path.string(), kExtensionList));
  }
  return *extension;
}

std::vector<std::string> output_names(const std::filesystem::path& path) {
  const Extension extension = output_extension_of(path);
  if (extension.data_extension.empty()) return {path.filename()};
  return {path.filename(), path.filename().replace_extension(extension.data_extension)};
}

ImageFormat input_format_of(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    const std::vector<std::filesystem::path> pictures = numbered_pictures(path);
    return pictures.empty() || std::ranges::any_of(list_files(path, Depth::all), is_dicom)
               ? ImageFormat::dicom
               : extension_of(pictures.front()).value_or(Extension{}).format;
  }
  const MappedFile file(path);
  // Bare voxels may begin like anything.
  if (const auto pair = pair_of(path); pair && std::filesystem::exists(pair->header, ignored))
    return ImageFormat::nifti;
  if (is_dicom(path)) return ImageFormat::dicom;
  if (const auto format = format_by_signature(file.bytes())) return *format;
  const auto extension = extension_of(path);
  if (!extension) {
    // Browsers name a second download "scan.nii (1).gz".
    if (looks_like_nifti(path, file.bytes())) return ImageFormat::nifti;
    if (file.bytes().starts_with("PK\3\4")) fail_to_read(path, "it is a ZIP archive; unpack it first");
    fail_to_read(
        path, fmt::format("its format is not supported; give DICOM, .hdr, .bmp, .gif, .pbm, .pgm, .ppm, {}",
                          kExtensionList));
  }
  if (is_picture(extension->format) || extension->format == ImageFormat::dicom) {
    fail_as_damaged(path, fmt::format("it does not begin as a {} file does", name(extension->format)));
  }
  return extension->format;
}

}  // namespace tubula
