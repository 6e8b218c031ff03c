#include <fmt/format.h>
#include <gdcmDicts.h>
#include <gdcmGlobal.h>
#include <gdcmReader.h>
#include <gdcmSequenceOfItems.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tubula/core/vector_math.hpp"
#include "tubula/io/dicom/gdcm_file.hpp"
#include "tubula/io/files/bytes.hpp"
#include "tubula/io/files/file.hpp"

namespace tubula {
namespace {

/// Attributes by their keywords.
struct Attributes {
  gdcm::DataSet set;

  static const std::pair<gdcm::Tag, gdcm::VR>& entry(const char* keyword) {
    static std::map<std::string_view, std::pair<gdcm::Tag, gdcm::VR>> known;
    const auto [found, is_new] = known.try_emplace(keyword);
    auto& [tag, type] = found->second;
    if (is_new)
      type =
          gdcm::Global::GetInstance().GetDicts().GetPublicDict().GetDictEntryByKeyword(keyword, tag).GetVR();
    if (type == gdcm::VR::INVALID) throw Error(ErrorKind::internal, fmt::format("GDCM lacks {}", keyword));
    return found->second;
  }

  std::string_view bytes(const char* keyword) const {
    const gdcm::ByteValue* value = set.GetDataElement(entry(keyword).first).GetByteValue();
    return value == nullptr ? "" : std::string_view(value->GetPointer(), value->GetLength());
  }

  std::string text(const char* keyword) const {
    const std::string_view value = bytes(keyword);
    return std::string(value.substr(0, value.find_last_not_of({" \0", 2}) + 1));
  }

  /// As many as are finite.
  std::vector<double> numbers(const char* keyword) const {
    std::vector<double> all;
    const auto unpack = [&, value = bytes(keyword)]<class T>(T) {
      for (std::size_t at = 0; at + sizeof(T) <= value.size(); at += sizeof(T))
        all.push_back(value_at<T>(value, at));
    };
    switch (entry(keyword).second) {
      case gdcm::VR::US:
      case gdcm::VR::US_SS:
        unpack(std::uint16_t());
        break;
      case gdcm::VR::UL:
        unpack(std::uint32_t());
        break;
      case gdcm::VR::FL:
        unpack(float());
        break;
      case gdcm::VR::FD:
        unpack(double());
        break;
      default:
        std::string words = text(keyword);
        // Some exporters write decimal commas.
        std::ranges::replace(words, ',', words.find('.') == std::string::npos ? '.' : ' ');
        std::ranges::replace(words, '\\', ' ');
        // A time may stop at its hour or minute.
        if (entry(keyword).second == gdcm::VR::TM && !words.empty() && words.size() < 6) words.resize(6, '0');
        char* end = words.data();
        for (char* next = nullptr; next != end;) all.push_back(std::strtod(next = end, &end));
        all.pop_back();
    }
    all.erase(std::ranges::find_if_not(all, [](double number) { return std::abs(number) < 1e15; }),
              all.end());
    return all;
  }

  /// The first value of the first that is there.
  std::optional<double> number(auto... keywords) const {
    for (const char* keyword : {keywords...}) {
      if (const std::vector<double> all = numbers(keyword); !all.empty()) return all.front();
    }
    return std::nullopt;
  }

  std::vector<Attributes> items(const gdcm::Tag& tag) const {
    std::vector<Attributes> all;
    const auto sequence = set.GetDataElement(tag).GetValueAsSQ();
    for (std::size_t i = 1; sequence && i <= sequence->GetNumberOfItems(); ++i)
      all.push_back({sequence->GetItem(i).GetNestedDataSet()});
    return all;
  }
  std::vector<Attributes> items(const char* keyword) const { return items(entry(keyword).first); }

