#include "tubula/io/image/itk_file.hpp"

// Debian's ITK has a table of compiler features that refuses any compiler but GCC. One macro of it is needed.
#ifdef __clang__
#define ITK_COMPILER_DETECTION_H
#define ITK_NOEXCEPT noexcept
#endif

#include <fmt/core.h>
#include <itkMetaDataObject.h>
#include <itkMetaImageIO.h>
#include <itkNrrdImageIO.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "tubula/core/error.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/pixel_cast.hpp"
#include "tubula/io/image/units.hpp"

namespace tubula {
namespace {

using Component = itk::IOComponentEnum;

// In the order of PixelType.
constexpr std::array kComponents{Component::UCHAR, Component::CHAR, Component::USHORT, Component::SHORT,
                                 Component::UINT,  Component::INT,  Component::FLOAT,  Component::DOUBLE};

constexpr const char* kUnitsKey = "tubula_units";

itk::ImageIOBase::Pointer make_io(ImageFormat format) {
  // ITK sets up its object factories on first use, without a lock.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (format == ImageFormat::nrrd) return itk::NrrdImageIO::New().GetPointer();
  return itk::MetaImageIO::New().GetPointer();
}

/// The last line of ITK's message, which is the most specific, without the object's name and address.
std::string cause_of(const itk::ExceptionObject& error) {
  std::string text = error.GetDescription();
  // This part quotes errno, whether or not the failure set it.
  text = text.substr(0, text.find("\nReason:"));
  text.erase(text.find_last_not_of(" .\n") + 1);
  text.erase(0, text.rfind('\n') + 1);
  for (const std::string_view prefix_end : {"): ", "ERROR: ", "[nrrd] "}) {
    if (const auto at = text.find(prefix_end); at != std::string::npos) text.erase(0, at + prefix_end.size());
  }
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text.substr(0, 300);
}

void select_whole_image(itk::ImageIOBase& io) {
  itk::ImageIORegion region(io.GetNumberOfDimensions());
  for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis)
    region.SetSize(axis, io.GetDimensions(axis));
  io.SetIORegion(region);
}

itk::IOPixelEnum pixel_kind(const Image& image) {
  if (image.channels() == 1) return itk::IOPixelEnum::SCALAR;
  const bool colour = image.type() == PixelType::uint8;
  if (colour && image.channels() == 3) return itk::IOPixelEnum::RGB;
  if (colour && image.channels() == 4) return itk::IOPixelEnum::RGBA;
  return itk::IOPixelEnum::VECTOR;
}

}  // namespace

struct ItkReader::State {
  std::filesystem::path path;
  ImageFormat format;
  itk::ImageIOBase::Pointer io;
  Index frames = 1;
  Index frame = 0;

  template <class Function>
  void attempt(const Function& step) const {
    try {
      step();
    } catch (const itk::ExceptionObject& error) {
      fail_to_read(path, fmt::format("it is truncated, damaged, or a kind of {} that is not supported ({}); "
                                     "copy or export it again",
                                     name(format), cause_of(error)));
    }
  }
};

ItkReader::ItkReader(const std::filesystem::path& path, ImageFormat format, const ReadOptions& options)
    : state_(std::make_unique<State>(State{path, format, make_io(format)})) {
  itk::ImageIOBase& io = *state_->io;
  io.SetFileName(path.string());
  state_->attempt([&] { io.ReadImageInformation(); });
  if (!(decoded_bytes() >= 1 && decoded_bytes() < 1e15))
    fail_as_damaged(path, "its header gives no usable size");
  for (unsigned axis = 3; axis < io.GetNumberOfDimensions(); ++axis) {
    state_->frames *= static_cast<Index>(io.GetDimensions(axis));
  }
  state_->frame = choose_frame(path, state_->frames, options);
}

ItkReader::~ItkReader() = default;

double ItkReader::decoded_bytes() const {
  const itk::ImageIOBase& io = *state_->io;
  if (io.GetComponentType() == Component::UNKNOWNCOMPONENTTYPE || io.GetNumberOfDimensions() == 0) return 0;
  double bytes = static_cast<double>(io.GetComponentSize()) * io.GetNumberOfComponents();
  for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis) {
    bytes *= static_cast<double>(io.GetDimensions(axis));
  }
  return bytes;
}

