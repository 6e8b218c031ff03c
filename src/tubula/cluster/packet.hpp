#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace tubula::cluster {

/// Plain values and lists of them as bytes, to be taken out in the order in which they were put in.
class Packet {
 public:
  Packet() = default;
  explicit Packet(std::string bytes) : bytes_(std::move(bytes)) {}

  const std::string& bytes() const { return bytes_; }

  template <class... Values>
  Packet& put(const Values&... values) {
    (put_one(values), ...);
    return *this;
  }

  template <class... Values>
  void take(Values&... values) {
    (take_one(values), ...);
  }

  template <class T>
  T take() {
    T value{};
    take_one(value);
    return value;
  }

 private:
  void append(const void* source, std::size_t bytes);
  /// Throws unless so many values are left.
  void require(std::size_t count, std::size_t bytes_each) const;
  void extract(void* target, std::size_t bytes);

  template <class T>
  void put_one(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    append(&value, sizeof(T));
  }

  template <class T>
  void put_one(const std::vector<T>& values) {
    static_assert(std::is_trivially_copyable_v<T>);
    put_one(values.size());
    append(values.data(), values.size() * sizeof(T));
  }

  template <class T>
  void take_one(T& value) {
    extract(&value, sizeof(T));
  }

  template <class T>
  void take_one(std::vector<T>& values) {
    const auto count = take<std::size_t>();
    require(count, sizeof(T));
    values.resize(count);
    extract(values.data(), count * sizeof(T));
  }

  std::string bytes_;
  std::size_t taken_ = 0;
};

}  // namespace tubula::cluster
