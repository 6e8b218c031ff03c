#include "tubula/io/image/itk_reader.hpp"

#include <fmt/format.h>
#include <itkMetaImageIO.h>
#include <itkNrrdImageIO.h>

#include "tubula/core/host_memory.hpp"
#include "tubula/filters/values/pixel_cast.hpp"
#include "tubula/io/files/text.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

using Component = itk::IOComponentEnum;

// In the order of PixelType.
constexpr std::array kComponents{Component::UCHAR, Component::CHAR, Component::USHORT, Component::SHORT,
                                 Component::UINT,  Component::INT,  Component::FLOAT,  Component::DOUBLE};

void attempt(const std::filesystem::path& path, const std::function<void()>& step) try {
  step();
} catch (const itk::ExceptionObject& error) {
  // The last line is the most specific. "Reason" quotes errno, whether or not the failure set it.
  std::string text = error.GetDescription();
  text = trimmed(text.substr(0, text.find("\nReason:")), " .\n");
  text.erase(0, text.rfind('\n') + 1);
  for (const std::string_view prefix_end : {"): ", "ERROR: ", "[nrrd] "}) {
    if (const auto at = text.find(prefix_end); at != std::string::npos) text.erase(0, at + prefix_end.size());
  }
  fail_to_read(path, fmt::format("it is truncated, damaged, or a kind of {} that is not supported ({:.300}); "
                                 "copy or export it again",
                                 name(input_format_of(path)), on_one_line(text)));
}

}  // namespace

ItkReader::ItkReader(const TextHeader& header, ImageFormat format, const ReadOptions& options)
    : path(header.path) {
  if (format == ImageFormat::nrrd) io = itk::NrrdImageIO::New();
  if (format == ImageFormat::metaimage) io = itk::MetaImageIO::New();
  io->SetFileName(path.string());
  attempt(path, [&] { io->ReadImageInformation(); });
  const int dimensions = static_cast<int>(io->GetNumberOfDimensions());
  if (io->GetComponentType() != Component::UNKNOWNCOMPONENTTYPE && dimensions > 0)
    bytes = static_cast<double>(io->GetComponentSize()) * io->GetNumberOfComponents();
  itk::ImageIORegion whole(dimensions);
  for (int axis = 0; axis < dimensions; ++axis) {
    whole.SetSize(axis, io->GetDimensions(axis));
    bytes *= static_cast<double>(io->GetDimensions(axis));
  }
  if (!(bytes >= 1 && bytes < 1e15)) fail_as_damaged(path, "its header gives no usable size");
  io->SetIORegion(whole);
  for (int axis = 3; axis < dimensions; ++axis) frames *= static_cast<Index>(io->GetDimensions(axis));
  frame = choose_frame(path, frames, options);

  if (header[kUnitsKey] == kPixelUnitsNote) geometry.units = Units::pixels;
  std::array<Vec3, 3> steps = geometry.direction;
  for (int axis = 0, axes = std::min(3, dimensions); axis < axes; ++axis) {
    for (int row = 0; row < axes; ++row)
      steps.at(axis)[row] = io->GetDirection(axis)[row] * io->GetSpacing(axis);
    geometry.size[axis] = static_cast<Index>(io->GetDimensions(axis));
    geometry.origin[axis] = io->GetOrigin(axis);
    geometry.spacing[axis] = io->GetSpacing(axis);
  }
  set_axes(path, steps, geometry);
}

Image ItkReader::read() const {
  const std::shared_ptr<void> voxels = allocate_host_zeros(static_cast<std::size_t>(bytes));
  attempt(path, [&] { io->Read(voxels.get()); });
  return adopt(voxels);
}

Image ItkReader::adopt(const std::shared_ptr<void>& voxels) const {
  const Component component = io->GetComponentType();
  const auto known = std::ranges::find(kComponents, component) - kComponents.begin();
  const bool wide = known == std::ssize(kComponents);
  if (io->GetPixelType() == itk::IOPixelEnum::COMPLEX || (wide && io->GetComponentSize() != sizeof(double)))
    fail_to_read(path, "its voxels are complex, or of an unknown type; save them as real numbers");
  void* start = static_cast<char*>(voxels.get()) + frame * (static_cast<Index>(bytes) / frames);
  Image image(geometry, wide ? PixelType::float64 : static_cast<PixelType>(known),
              static_cast<int>(io->GetNumberOfComponents()), Device::cpu, {voxels, start});
  if (wide) integers_to_doubles(image, component == Component::LONG || component == Component::LONGLONG);
  return image;
}

}  // namespace tubula
