#include "tubula/io/dicom/header.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <map>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/deflate.hpp"
#include "tubula/io/files/file.hpp"
#include "tubula/io/image/header_checks.hpp"

namespace tubula {
namespace {

using Tag = std::uint32_t;

constexpr Tag kStorageClass = 0x0002'0002;
constexpr Tag kTransferSyntax = 0x0002'0010;
constexpr Tag kImageType = 0x0008'0008;
constexpr Tag kInstance = 0x0008'0018;
constexpr Tag kModality = 0x0008'0060;
constexpr Tag kDescription = 0x0008'103e;
constexpr Tag kSliceThickness = 0x0018'0050;
constexpr Tag kSliceStep = 0x0018'0088;
constexpr Tag kImagerPixelSpacing = 0x0018'1164;
constexpr Tag kSeries = 0x0020'000e;
constexpr Tag kSeriesNumber = 0x0020'0011;
constexpr Tag kInstanceNumber = 0x0020'0013;
constexpr Tag kPosition = 0x0020'0032;
constexpr Tag kOrientation = 0x0020'0037;
constexpr Tag kSamples = 0x0028'0002;
constexpr Tag kInterpretation = 0x0028'0004;
constexpr Tag kFrames = 0x0028'0008;
constexpr Tag kRows = 0x0028'0010;
constexpr Tag kColumns = 0x0028'0011;
constexpr Tag kPixelSpacing = 0x0028'0030;
constexpr Tag kBitsAllocated = 0x0028'0100;
constexpr Tag kBitsStored = 0x0028'0101;
constexpr Tag kSigned = 0x0028'0103;
constexpr Tag kPadding = 0x0028'0120;
constexpr Tag kPaddingLimit = 0x0028'0121;
constexpr Tag kIntercept = 0x0028'1052;
constexpr Tag kSlope = 0x0028'1053;
constexpr Tag kSegments = 0x0062'0002;
constexpr Tag kSegmentNumber = 0x0062'0004;
constexpr Tag kSegmentLabel = 0x0062'0005;
constexpr Tag kFrameSegment = 0x0062'000b;
constexpr Tag kWholeFraction = 0x0062'000e;
constexpr Tag kSharedGroups = 0x5200'9229;
constexpr Tag kPerFrameGroups = 0x5200'9230;
constexpr Tag kPixelData = 0x7fe0'0010;
constexpr Tag kItem = 0xfffe'e000;
constexpr Tag kItemEnd = 0xfffe'e00d;
constexpr Tag kSequenceEnd = 0xfffe'e0dd;

constexpr std::uint32_t kUndefinedLength = 0xffff'ffff;
constexpr std::size_t kPreambleSize = 128;
constexpr int kDeepestNesting = 64;

struct Encoding {
  bool explicit_types = true;
  bool big_endian = false;
};

bool has_preamble(std::string_view bytes) {
  return bytes.size() > kPreambleSize && bytes.substr(kPreambleSize).starts_with("DICM");
}

/// Whether the element at the front spells out its type. Files do not always keep to their transfer syntax.
bool spells_type(std::string_view bytes) {
  const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
  return bytes.size() >= 6 && is_capital(bytes[4]) && is_capital(bytes[5]);
}

/// The values of a file's own elements, and of those in its segments and functional groups, in file order.
class Elements {
 public:
  explicit Elements(const std::filesystem::path& path) : path_(path), file_(path) {
    std::string_view rest = file_.bytes();
    if (has_preamble(rest)) rest.remove_prefix(kPreambleSize + 4);
    while (value_at<std::uint16_t>(rest, 0) == 2) take_element(rest, {spells_type(rest), false}, 0, true);
    if (text(kTransferSyntax) == "1.2.840.10008.1.2.1.99") {
      inflated_.resize(Inflater(path, rest, Wrapper::none).skip());
      Inflater(path, rest, Wrapper::none).read(inflated_.data(), inflated_.size());
      rest = inflated_;
    }
    encoding_ = {spells_type(rest), text(kTransferSyntax) == "1.2.840.10008.1.2.2"};
    // Some files are padded with zeros.
    while (rest.find_first_not_of('\0') != std::string_view::npos) take_element(rest, encoding_, 0, true);
  }

  std::size_t size() const { return std::max(inflated_.size(), file_.bytes().size()); }
  bool has(Tag tag) const { return values_.contains(tag); }

  const std::vector<std::string_view>& all(Tag tag) const {
    static const std::vector<std::string_view> none;
    return has(tag) ? values_.at(tag) : none;
  }

  std::string_view bytes(Tag tag) const { return has(tag) ? all(tag).front() : std::string_view(); }

  std::string text(Tag tag, std::size_t place = 0) const {
    const std::string_view value = has(tag) ? all(tag).at(place) : std::string_view();
    return std::string(value.substr(0, value.find_last_not_of(std::string_view(" \0", 2)) + 1));
  }

  Index whole_number(Tag tag, std::size_t place = 0) const {
    return has(tag) ? value_at<std::uint16_t>(all(tag).at(place), 0, encoding_.big_endian) : 0;
  }

