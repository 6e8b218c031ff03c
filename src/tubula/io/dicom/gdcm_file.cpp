#include "tubula/io/dicom/gdcm_file.hpp"

#include <fmt/format.h>
#include <gdcmImageChangePhotometricInterpretation.h>
#include <gdcmJPEGCodec.h>
#include <gdcmPixmapReader.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

using namespace std::string_view_literals;
using Colours = gdcm::PhotometricInterpretation;
using Syntax = gdcm::TransferSyntax;

/// GDCM makes up the pixels that a file lacks, so this notes a value that is cut short.
struct WatchedBytes : std::stringbuf {
  bool is_cut_short = false;

  explicit WatchedBytes(std::string_view bytes) : std::stringbuf(std::ios::in) {
    setg(const_cast<char*>(bytes.begin()), const_cast<char*>(bytes.begin()), const_cast<char*>(bytes.end()));
  }
  std::streamsize xsgetn(char* target, std::streamsize count) override {
    // Shorter reads probe for the next tag.
    if (count > 4) is_cut_short = count > egptr() - gptr();
    return std::stringbuf::xsgetn(target, count);
  }
};

/// GDCM fills as much memory as an element claims to hold, before it reads any of it.
struct MemoryCap {
  rlimit before{};

  explicit MemoryCap(std::size_t further_bytes) {
    getrlimit(RLIMIT_AS, &before);
    std::size_t pages = 0;
    if (!(std::ifstream("/proc/self/statm") >> pages)) return;
    const rlimit cap{std::min(pages * getpagesize() + further_bytes, before.rlim_cur), before.rlim_max};
    setrlimit(RLIMIT_AS, &cap);
  }
  ~MemoryCap() { setrlimit(RLIMIT_AS, &before); }
};

/// GDCM passes over the pixels of a storage class that is newer than it, such as a label map.
struct AnyPixmapReader : gdcm::PixmapReader {
  bool Read() override {
    return PixmapReader::Read() || (GetFile().GetDataSet().FindDataElement(gdcm::Tag(0x7fe0, 0x0010)) &&
                                    ReadImage(gdcm::MediaStorage::SegmentationStorage));
  }
};

/// GDCM undoes JPEG 2000's colour transform but not JPEG's. What a stream says of it outranks the header.
bool decodes_to_ybr(const gdcm::Pixmap& pixmap) {
  const Colours stated = pixmap.GetPhotometricInterpretation();
  const bool is_stated = stated == Colours::YBR_FULL || stated == Colours::YBR_FULL_422;
  const gdcm::SequenceOfFragments* fragments = pixmap.GetDataElement().GetSequenceOfFragments();
  if (fragments == nullptr) return is_stated;
  const gdcm::ByteValue& first = *fragments->GetFragment(0).GetByteValue();
  const std::string start(first.GetPointer(), std::min<std::size_t>(first.GetLength(), 1 << 18));
  Syntax syntax = pixmap.GetTransferSyntax();
  if (syntax == Syntax::JPEG2000 || syntax == Syntax::JPEG2000Lossless)
    return is_stated && start.at(start.find("\xff\x52", start.find("\xff\x4f\xff\x51")) + 8) == 0;
  gdcm::JPEGCodec codec;
  codec.SetPixelFormat(pixmap.GetPixelFormat());
  std::istringstream stream(start);
  if (!codec.CanDecode(syntax) || !codec.GetHeaderInfo(stream, syntax) || !codec.IsLossy()) return is_stated;
  // Without one of these markers, the codec only guesses YCbCr.
  const bool is_marked = std::min(start.find("JFIF\0"sv), start.find("Adobe")) < start.find("\xff\xda");
  return codec.GetPhotometricInterpretation() != Colours::RGB && (is_marked || is_stated);
}

Image as_rgb(const gdcm::Pixmap& pixmap, const Image& stored) {
  Image rgb(stored.geometry(), stored.type(), 3);
  const Index area = stored.geometry().size.x * stored.geometry().size.y;
  const bool is_planar = pixmap.GetPlanarConfiguration() == 1;
  const bool is_ybr = decodes_to_ybr(pixmap);
  const unsigned short bits = pixmap.GetPixelFormat().GetBitsStored();
  const auto convert = [&]<class T>(const T* values) {
    T* target = rgb.data<T>();
    for (Index i = 0; i < stored.geometry().voxel_count(); ++i, target += 3) {
      for (Index c = 0; c < 3; ++c) target[c] = values[is_planar ? i + (i / area * 2 + c) * area : 3 * i + c];
      if (is_ybr) gdcm::ImageChangePhotometricInterpretation::YBR2RGB(target, target, bits);
    }
  };
  if (stored.type() == PixelType::uint8) return convert(stored.data<std::uint8_t>()), rgb;
  return stored.type() == PixelType::uint16 ? (convert(stored.data<std::uint16_t>()), rgb) : stored;
}

}  // namespace

