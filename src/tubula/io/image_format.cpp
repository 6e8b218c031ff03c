#include "tubula/io/image_format.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <array>

#include "tubula/core/error.hpp"
#include "tubula/io/dicom_header.hpp"
#include "tubula/io/file.hpp"

namespace tubula {
namespace {

using namespace std::string_view_literals;

constexpr std::array<Extension, 12> kExtensions{{{".nii", ImageFormat::nifti},
                                                 {".nii.gz", ImageFormat::nifti},
                                                 {".nrrd", ImageFormat::nrrd},
                                                 {".nhdr", ImageFormat::nrrd, ".raw"},
                                                 {".mha", ImageFormat::metaimage},
                                                 {".mhd", ImageFormat::metaimage, ".raw"},
                                                 {".tif", ImageFormat::tiff},
                                                 {".tiff", ImageFormat::tiff},
                                                 {".png", ImageFormat::png},
                                                 {".jpg", ImageFormat::jpeg},
                                                 {".jpeg", ImageFormat::jpeg},
                                                 {".dcm", ImageFormat::dicom}}};

constexpr std::string_view kExtensionList = ".nii, .nii.gz, .nrrd, .nhdr, .mha, .mhd, .tif, .png or .jpg";

std::optional<ImageFormat> format_by_signature(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return ImageFormat::png;
  if (bytes.starts_with("\xff\xd8\xff")) return ImageFormat::jpeg;
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (bytes.starts_with(signature)) return ImageFormat::tiff;
  }
  return std::nullopt;
}

}  // namespace

std::string_view name(ImageFormat format) {
  constexpr std::array kNames{"DICOM", "NIfTI", "NRRD", "MetaImage", "TIFF", "PNG", "JPEG"};
  return kNames.at(static_cast<std::size_t>(format));
}

std::optional<Extension> extension_of(const std::filesystem::path& path) {
  const std::string file = path.filename();
  for (const Extension& extension : kExtensions) {
    const std::size_t length = extension.text.size();
    if (file.size() > length &&
        strncasecmp(&file[file.size() - length], extension.text.data(), length) == 0) {
      return extension;
    }
  }
  return std::nullopt;
}

Extension output_extension_of(const std::filesystem::path& path) {
  const auto extension = extension_of(path);
  if (!extension || extension->format == ImageFormat::dicom) {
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
  if (std::filesystem::is_directory(path, ignored)) return ImageFormat::dicom;
  const MappedFile file(path);
  if (looks_like_dicom(file.bytes())) return ImageFormat::dicom;
  if (const auto format = format_by_signature(file.bytes())) return *format;
  const auto extension = extension_of(path);
  if (!extension) {
    fail_to_read(path, fmt::format("its format is not supported; give DICOM or {}", kExtensionList));
  }
  if (is_picture(extension->format) || extension->format == ImageFormat::dicom) {
    fail_as_damaged(path, fmt::format("it does not begin as a {} file does", name(extension->format)));
  }
  return extension->format;
}

}  // namespace tubula