 private:
  std::string_view take(std::string_view& rest, std::size_t count) const {
    if (count > rest.size()) fail_as_damaged(path_, "it ends inside a DICOM element");
    const std::string_view front = rest.substr(0, count);
    rest.remove_prefix(count);
    return front;
  }

  template <class T>
  T take_number(std::string_view& rest, Encoding encoding) const {
    return value_at<T>(take(rest, sizeof(T)), 0, encoding.big_endian);
  }

  /// Takes an element, item or delimiter with all that it holds off the front of `rest`, and returns its tag.
  Tag take_element(std::string_view& rest, Encoding encoding, int depth, bool keep) {
    if (depth > kDeepestNesting) fail_as_damaged(path_, "its sequences nest without end");
    const Tag group = take_number<std::uint16_t>(rest, encoding);
    const Tag tag = group << 16 | take_number<std::uint16_t>(rest, encoding);
    const std::string_view type = encoding.explicit_types && group != 0xfffe ? take(rest, 2) : "";
    const bool long_form =
        !type.empty() &&
        std::string_view("OB OD OF OL OV OW SQ SV UC UN UR UT UV").find(type) != std::string_view::npos;
    if (long_form) take(rest, 2);
    const std::uint32_t length = type.empty() || long_form ? take_number<std::uint32_t>(rest, encoding)
                                                           : take_number<std::uint16_t>(rest, encoding);
    // Private sequences of functional groups repeat standard tags with other meanings.
    const bool keep_inner = depth == 0 ? tag == kSegments || tag == kSharedGroups || tag == kPerFrameGroups
                                       : keep && group % 2 == 0;
    if (type == "UN") encoding = {false, false};

    std::string_view value;
    if (length == kUndefinedLength) {
      const Tag end = tag == kItem ? kItemEnd : kSequenceEnd;
      while (take_element(rest, encoding, depth + 1, keep_inner) != end) {
      }
    } else if (tag != kItemEnd && tag != kSequenceEnd) {
      value = take(rest, length);
      const bool is_container = tag == kItem || type == "SQ" || value.starts_with({"\xfe\xff\0\xe0", 4});
      for (std::string_view inner = value; keep_inner && is_container && !inner.empty();) {
        take_element(inner, encoding, depth + 1, true);
      }
    }
    if (keep) values_[tag].push_back(value);
    return tag;
  }

