#pragma once

// What the files of the module share. The Python side converts arguments and results, and documents them.

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <utility>

#include "python/src/worker.hpp"
#include "tubula/core/error.hpp"
#include "tubula/core/graph.hpp"
#include "tubula/enhance/ved.hpp"
#include "tubula/enhance/vesselness.hpp"

namespace nb = nanobind;

/// A vector is any sequence of three numbers, and becomes a tuple.
template <class T>
struct nanobind::detail::type_caster<tubula::Vector3<T>> {
  NB_TYPE_CASTER(tubula::Vector3<T>, const_name("tuple"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    std::array<T, 3> numbers{};
    if (!try_cast(source, numbers)) return false;
    value = {numbers[0], numbers[1], numbers[2]};
    return true;
  }

  static handle from_cpp(const Value& vector, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return make_tuple(vector.x, vector.y, vector.z).release();
  }
};

namespace tubula::python {

using WithoutGil = nb::call_guard<ReleasedGil>;

/// A constant of this type adds its file's part to the module.
struct Binder {
  explicit Binder(void (*bind)(nb::module_&));
};

/// Reads a call's options by name. One that is None leaves its target at the library's default.
class Options {
 public:
  explicit Options(nb::dict given) : given_(std::move(given)) {}

  template <class T>
  const Options& read(const char* name, T& target) const {
    const nb::object value = given_[name];
    if (value.is_none()) return *this;
    // NumPy's booleans are not Python's.
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::optional<bool>>) {
      target = static_cast<bool>(nb::bool_(value));
    } else if (!nb::try_cast(value, target)) {
      refuse_type(name);
    }
    return *this;
  }

  template <class T>
  T get(const char* name) const {
    T value{};
    read(name, value);
    return value;
  }

  /// `words` name the values of the enumeration in their order.
  template <class Enumeration>
  const Options& choose(const char* name, Enumeration& target,
                        std::initializer_list<std::string_view> words) const {
    if (!given_[name].is_none()) target = static_cast<Enumeration>(place_among(name, words));
    return *this;
  }

 private:
  [[noreturn]] void refuse_type(const char* name) const;
  int place_among(const char* name, std::initializer_list<std::string_view> words) const;

  nb::dict given_;
};

VesselnessOptions vesselness_options(const nb::kwargs& given);
VedOptions ved_options(const nb::kwargs& given);
/// Without its masks and points.
AnalyzeOptions analyze_options(const nb::kwargs& given);

/// From X, Y and the diameter.
inline std::optional<Disc> disc_of(const std::optional<Vec3>& numbers) {
  return numbers ? std::optional(Disc{{numbers->x, numbers->y, 0}, numbers->z}) : std::nullopt;
}

inline nb::dict fields() {
  return {};
}

/// A dictionary of names and values that take turns.
template <class Value, class... Rest>
nb::dict fields(const char* name, const Value& value, const Rest&... rest) {
  nb::dict all;
  all[name] = value;
  all.update(fields(rest...));
  return all;
}

template <class T>
nb::bytes bytes_of(const std::vector<T>& values) {
  return nb::bytes(values.data(), values.size() * sizeof(T));
}

template <class T>
std::vector<T> values_in(const nb::bytes& bytes) {
  const auto* first = static_cast<const T*>(bytes.data());
  return {first, first + bytes.size() / sizeof(T)};
}

inline Units units_named(std::string_view word) {
  return word == name(Units::mm) ? Units::mm : Units::pixels;
}

/// The fields of the package's `Grid`.
inline nb::tuple grid_of(const Geometry& grid) {
  const auto& [x, y, z] = grid.direction;
  return nb::make_tuple(grid.size, grid.spacing, grid.origin, nb::make_tuple(x, y, z), name(grid.units));
}

inline Geometry geometry_of(const nb::tuple& grid) {
  return {nb::cast<Index3>(grid[0]), nb::cast<Vec3>(grid[1]), nb::cast<Vec3>(grid[2]),
          nb::cast<std::array<Vec3, 3>>(grid[3]), units_named(nb::cast<std::string>(grid[4]))};
}

/// A message, which may quote a path that is not UTF-8.
nb::object text_of(std::string_view message);

}  // namespace tubula::python
