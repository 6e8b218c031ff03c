// The stages over blocks. Python's objects stand for the workers and for their storage.

#include "tubula/cluster/cluster.hpp"
#include "python/src/binding.hpp"
#include "tubula/compute/cuda/device.hpp"
#include "tubula/compute/tiling/layout.hpp"

namespace tubula::python {
namespace {

nb::bytes to_python(const std::string& bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

std::string from_python(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}

class PythonStorage : public cluster::Storage {
 public:
  explicit PythonStorage(nb::handle storage) : storage_(storage) {}

  Image read(const std::string& volume, const VoxelBox& box) override {
    Image image;
    with_gil([&] { image = nb::cast<Image>(storage_.attr("read")(volume, box.begin, box.end)); });
    return image;
  }

  void write(const std::string& volume, const VoxelBox& box, const Image& floats) override {
    with_gil(
        [&] { storage_.attr("write")(volume, box.begin, box.end, nb::cast(floats, nb::rv_policy::copy)); });
  }

  std::string get(const std::string& key) override {
    std::string bytes;
    with_gil([&] { bytes = from_python(nb::cast<nb::bytes>(storage_.attr("get")(key))); });
    return bytes;
  }

  void put(const std::string& key, const std::string& bytes) override {
    with_gil([&] { storage_.attr("put")(key, to_python(bytes)); });
  }

 private:
  nb::handle storage_;
};

class PythonWorkers : public cluster::Workers {
 public:
  explicit PythonWorkers(nb::handle workers) : workers_(workers) {}

  /// The two functions that Python gets are valid during the call alone.
  void run(std::string_view stage, Index count, const Describe& describe, const Receive& receive) override {
    with_gil([&] {
      workers_.attr("run")(
          stage, count, nb::cpp_function([&](Index task) { return to_python(describe(task)); }),
          nb::cpp_function([&](Index task, const nb::bytes& answer) { receive(task, from_python(answer)); }));
    });
  }

  void create(const std::string& volume, const Index3& block) override {
    with_gil([&] { workers_.attr("create")(volume, block); });
  }

  void remove(const std::string& volume) override {
    with_gil([&] { workers_.attr("remove")(volume); });
  }

 private:
  nb::handle workers_;
};

/// Calls `stage(context, workers, cutting)` without the GIL.
template <class Stage>
auto coordinate(Worker& worker, nb::handle job, const Stage& stage) {
  const cluster::Cutting cutting{
      {.size = nb::cast<Index3>(job.attr("grid").attr("size")),
       .spacing = nb::cast<Vec3>(job.attr("grid").attr("spacing")),
       .origin = nb::cast<Vec3>(job.attr("grid").attr("origin")),
       .units = nb::cast<std::string>(job.attr("grid").attr("units")) == "mm" ? Units::mm : Units::pixels},
      nb::cast<std::size_t>(job.attr("memory")),
      nb::cast<Index3>(job.attr("block"))};
  PythonWorkers workers(job);
  return worker.run([&](const Context& context) { return stage(context, workers, cutting); });
}

nb::dict info_of(const cluster::Filtered& result) {
  return fields("sigmas", result.sigmas, "gamma", result.gamma, "block", result.block, "halo", result.halo,
                "device", name(result.device));
}

nb::dict run_vesselness_in_blocks(Worker& worker, nb::handle job, const nb::kwargs& given) {
  const VesselnessOptions options = vesselness_options(given);
  return info_of(coordinate(worker, job, [&](auto&... all) { return cluster::vesselness(all..., options); }));
}

nb::dict run_ved_in_blocks(Worker& worker, nb::handle job, const nb::kwargs& given) {
  const VedOptions options = ved_options(given);
  const auto result = coordinate(worker, job, [&](auto&... all) { return cluster::ved(all..., options); });
  nb::dict info = info_of(result);
  info.update(fields("steps", result.steps, "time_step", result.time_step));
  return info;
}

Analysis run_graph_in_blocks(Worker& worker, nb::handle job, const std::vector<Vec3>& roots,
                             const std::vector<Index>& labels, const LabelNames& names) {
  const Labelling labelling{labels, names};
  return coordinate(worker, job,
                    [&](auto&... all) { return cluster::analyze_mask(all..., roots, labelling); });
}

nb::bytes run_task(Worker& worker, nb::handle given, const nb::bytes& description) {
  PythonStorage storage(given);
  std::string task = from_python(description);
  return to_python(worker.run(
      [&](const Context& context) { return cluster::run_task(context, storage, std::move(task)); }));
}

/// The first and the past-the-end corner of each.
std::vector<std::array<Index3, 2>> blocks_of(const Index3& size, const Index3& block) {
  const TileLayout layout = regular_layout(size, block);
  std::vector<std::array<Index3, 2>> blocks(layout.count());
  for (Index i = 0; i < layout.count(); ++i) blocks[i] = {layout.core(i).begin, layout.core(i).end};
  return blocks;
}

int gpu_count() {
#if TUBULA_HAS_CUDA
  if (cuda_available()) return cuda_device_count();
#endif
  return 0;
}

const Binder kClusterBinder([](nb::module_& core) {
  nb::module_ module = core.def_submodule("cluster");
  module.attr("INPUT") = cluster::kInput;
  module.attr("OUTPUT") = cluster::kOutput;
  module.def("vesselness", &run_vesselness_in_blocks);
  module.def("ved", &run_ved_in_blocks);
  module.def("graph", &run_graph_in_blocks);
  module.def("blocks_of", &blocks_of);
  module.def("run_task", &run_task);
  module.def("gpu_count", &gpu_count, nb::call_guard<ReleasedGil>());
});

}  // namespace
}  // namespace tubula::python