double parse_with_gdcm(gdcm::Reader& reader, const std::filesystem::path& path, bool with_pixels) {
  const MappedFile file(path);
  std::string_view bytes = file.bytes();
  const std::size_t at = bytes.substr(0, 1024).find("\2\0\x10\0UI"sv);
  const std::string uid(
      at == std::string_view::npos ? "" : bytes.substr(at + 8, value_at<std::uint16_t>(bytes, at + 6)));
  const Syntax syntax = uid.empty() ? Syntax::ImplicitVRLittleEndian : Syntax::GetTSType(uid.c_str());
  // GDCM gives up on a syntax that is newer than it, and overlooks a deflated stream's early end. Both hold
  // elements of the usual kind, which it reads without the group that names the syntax.
  const bool is_deflated = syntax == Syntax::DeflatedExplicitVRLittleEndian;
  if (!syntax.IsValid() && with_pixels)
    fail_to_read(path, fmt::format("its transfer syntax {:?} is not supported; export it uncompressed",
                                   uid.substr(0, uid.find('\0'))));
  if (!syntax.IsValid() || is_deflated) bytes = bytes.substr(144 + value_at<std::uint32_t>(bytes, 140));
  std::string inflated(is_deflated ? Inflater(path, bytes, Wrapper::none).skip() : 0, '\0');
  if (is_deflated)
    bytes = {inflated.data(), Inflater(path, bytes, Wrapper::none).read(inflated.data(), inflated.size())};

  WatchedBytes watched(bytes);
  std::istream stream(&watched);
  reader.SetStream(stream);
  const MemoryCap cap((std::size_t{64} << 20) + 32 * bytes.size());
  const gdcm::Tag pixels(0x7fe0, 0x0010);
  const bool is_read = with_pixels ? reader.Read() : reader.ReadUpToTag(pixels, {pixels});
  if (watched.is_cut_short) fail_as_damaged(path, "it ends inside a DICOM element");
  if (!is_read) fail_as_damaged(path, "its elements cannot be parsed");
  if (!stream.good()) return 0;
  const auto length = value_at<std::uint32_t>(bytes, stream.tellg() - std::streamoff{4},
                                              syntax == Syntax::ExplicitVRBigEndian);
  const auto rest = static_cast<double>(watched.in_avail());
  return length == 0xffff'ffff ? kMostCompression * rest : std::min<double>(length, rest);
}

Image pixels_from_gdcm(const std::filesystem::path& path) {
  AnyPixmapReader reader;
  parse_with_gdcm(reader, path, true);
  const gdcm::Pixmap& pixmap = reader.GetPixmap();
  const gdcm::PixelFormat format = pixmap.GetPixelFormat();
  if (format.GetBitsAllocated() == 1) {
    // GDCM misplaces bits where a row does not end with its byte.
    const gdcm::ByteValue* stored = pixmap.GetDataElement().GetByteValue();
    if (stored == nullptr) fail_to_read(path, "its single bits are compressed; export it uncompressed");
    Image bits({.size = {stored->GetLength(), 1, 1}}, PixelType::uint8);
    std::copy_n(stored->GetPointer(), bits.byte_count(), static_cast<char*>(bits.bytes()));
    return bits;
  }
  const Geometry grid{.size = {pixmap.GetColumns(), pixmap.GetRows(),
                               pixmap.GetNumberOfDimensions() > 2 ? pixmap.GetDimension(2) : 1}};
  const int width = format.GetPixelSize() / format.GetSamplesPerPixel();
  // PixelType has the integers of 1, 2 and 4 bytes in this order, each unsigned and then signed.
  const auto type =
      static_cast<PixelType>(std::min(width / 2, 2) * 2 + (format.GetPixelRepresentation() == 1 ? 1 : 0));
  Image stored(grid, type, format.GetSamplesPerPixel());
  if (pixmap.GetBufferLength() != stored.byte_count() ||
      !pixmap.GetBuffer(static_cast<char*>(stored.bytes())))
    fail_as_damaged(path, "its pixels cannot be decoded");
  if (stored.channels() == 3) return as_rgb(pixmap, stored);
  // A segmentation's palette only shows its labels.
  const bool has_segments = reader.GetFile().GetDataSet().FindDataElement(gdcm::Tag(0x0062, 0x0002));
  if (pixmap.GetPhotometricInterpretation() != Colours::PALETTE_COLOR || has_segments) return stored;
  Image rgb(grid, type, 3);
  if (!pixmap.GetLUT().Decode(static_cast<char*>(rgb.bytes()), rgb.byte_count(),
                              static_cast<const char*>(stored.bytes()), stored.byte_count()))
    fail_as_damaged(path, "its palette does not fit its pixels");
  return rgb;
}

}  // namespace tubula
