// Images and meshes, and their files.

#include <nanobind/ndarray.h>

#include "python/src/binding.hpp"
#include "tubula/io/export_formats.hpp"
#include "tubula/io/graph/markups.hpp"
#include "tubula/io/image/header_checks.hpp"
#include "tubula/io/image/units.hpp"
#include "tubula/io/image/writer.hpp"
#include "tubula/io/image_io.hpp"
#include "tubula/io/mesh_io.hpp"
#include "tubula/io/picture/encode.hpp"

namespace tubula::python {
namespace {

namespace fs = std::filesystem;
using Voxels = nb::ndarray<nb::ro, nb::c_contig>;

/// In the order of `PixelType`.
constexpr std::array kDtypes{nb::dtype<std::uint8_t>(),  nb::dtype<std::int8_t>(),
                             nb::dtype<std::uint16_t>(), nb::dtype<std::int16_t>(),
                             nb::dtype<std::uint32_t>(), nb::dtype<std::int32_t>(),
                             nb::dtype<float>(),         nb::dtype<double>()};

/// The voxels are shared.
void make_image(Image* place, const Voxels& voxels, const nb::tuple& grid) {
  const Geometry geometry = geometry_of(grid);
  if (!has_right_angles(geometry))
    throw Error(ErrorKind::input, "the image's axes are not at right angles; resample it to a regular grid");
  const auto* dtype = std::find(kDtypes.begin(), kDtypes.end(), voxels.dtype());
  const Index count = geometry.voxel_count();
  if (dtype == kDtypes.end() || count < 1 || voxels.size() % count != 0)
    throw Error(ErrorKind::usage, "the array's type or shape has changed since the image was made");
  const bool is_on_host = voxels.device_type() == nb::device::cpu::value;
  new (place) Image(geometry, static_cast<PixelType>(dtype - kDtypes.begin()),
                    static_cast<int>(voxels.size() / count), is_on_host ? Device::cpu : Device::cuda,
                    {std::make_shared<Voxels>(voxels), const_cast<void*>(voxels.data())});
}

/// An object for DLPack and the buffer protocol, of shape z, y, x, channels. The voxels are shared.
nb::ndarray<nb::array_api> voxels_of(Image& image, const Worker& worker) {
  const Vector3<std::size_t> size = image.geometry().size.as<std::size_t>();
  const bool is_on_host = image.device() == Device::cpu;
  return {image.bytes(),
          {size.z, size.y, size.x, static_cast<std::size_t>(image.channels())},
          worker.lend(image),
          {},
          kDtypes.at(static_cast<std::size_t>(image.type())),
          is_on_host ? nb::device::cpu::value : nb::device::cuda::value,
          is_on_host ? 0 : worker.gpu().value()};
}

nb::tuple read_file(const fs::path& path, int threads, const std::string& series,
                    std::optional<Index> frame) {
  std::vector<std::string> notices;
  Image image;
  {
    const ReleasedGil released;
    image =
        read_image(path, {threads, series, frame, [&](const std::string& text) { notices.push_back(text); }});
  }
  nb::list texts;
  nb::list without_paths;
  for (const std::string& notice : notices) {
    texts.append(text_of(notice));
    without_paths.append(text_of(without_path(notice, path)));
  }
  return nb::make_tuple(image, texts, without_paths);
}

void bind_images(nb::module_& core) {
  nb::class_<Image>(core, "Image")
      .def("__init__", &make_image, nb::arg().noconvert(), nb::arg())
      .def_prop_ro("grid", [](const Image& image) { return grid_of(image.geometry()); })
      .def_prop_ro("on_gpu", [](const Image& image) { return image.device() == Device::cuda; })
      .def("voxels", &voxels_of)
      .def("png", [](const Image& picture) {
        const std::string bytes = encode_png(picture);
        return nb::bytes(bytes.data(), bytes.size());
      });
  core.def("to_host", [](Worker& worker, const Image& image) {
    return worker.run([&](const Context& context) { return to_host(context, image); });
  });
  core.def("read_image", &read_file, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  core.def("write_image", &write_image, WithoutGil());
  core.def("write_mask", &write_mask, WithoutGil());
  core.def("write_segmentation", &write_segmentation, WithoutGil());
  core.def("millimetres_per", &millimetres_per);
  core.def("read_markups", &read_markups);
  core.def("write_mesh", [](const nb::bytes& vertices, const nb::bytes& triangles, const std::string& units,
                            const fs::path& path) {
    const Mesh mesh{units_named(units), values_in<Vec3f>(vertices), values_in<Triangle>(triangles)};
    const ReleasedGil released;
    write_mesh(mesh, path);
  });
}

const Binder kDataBinder(bind_images);

}  // namespace
}  // namespace tubula::python
