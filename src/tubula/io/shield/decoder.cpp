// The program that decodes files for the library. Its standard input is the socket; see shield.hpp.

#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "tubula/core/message.hpp"
#include "tubula/io/dicom/gdcm_file.hpp"
#include "tubula/io/image/formats.hpp"
#include "tubula/io/shield/shield.hpp"

namespace tubula {
namespace {

constexpr DecoderChannel kCaller{STDIN_FILENO};
constexpr int kIdleMilliseconds = 10'000;

void tell(DecoderReply reply, Index number, const std::string& text = "", const std::string& option = "") {
  kCaller.put(reply, number, text, option);
}

Image decode_image(const std::filesystem::path& path, const ReadOptions& options) {
  const ImageFormat format = input_format_of(path);
  if (format == ImageFormat::nrrd) return read_nrrd(path, options);
  if (format == ImageFormat::metaimage) return read_metaimage(path, options);
  return format == ImageFormat::tiff ? read_picture(path, format, options) : read_bmp_or_gif(path, options);
}

void answer(DecoderRequest request) try {
  const std::filesystem::path path = request.path;
  request.options.notice = [](const std::string& text) { tell(DecoderReply::notice, 0, text); };
  request.options.expect = [](Index voxels) { tell(DecoderReply::expect, voxels); };
  try {
    std::filesystem::current_path(request.working_folder);
    if (request.task == DecoderTask::dicom_header)
      return kCaller.put(DecoderReply::result, header_from_gdcm(path));
    kCaller.put(DecoderReply::result, request.task == DecoderTask::dicom_pixels
                                          ? pixels_from_gdcm(path)
                                          : decode_image(path, request.options));
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(ErrorKind::resource, fmt::format("cannot read {}: out of memory; free some", request.path));
  } catch (const std::filesystem::filesystem_error& error) {
    fail_to_read(path, error.code().message());
  } catch (const std::exception&) {
    fail_as_damaged(path, "its decoder failed");
  }
} catch (const Error& error) {
  tell(DecoderReply::error, static_cast<Index>(error.kind()), error.what(), error.option());
}

bool wait_for(short event, int milliseconds) {
  pollfd socket{kCaller.socket, event, 0};
  int ready = 0;
  while ((ready = poll(&socket, 1, milliseconds)) < 0) {
  }
  return ready > 0;
}

}  // namespace
}  // namespace tubula

int main(int argc, char** argv) {
  using namespace tubula;
  if (argc != 2) return 2;
  if (argv[1][0] == '-') spell_options_as_flags();
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  // GDCM copies each slice several times, and fresh pages for that take longer than the copies.
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  // Whatever the caller left open, such as a pipe, must not be held open from here.
#ifdef SYS_close_range
  syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
#endif
  // Even a decoder that is stuck ends with its caller.
  std::thread([] { wait_for(POLLRDHUP, -1), _exit(0); }).detach();
  try {
    for (DecoderRequest request{}; wait_for(POLLIN, kIdleMilliseconds); answer(request)) kCaller.get(request);
  } catch (const DecoderChannel::Closed&) {
    // The caller is done.
  }
  _exit(0);
}
