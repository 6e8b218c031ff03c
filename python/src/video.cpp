// The frames of a video, and the files of cameras.

#include "tubula/io/video.hpp"

#include <mutex>

#include "python/src/binding.hpp"
#include "tubula/io/camera_io.hpp"
#include "tubula/io/files/output_folder.hpp"

namespace tubula::python {
namespace {

class VideoFrames {
 public:
  VideoFrames(const std::filesystem::path& path, const nb::kwargs& keywords) {
    const Options given(keywords);
    VideoReadOptions options{.find_picture = true};
    given.read("fps", options.frame_rate).read("live", options.live);
    if (const auto box = given.get<std::vector<Index>>("crop"); box.size() == 4)
      options.crop = {box[0], box[1], box[2], box[3]};
    // A live source tells them on a thread of its own.
    options.notice = [this](const std::string& text) {
      const std::lock_guard lock(noticing_);
      notices_.push_back(text);
    };
    const ReleasedGil released;
    reader_ = std::make_unique<VideoReader>(path, options);
  }

  nb::tuple format() const {
    const VideoFormat& format = reader_->format();
    return nb::make_tuple(nb::make_tuple(format.crop.x, format.crop.y, format.width, format.height),
                          nb::make_tuple(format.full_width, format.full_height), format.expected_frames);
  }

  nb::dict camera(const std::filesystem::path& path) const {
    const Camera lens = fit_camera(read_camera(path), reader_->format());
    return fields("width", lens.width, "height", lens.height, "fx", lens.fx, "fy", lens.fy, "cx", lens.cx,
                  "cy", lens.cy, "distortion", lens.distortion);
  }

  bool wait() { return reader_->wait(kBetweenLooksForSignals); }

  nb::object read() {
    VideoFrame frame;
    const bool has_come = [&] {
      const ReleasedGil released;
      return reader_->read(frame);
    }();
    if (!has_come) return nb::none();
    return nb::make_tuple(frame.picture, frame.number, frame.time_s);
  }

  nb::list take_notices() {
    const std::lock_guard lock(noticing_);
    nb::list texts;
    for (const std::string& text : std::exchange(notices_, {})) texts.append(text_of(text));
    return texts;
  }

 private:
  std::mutex noticing_;
  std::vector<std::string> notices_;
  std::unique_ptr<VideoReader> reader_;
};

/// Only checks that it could, if there is no text.
void write_text_file(const std::filesystem::path& path, const std::optional<std::string>& text,
                     const std::vector<std::filesystem::path>& sources, bool force) {
  const Inputs inputs;
  for (const std::filesystem::path& source : sources) inputs.add(source);
  OutputFolder folder(path.parent_path(), {path.filename()}, force ? Overwrite::allow : Overwrite::refuse,
                      {inputs});
  if (!text) return;
  write_text(*text, folder.stage(path.filename()));
  folder.commit();
}

const Binder kVideoBinder([](nb::module_& core) {
  nb::class_<VideoFrames>(core, "Video")
      .def("__init__", [](VideoFrames* place, const std::filesystem::path& path,
                          const nb::kwargs& given) { new (place) VideoFrames(path, given); })
      .def("format", &VideoFrames::format)
      .def("camera", &VideoFrames::camera)
      .def("wait", &VideoFrames::wait, WithoutGil())
      .def("read", &VideoFrames::read)
      .def("take_notices", &VideoFrames::take_notices);
  core.def("write_text_file", &write_text_file, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
});

}  // namespace
}  // namespace tubula::python
