#include "tubula/cluster/packet.hpp"

#include "tubula/core/error.hpp"

namespace tubula::cluster {

void Packet::append(const void* source, std::size_t bytes) {
  if (bytes > 0) bytes_.append(static_cast<const char*>(source), bytes);
}

void Packet::require(std::size_t count, std::size_t bytes_each) const {
  if (count > (bytes_.size() - taken_) / bytes_each)
    throw Error(ErrorKind::internal, "a message between workers was cut short");
}

void Packet::extract(void* target, std::size_t bytes) {
  require(bytes, 1);
  taken_ += bytes_.copy(static_cast<char*>(target), bytes, taken_);
}

}  // namespace tubula::cluster
