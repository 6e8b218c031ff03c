// The module, its errors, and the worker that calls run on.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <mutex>

#include "python/src/binding.hpp"
#include "tubula/compute/context_state.hpp"
#include "tubula/compute/cuda/device.hpp"
#include "tubula/core/message.hpp"
#include "tubula/core/version.hpp"

namespace tubula::python {
namespace {

std::vector<void (*)(nb::module_&)>& binders() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

int exchange_gpu([[maybe_unused]] int ordinal) {
#if TUBULA_HAS_CUDA
  if (ordinal >= 0) return exchange_cuda_device(ordinal);
#endif
  return -1;
}

void wait_for_gpu([[maybe_unused]] int ordinal) {
#if TUBULA_HAS_CUDA
  wait_for_all_streams(ordinal);
#endif
}

/// The package gives the module a function `make_error(kind, message, option)`.
void raise_in_python(const std::exception_ptr& thrown, void* module) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::handle(static_cast<PyObject*>(module))
            .attr("make_error")(static_cast<int>(error.kind()), text_of(error.what()), error.option());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void bind_worker(nb::module_& core) {
  nb::class_<DeviceChoice>(core, "DeviceChoice")
      .def("__init__",
           [](DeviceChoice* place, std::string_view device, int threads, std::size_t max_memory) {
             const Device named = device == name(Device::cuda) ? Device::cuda : Device::cpu;
             new (place)
                 DeviceChoice{device == "auto" ? std::nullopt : std::optional(named), threads, max_memory};
           })
      .def("tries_gpu", &DeviceChoice::tries_gpu);
  nb::class_<Worker>(core, "Worker")
      .def(nb::init<DeviceChoice, int, Index, double>())
      .def_prop_ro("gpu", &Worker::gpu)
      .def_prop_ro("stream", &Worker::stream)
      .def("begin", &Worker::begin)
      .def("finish", &Worker::finish)
      .def("watch", &Worker::watch, nb::arg().none(), nb::arg());
  core.def("cuda_available", &cuda_available, nb::call_guard<ReleasedGil>());
  core.def("current_gpu", [] {
#if TUBULA_HAS_CUDA
    if (cuda_available()) return current_cuda_device();
#endif
    return -1;
  });
}

}  // namespace

Binder::Binder(void (*bind)(nb::module_&)) {
  binders().push_back(bind);
}

nb::object text_of(std::string_view message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

void Options::refuse_type(const char* name) const {
  throw nb::type_error(
      fmt::format("{} cannot be {}; its type is in the signature", name, nb::repr(given_[name]).c_str())
          .c_str());
}

int Options::place_among(const char* name, std::initializer_list<std::string_view> words) const {
  const auto word = get<std::string>(name);
  const auto* found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<int>(found - words.begin());
  throw usage_error("{} cannot be '{}'; give one of '{}'", spell_options(fmt::format("<{}>", name)), word,
                    fmt::join(words, "', '"));
}

/// The lent images that have come back.
class Worker::Returns {
 public:
  explicit Returns(int gpu) : gpu_(gpu) {}
  Returns(const Returns&) = delete;
  Returns& operator=(const Returns&) = delete;
  ~Returns() { release(); }

  void add(Image image) {
    const std::lock_guard lock(mutex_);
    images_.push_back(std::move(image));
  }

  void release() {
    std::vector<Image> images;
    if (const std::lock_guard lock(mutex_); !images_.empty()) images.swap(images_);
    if (!images.empty()) wait_for_gpu(gpu_);
  }

 private:
  int gpu_;
  std::mutex mutex_;
  std::vector<Image> images_;
};

Worker::Worker(DeviceChoice choice, int gpu, Index voxels, double cost)
    : context_(open(std::move(choice), gpu, voxels, cost)),
      returns_(std::make_shared<Returns>(this->gpu().value_or(-1))) {}

Context Worker::open(DeviceChoice choice, int gpu, Index voxels, double cost) {
  choice.progress = [this](std::string_view stage, double fraction) {
    report(stage, fraction);
    return true;
  };
  if (!choice.tries_gpu(voxels, cost)) return choice.open(voxels, cost);
  const ReleasedGil released;
  int earlier = exchange_gpu(gpu);
  const std::unique_ptr<int, void (*)(int*)> restore(&earlier, [](int* ordinal) { exchange_gpu(*ordinal); });
  return choice.open(voxels, cost);
}

std::optional<int> Worker::gpu() const {
  const auto& device = context_.state()->gpu;
  return device ? std::optional(device->ordinal()) : std::nullopt;
}

std::uintptr_t Worker::stream() const {
  if (!gpu()) return 0;
  const int earlier = exchange_gpu(*gpu());
  const auto stream = reinterpret_cast<std::uintptr_t>(context_.state()->gpu->stream());
  exchange_gpu(earlier);
  return stream;
}

void Worker::watch(nb::object progress, bool is_main_thread) {
  progress_ = std::move(progress);
  is_main_thread_ = is_main_thread;
}

void Worker::finish() {
  defers_wait_ = false;
  if (gpu()) run([](const Context&) { return true; });
}

std::chrono::milliseconds Worker::between_reports() const {
  if (!progress_.is_none()) return {};
  return is_main_thread_ ? kBetweenLooksForSignals : std::chrono::hours(1);
}

void Worker::report(std::string_view stage, double fraction) {
  with_gil([&] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress_.is_none()) progress_(stage, fraction);
  });
}

nb::capsule Worker::lend(const Image& image) const {
  struct Loan {
    Image image;
    std::weak_ptr<Returns> returns;
    int gpu;
  };
  const auto take_back = [](void* address) noexcept {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(address));
    if (loan->image.device() == Device::cpu) return;
    if (const auto returns = loan->returns.lock()) return returns->add(std::move(loan->image));
    wait_for_gpu(loan->gpu);
  };
  return {new Loan{image, returns_, gpu().value_or(-1)}, take_back};
}

Worker::Turn::Turn(Worker& worker)
    : context_(worker.context_),
      reports_(worker.between_reports()),
      exceptions_(std::uncaught_exceptions()),
      earlier_gpu_(exchange_gpu(worker.gpu().value_or(-1))) {
  worker.returns_->release();
}

Worker::Turn::~Turn() {
  if (const auto& gpu = context_.state()->gpu; gpu && std::uncaught_exceptions() > exceptions_)
    wait_for_gpu(gpu->ordinal());
  exchange_gpu(earlier_gpu_);
}

}  // namespace tubula::python

NB_MODULE(_core, core) {
  // A result that a daemon thread or a notebook still holds at exit is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(tubula::python::raise_in_python, core.ptr());
  core.attr("version") = tubula::version();
  tubula::python::bind_worker(core);
  for (const auto bind : tubula::python::binders()) bind(core);
}