  const std::filesystem::path& path_;
  MappedFile file_;
  std::string inflated_;
  Encoding encoding_;
  std::map<Tag, std::vector<std::string_view>> values_;
};

/// The first N numbers of a decimal string, if it has so many. Some exporters write decimal commas.
template <std::size_t N>
std::optional<std::array<double, N>> decimals(std::string_view stored) {
  std::string with_points(stored.substr(0, 1024));
  if (stored.find('.') == std::string_view::npos) std::ranges::replace(with_points, ',', '.');
  std::string_view text = with_points;
  std::array<double, N> numbers{};
  for (double& number : numbers) {
    text.remove_prefix(std::min(text.find_first_not_of(" +\\"), text.size()));
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
    text.remove_prefix(end - text.data());
  }
  return numbers;
}

std::optional<double> positive_decimal(std::string_view text) {
  const auto number = decimals<1>(text);
  return number && number->front() > 0 ? std::optional(number->front()) : std::nullopt;
}

std::optional<Index> integer(std::string_view text) {
  const auto number = decimals<1>(text);
  return number && std::abs(number->front()) < 1e15 ? std::optional(static_cast<Index>(number->front()))
                                                    : std::nullopt;
}

/// An element of one frame. The functional groups of the frames come last in a file.
double number_of_frame(const Elements& elements, Tag tag, Index frame, Index frames, double absent) {
  const std::vector<std::string_view>& all = elements.all(tag);
  if (all.empty()) return absent;
  const auto number = decimals<1>(std::ssize(all) >= frames ? all[all.size() - frames + frame] : all.back());
  return number ? number->front() : absent;
}

void read_values(const Elements& elements, DicomHeader& header) {
  const std::string interpretation = elements.text(kInterpretation);
  const Index bits = elements.whole_number(kBitsAllocated);
  header.is_grey = elements.whole_number(kSamples) <= 1 && !interpretation.starts_with("PALETTE") &&
                   (bits == 8 || bits == 16 || bits == 32);
  if (!header.is_grey) return;
  for (Index frame = 0; frame < header.size.z; ++frame) {
    const double slope = number_of_frame(elements, kSlope, frame, header.size.z, 1);
    header.rescales.push_back(
        {slope == 0 ? 1 : slope, number_of_frame(elements, kIntercept, frame, header.size.z, 0)});
  }
  const bool is_signed = elements.whole_number(kSigned) == 1;
  if (interpretation == "MONOCHROME1") {
    const Index stored = elements.whole_number(kBitsStored);
    header.white_plus_black = is_signed ? -1 : std::exp2(stored > 0 && stored < bits ? stored : bits) - 1;
  }
  if (elements.bytes(kPadding).size() != 2) return;
  const auto value = [&](Tag tag) {
    const Index raw = elements.whole_number(tag);
    return static_cast<double>(is_signed ? static_cast<std::int16_t>(raw) : raw);
  };
  const double limit = value(elements.bytes(kPaddingLimit).size() == 2 ? kPaddingLimit : kPadding);
  header.padding = {std::min(value(kPadding), limit), std::max(value(kPadding), limit)};
}

void read_placement(const Elements& elements, DicomHeader& header) {
  for (const std::string_view text : elements.all(kPosition)) {
    if (const auto p = decimals<3>(text)) header.positions.push_back({(*p)[0], (*p)[1], (*p)[2]});
  }
  // The file's own position may precede those of its frames.
  if (std::ssize(header.positions) == header.size.z + 1) header.positions.erase(header.positions.begin());
  for (const std::string_view text : elements.all(kOrientation)) {
    const auto c = decimals<6>(text).value_or(std::array<double, 6>{});
    const Vec3 x{c[0], c[1], c[2]};
    const Vec3 y{c[3], c[4], c[5]};
    if (norm(cross(x, y)) > 0.5) header.orientations.push_back({normalized(x), normalized(y)});
  }
  for (const Tag tag : {kImagerPixelSpacing, kPixelSpacing}) {
    // The distance between rows comes first.
    const auto [y, x] = decimals<2>(elements.bytes(tag)).value_or(std::array<double, 2>{});
    if (x > 0 && y > 0) header.pixel_spacing = {x, y};
  }
  header.slice_step = positive_decimal(elements.bytes(kSliceStep));
  header.slice_thickness = positive_decimal(elements.bytes(kSliceThickness));
}

void read_segments(const Elements& elements, DicomHeader& header) {
  const std::size_t segments = elements.all(kSegmentNumber).size();
  for (std::size_t i = 0; i < segments && elements.all(kSegmentLabel).size() == segments; ++i)
    header.segment_names[elements.whole_number(kSegmentNumber, i)] = elements.text(kSegmentLabel, i);
  // A single segment may be named once for all frames.
  const Index references = std::ssize(elements.all(kFrameSegment));
  if (references != 1 && references != header.size.z) return;
  for (Index frame = 0; frame < header.size.z; ++frame)
    header.frame_segments.push_back(elements.whole_number(kFrameSegment, references == 1 ? 0 : frame));
  header.whole_fraction = std::max<Index>(elements.whole_number(kWholeFraction), 1);
}

void check_pixels(const Elements& elements, const DicomHeader& header) {
  const Index bits = elements.whole_number(kBitsAllocated);
  const Index samples = elements.has(kSamples) ? elements.whole_number(kSamples) : 1;
  if (header.size.x == 0 || header.size.y == 0 || bits == 0 ||
      (samples != 1 && samples != 3 && samples != 4)) {
    fail_as_damaged(header.path, "its header gives no usable size");
  }
  // Compressed pixels have no length here. Colour may be stored at two samples a pixel.
  const Vec3 size = header.size.as<double>();
  const double promised =
      size.x * size.y * size.z * static_cast<double>(std::min<Index>(samples, 2) * bits) / 8;
  const std::string_view pixels = elements.bytes(kPixelData);
  const auto file_size = static_cast<double>(elements.size());
  const double held =
      pixels.data() != nullptr ? static_cast<double>(pixels.size()) : kMostCompression * file_size;
  if (held < promised || size.z > file_size) {
    fail_as_damaged(header.path, "it holds fewer pixels than its header says");
  }
}

}  // namespace

bool looks_like_dicom(std::string_view bytes) {
  // Older files have no preamble, and start with a short, early element of group 8.
  return has_preamble(bytes) ||
         (value_at<std::uint16_t>(bytes, 0) == 8 && value_at<std::uint16_t>(bytes, 2) <= 0x18 &&
          (spells_type(bytes) || value_at<std::uint32_t>(bytes, 4) < 256) && bytes.size() > kPreambleSize);
}

DicomHeader read_dicom_header(const std::filesystem::path& path) {
  const Elements elements(path);
  DicomHeader header{path, elements.text(kStorageClass), elements.text(kSeries), elements.has(kPixelData)};
  if (!header.has_pixels) return header;
  const double frames = std::clamp(positive_decimal(elements.bytes(kFrames)).value_or(1), 1.0, 1e9);
  header.size = {elements.whole_number(kColumns), elements.whole_number(kRows), static_cast<Index>(frames)};
  check_pixels(elements, header);
  read_placement(elements, header);
  read_values(elements, header);
  read_segments(elements, header);
  header.instance = elements.text(kInstance);
  header.instance_number = integer(elements.bytes(kInstanceNumber));
  header.series_number = integer(elements.bytes(kSeriesNumber));
  header.modality = elements.text(kModality);
  header.description = elements.text(kDescription);
  header.is_scout = elements.text(kImageType).find("LOCALIZER") != std::string::npos;
  header.is_mosaic = elements.text(kImageType).find("MOSAIC") != std::string::npos;
  return header;
}

std::string read_dicom_bits(const std::filesystem::path& path) {
  return std::string(Elements(path).bytes(kPixelData));
}

}  // namespace tubula