  /// Takes over what functional groups state (C.7.6.16). Private ones repeat tags with other meanings.
  void add(const Attributes& groups) {
    for (const gdcm::DataElement& group : groups.set.GetDES()) {
      if (group.GetTag().IsPrivate() || group.GetTag().IsGroupLength()) continue;
      for (const Attributes& item : groups.items(group.GetTag())) {
        for (const gdcm::DataElement& element : item.set.GetDES()) {
          if (!element.IsEmpty()) set.Replace(element);
        }
      }
    }
  }
};

std::array<double, VolumeKey::count> keys_of(const Attributes& frame) {
  const auto first = [&](auto... keywords) { return frame.number(keywords...).value_or(0); };
  // One number that sorts as a short list does.
  const auto folded = [&](const char* keyword) {
    double sum = 0;
    for (const double number : frame.numbers(keyword)) sum = 1024 * sum + number;
    return sum;
  };
  const double time = frame.number("FrameReferenceTime", "FrameAcquisitionDateTime", "AcquisitionDateTime")
                          .value_or(1e6 * first("AcquisitionDate") + first("AcquisitionTime"));
  return {first("TemporalPositionIndex", "TemporalPositionIdentifier"),
          first("NominalPercentageOfCardiacPhase"),
          first("NominalPercentageOfRespiratoryPhase"),
          first("EchoNumbers"),
          first("EffectiveEchoTime", "EchoTime"),
          first("StackID"),
          first("FrameAcquisitionNumber", "AcquisitionNumber"),
          first("DiffusionBValue"),
          first("InversionTime"),
          first("NominalCardiacTriggerDelayTime", "TriggerTime"),
          folded("DimensionIndexValues"),
          folded("DiffusionGradientOrientation"),
          time,
          1e6 * first("ContentDate") + first("ContentTime")};
}

/// The distances between rows and between columns in the patient, or none. A projection's spacing is that at
/// the detector, unless it is marked as calibrated or differs from the detector's (10.7.1.1).
std::vector<double> spacing_of(const Attributes& frame, std::string& notice) {
  const auto pair = [&](const char* keyword) {
    const std::vector<double> all = frame.numbers(keyword);
    return all.size() >= 2 && all[0] > 0 && all[1] > 0 ? all : std::vector<double>();
  };
  std::vector<double> stated = pair("ObjectPixelSpacingInCenterOfBeam");
  if (stated.empty()) stated = pair("PixelSpacing");
  std::vector<double> detector = pair("ImagerPixelSpacing");
  const bool is_calibrated = stated != detector || !frame.text("PixelSpacingCalibrationType").empty();
  if (detector.empty() || (!stated.empty() && is_calibrated)) return stated;
  const double by_distances =
      frame.number("DistanceSourceToDetector").value_or(0) /
      frame.number("DistanceSourceToPatient", "DistanceSourceToIsocenter").value_or(0);
  for (const double factor :
       {frame.number("EstimatedRadiographicMagnificationFactor").value_or(0), by_distances}) {
    if (!(factor > 1 && std::isfinite(factor))) continue;
    notice = fmt::format(
        "its pixel size is corrected for a magnification of {:.4g}, which holds at one depth only", factor);
    return {detector[0] / factor, detector[1] / factor};
  }
  notice = "it states no magnification, so sizes are those at the detector, and larger than in the patient";
  return detector;
}

DicomFrame frame_of(const Attributes& all, DicomHeader& file) {
  DicomFrame frame{.plane = {.size = {file.size.x, file.size.y, 1}, .units = Units::pixels},
                   .keys = keys_of(all)};
  all.text(all.bytes("FrameType").empty() ? "ImageType" : "FrameType")
      .append(all.text("ComplexImageComponent"))
      .copy(frame.type_text.data(), frame.type_text.size() - 1);
  frame.thickness = std::max(all.number("SliceThickness").value_or(0), 0.0);
  frame.segment = std::lround(all.number("ReferencedSegmentNumber").value_or(0));
  if (all.number("SamplesPerPixel") <= 1 && all.text("PhotometricInterpretation") != "PALETTE COLOR") {
    if (const auto slope = all.number("RescaleSlope"); slope != 0) frame.slope = slope.value_or(1);
    frame.intercept = all.number("RescaleIntercept").value_or(0);
  }
  if (const auto step = all.number("SpacingBetweenSlices"); step > 0) file.slice_step = step;
  const std::vector<double> spacing = spacing_of(all, file.notice);
  if (spacing.empty()) return frame;

  Geometry& plane = frame.plane;
  plane.units = Units::mm;
  plane.spacing = {spacing[1], spacing[0],
                   file.slice_step.value_or(frame.thickness > 0 ? frame.thickness : 1)};
  std::vector<double> cosines = all.numbers("ImageOrientationPatient");
  cosines.resize(6);
  const Vec3 x{cosines[0], cosines[1], cosines[2]};
  const Vec3 y{cosines[3], cosines[4], cosines[5]};
  const bool has_axes = norm(cross(x, y)) > 0.5;
  if (has_axes) plane.direction = {normalized(x), normalized(y), normalized(cross(x, y))};
  if (const std::vector<double> position = all.numbers("ImagePositionPatient"); position.size() >= 3) {
    plane.origin = {position[0], position[1], position[2]};
    frame.is_placed = has_axes;
  } else if (const auto place = all.number("InStackPositionNumber");
             !file.is_cine && (place || (file.modality == "OPT" && file.size.z > 1))) {
    // OCT need not be placed in the patient (A.52.4.3).
    plane.origin = plane.direction[2] * (plane.spacing.z * (place.value_or(file.frames.size() + 1) - 1));
    frame.is_placed = true;
    file.notice =
        fmt::format("its frames have no positions, and are taken to be {:.4g} mm apart", plane.spacing.z);
  }
  return frame;
}

void read_frames(Attributes all, DicomHeader& file) {
  const std::vector<Attributes> own_groups = all.items("PerFrameFunctionalGroupsSequence");
  if (!own_groups.empty() && std::ssize(own_groups) < file.size.z)
    fail_as_damaged(file.path, "it describes fewer frames than it has");
  // The lines of a radial OCT cross, as their ends on the fundus photograph show, so they form no stack.
  const auto slant = [](const Attributes& groups) {
    const std::vector<Attributes> lines = groups.items("OphthalmicFrameLocationSequence");
    const std::vector<double> ends =
        lines.empty() ? std::vector<double>() : lines[0].numbers("ReferenceCoordinates");
    return ends.size() == 4 ? std::atan2(ends[2] - ends[0], ends[3] - ends[1]) : 0;
  };
  if (!own_groups.empty() &&
      std::abs(std::sin(slant(own_groups[0]) - slant(own_groups[file.size.z / 2]))) > 0.1)
    file.is_cine = true;
  for (const Attributes& shared : all.items("SharedFunctionalGroupsSequence")) all.add(shared);
  for (Index number = 0; number < file.size.z; ++number) {
    Attributes frame = all;
    if (!own_groups.empty()) frame.add(own_groups[number]);
    file.frames.push_back(frame_of(frame, file));
    // The position that a file states once is that of its first frame.
    all.set.Remove(Attributes::entry("ImagePositionPatient").first);
  }
}

void read_value_ranges(const Attributes& all, DicomHeader& file) {
  const bool is_signed = all.number("PixelRepresentation") == 1;
  if (all.text("PhotometricInterpretation") == "MONOCHROME1") {
    const double stored = all.number("BitsStored").value_or(0);
    file.white_plus_black =
        is_signed ? -1 : std::exp2(stored > 0 ? std::min<double>(stored, file.bits) : file.bits) - 1;
  }
  if (const auto padding = all.number("PixelPaddingValue"); padding && all.number("SamplesPerPixel") <= 1) {
    file.padding = {*padding, all.number("PixelPaddingRangeLimit").value_or(*padding)};
    for (double& end : *file.padding) end -= is_signed && end >= 0x8000 ? 0x10000 : 0;
    std::ranges::sort(*file.padding);
  }
}

void read_segments(const Attributes& all, DicomHeader& file) {
  for (const Attributes& segment : all.items("SegmentSequence")) {
    const auto number = static_cast<std::size_t>(segment.number("SegmentNumber").value_or(0));
    file.segment_names.resize(std::max(file.segment_names.size(), number + 1));
    file.segment_names[number] = segment.text("SegmentLabel");
  }
  file.whole_fraction = std::lround(all.number("MaximumFractionalValue").value_or(1));
  for (const Attributes& source : all.items("ReferencedSeriesSequence")) {
    file.source_series = source.text("SeriesInstanceUID");
    file.source_images = std::ssize(source.items("ReferencedInstanceSequence"));
  }
}

}  // namespace

DicomHeader header_from_gdcm(const std::filesystem::path& path) {
  gdcm::Reader reader;
  const double room = parse_with_gdcm(reader, path, false);
  const Attributes all{reader.GetFile().GetDataSet()};
  DicomHeader file{{},
                   path,
                   Attributes{reader.GetFile().GetHeader()}.text("MediaStorageSOPClassUID"),
                   all.text("SeriesInstanceUID"),
                   all.text("SOPInstanceUID"),
                   all.text("Modality"),
                   all.text("SeriesDescription")};
  if (file.storage_class.empty()) file.storage_class = all.text("SOPClassUID");
  if (room == 0 || !all.number("Rows", "Columns")) return file;
  const Vec3 size{all.number("Columns").value_or(0), all.number("Rows").value_or(0),
                  std::max(all.number("NumberOfFrames").value_or(1), 1.0)};
  const double bits = all.number("BitsAllocated").value_or(0);
  const double samples = all.number("SamplesPerPixel").value_or(1);
  if (size.x * size.y * bits == 0 || (samples != 1 && samples != 3 && samples != 4) ||
      size.z > std::filesystem::file_size(path))
    fail_as_damaged(path, "its header gives no usable size");
  // Colour may be stored at two samples a pixel.
  const double stored =
      all.text("PhotometricInterpretation").ends_with("422") ? std::min(samples, 2.0) : samples;
  if (room < size.x * size.y * size.z * stored * bits / 8)
    fail_as_damaged(path, "it holds fewer pixels than its header says");
  file.size = size.as<Index>();
  file.bits = std::lround(bits);
  file.instance_number = all.number("InstanceNumber");
  file.series_number = all.number("SeriesNumber");
  // The frames of a projection show one place, at several times or from several sides (C.8.7.1). A rotational
  // angiogram's reconstruction has the same modality, and states its step.
  const bool is_projected =
      (file.modality == "XA" || file.modality == "RF") && !(all.number("SpacingBetweenSlices") > 0);
  const auto pointer = value_at<std::uint32_t>(all.bytes("FrameIncrementPointer"), 0);
  const gdcm::Tag increment(pointer & 0xffff, pointer >> 16);
  file.is_cine = increment == Attributes::entry("FrameTime").first ||
                 increment == Attributes::entry("FrameTimeVector").first ||
                 (pointer == 0 && all.number("FrameTime", "CineRate")) || is_projected;
  read_frames(all, file);
  read_value_ranges(all, file);
  read_segments(all, file);
  return file;
}

}  // namespace tubula
