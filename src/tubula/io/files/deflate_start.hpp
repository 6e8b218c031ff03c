#pragma once

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace tubula {

/// Takes the first bytes of a new stream's input as its history, and returns them as a stored block, which
/// must precede its output. Without a history, what ISA-L writes depends on the address of its state.
inline std::string stored_start(isal_zstream& stream) {
  const std::uint32_t count = std::min<std::uint32_t>(stream.avail_in, 16);
  std::string block{0, static_cast<char>(count), 0, static_cast<char>(~count), '\xff'};
  if (count == 0) return block;
  block.append(reinterpret_cast<const char*>(stream.next_in), count);
  isal_deflate_set_dict(&stream, stream.next_in, count);
  stream.next_in += count;
  stream.avail_in -= count;
  return block;
}

}  // namespace tubula