double ItkReader::value_count() const {
  return decoded_bytes() / state_->io->GetComponentSize();
}

Geometry ItkReader::geometry() const {
  const itk::ImageIOBase& io = *state_->io;
  const int axes = std::min(3, static_cast<int>(io.GetNumberOfDimensions()));
  Geometry geometry{.size = {1, 1, 1}};
  for (int axis = 0; axis < axes; ++axis) geometry.size[axis] = static_cast<Index>(io.GetDimensions(axis));
  std::string note;
  itk::ExposeMetaData(io.GetMetaDataDictionary(), kUnitsKey, note);
  if (note == kPixelUnitsNote) geometry.units = Units::pixels;
  std::array<Vec3, 3> steps = geometry.direction;
  for (int axis = 0; axis < axes; ++axis) {
    for (int row = 0; row < axes; ++row)
      steps.at(axis)[row] = io.GetDirection(axis)[row] * io.GetSpacing(axis);
    geometry.origin[axis] = io.GetOrigin(axis);
    geometry.spacing[axis] = io.GetSpacing(axis);
  }
  set_axes(state_->path, steps, geometry);
  return geometry;
}

Image ItkReader::read() const {
  const std::shared_ptr<void> voxels = allocate_host_zeros(static_cast<std::size_t>(decoded_bytes()));
  select_whole_image(*state_->io);
  state_->attempt([&] { state_->io->Read(voxels.get()); });
  return adopt(voxels);
}

Image ItkReader::adopt(std::shared_ptr<void> voxels) const {
  const itk::ImageIOBase& io = *state_->io;
  const Component component = io.GetComponentType();
  const auto known = std::ranges::find(kComponents, component) - kComponents.begin();
  const bool wide = known == std::ssize(kComponents);
  if (io.GetPixelType() == itk::IOPixelEnum::COMPLEX || (wide && io.GetComponentSize() != sizeof(double))) {
    fail_to_read(state_->path, "its voxels are complex, or of an unknown type; save them as real numbers");
  }
  if (state_->frames > 1) {
    const std::size_t size = static_cast<std::size_t>(decoded_bytes()) / state_->frames;
    const std::shared_ptr<void> all = std::exchange(voxels, allocate_host_zeros(size));
    std::copy_n(static_cast<const char*>(all.get()) + state_->frame * size, size,
                static_cast<char*>(voxels.get()));
  }
  Image image(geometry(), wide ? PixelType::float64 : static_cast<PixelType>(known),
              static_cast<int>(io.GetNumberOfComponents()), Device::cpu, std::move(voxels));
  if (wide) integers_to_doubles(image, component == Component::LONG || component == Component::LONGLONG);
  return image;
}

void write_with_itk(const Image& image, const std::filesystem::path& path, ImageFormat format) {
  const Geometry& geometry = image.geometry();
  const int axes = is_flat(geometry) ? 2 : 3;
  const itk::ImageIOBase::Pointer io = make_io(format);
  io->SetNumberOfDimensions(axes);
  for (int axis = 0; axis < axes; ++axis) {
    io->SetDimensions(axis, geometry.size[axis]);
    io->SetSpacing(axis, geometry.spacing[axis]);
    io->SetOrigin(axis, geometry.origin[axis]);
    std::vector<double> direction(axes);
    for (int row = 0; row < axes; ++row) direction[row] = geometry.direction.at(axis)[row];
    io->SetDirection(axis, direction);
  }
  io->SetComponentType(kComponents.at(static_cast<std::size_t>(image.type())));
  io->SetPixelType(pixel_kind(image));
  io->SetNumberOfComponents(image.channels());
  if (geometry.units == Units::pixels) {
    itk::EncapsulateMetaData<std::string>(io->GetMetaDataDictionary(), kUnitsKey,
                                          std::string(kPixelUnitsNote));
  }
  io->SetFileName(path.string());
  select_whole_image(*io);
  try {
    io->Write(image.bytes());
  } catch (const itk::ExceptionObject& error) {
    for (const std::string& file : output_names(path)) check_room_left(path.parent_path() / file);
    throw Error(ErrorKind::internal,
                fmt::format("cannot write {}: {}", path.filename().string(), cause_of(error)));
  }
}

}  // namespace tubula
