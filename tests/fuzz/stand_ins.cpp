#include "fuzz/stand_ins.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <new>

#include "tubula/core/error.hpp"
#include "tubula/core/host_memory.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/itk_file.hpp"

extern "C" void* copy_to_heap(void* /*place*/, std::size_t size, int /*access*/, int /*flags*/, int file,
                              off_t offset) {
  void* copy = std::malloc(size);
  if (pread(file, copy, size, offset) != static_cast<ssize_t>(size)) std::abort();
  return copy;
}

extern "C" int free_copy(void* copy, std::size_t /*size*/) {
  std::free(copy);
  return 0;
}

namespace tubula {
namespace {

Image filled_from(const std::filesystem::path& path, Image image) {
  MappedFile(path).bytes().copy(static_cast<char*>(image.bytes()), image.byte_count());
  return image;
}

}  // namespace

std::shared_ptr<void> allocate_host_zeros(std::size_t bytes) {
  // Larger images take the same paths, only more slowly.
  if (bytes > 1 << 18) throw Error(ErrorKind::resource, "the fuzzer keeps images small");
  constexpr std::align_val_t kAlignment{64};
  return {std::memset(operator new(bytes, kAlignment), 0, bytes),
          [](void* memory) { operator delete(memory, kAlignment); }};
}

struct ItkReader::State {
  std::filesystem::path path;
  Image image;
};

ItkReader::ItkReader(const std::filesystem::path& path, ImageFormat format, const ReadOptions& /*options*/) {
  if (format == ImageFormat::nifti) fail_to_read(path, "its size would have to agree with its header");
  const auto& [size, type, channels] = fuzz::decoded;
  const Image image({.size = size}, type, channels);
  state_ = std::make_unique<State>(State{path, filled_from(path, image)});
}

ItkReader::~ItkReader() = default;

Geometry ItkReader::geometry() const {
  return state_->image.geometry();
}

double ItkReader::decoded_bytes() const {
  return static_cast<double>(state_->image.byte_count());
}

double ItkReader::value_count() const {
  return static_cast<double>(geometry().voxel_count() * state_->image.channels());
}

Image ItkReader::read() const {
  return state_->image;
}

Image ItkReader::adopt(std::shared_ptr<void> voxels) const {
  return {geometry(), state_->image.type(), state_->image.channels(), Device::cpu, std::move(voxels)};
}

Image decode_dicom(const DicomHeader& file) {
  const PixelType type = std::min(fuzz::decoded.type, PixelType::int32);
  return filled_from(file.path, Image({.size = file.size}, type, file.is_grey ? 1 : 3));
}

}  // namespace tubula
