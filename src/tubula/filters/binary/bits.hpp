#pragma once

// Operations on words that threads share, for code that is compiled for the CPU and for the GPU.

#include <atomic>
#include <bit>
#include <cstdint>

#include "tubula/core/portable.hpp"

namespace tubula {

using Word = std::uint64_t;
inline constexpr int kWordBits = 64;

TUBULA_PORTABLE int count_bits(Word word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#elif defined(__x86_64__) && !defined(__POPCNT__)
  // Without the instruction, std::popcount is a call into the compiler's library.
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return static_cast<int>(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
#else
  return std::popcount(word);
#endif
}

/// The place of the lowest set bit of a word that is not zero.
TUBULA_PORTABLE int lowest_bit(Word word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return std::countr_zero(word);
#endif
}

/// The place of the highest set bit of a word that is not zero.
TUBULA_PORTABLE int highest_bit(Word word) {
#ifdef __CUDA_ARCH__
  return kWordBits - 1 - __clzll(static_cast<long long>(word));
#else
  return kWordBits - 1 - std::countl_zero(word);
#endif
}

/// The bits from 0 up to and including `bit`.
constexpr Word bits_through(int bit) {
  return ~Word{0} >> (kWordBits - 1 - bit);
}

/// Calls `body(place)` for each set bit, lowest first.
template <class Body>
TUBULA_PORTABLE void for_each_bit(Word word, const Body& body) {
  for (; word != 0; word &= word - 1) body(lowest_bit(word));
}

/// Reads a value that other threads may be changing. On the GPU it may be as old as the last barrier.
template <class T>
TUBULA_PORTABLE T load_relaxed(T& value) {
#ifdef __CUDA_ARCH__
  return value;
#else
  return std::atomic_ref<T>(value).load(std::memory_order_relaxed);
#endif
}

template <class T>
TUBULA_PORTABLE void store_relaxed(T& target, T value) {
#ifdef __CUDA_ARCH__
  target = value;
#else
  std::atomic_ref<T>(target).store(value, std::memory_order_relaxed);
#endif
}

TUBULA_PORTABLE void atomic_set(Word& word, Word bits) {
#ifdef __CUDA_ARCH__
  atomicOr(reinterpret_cast<unsigned long long*>(&word), bits);
#else
  std::atomic_ref<Word>(word).fetch_or(bits, std::memory_order_relaxed);
#endif
}

TUBULA_PORTABLE void atomic_clear(Word& word, Word bits) {
#ifdef __CUDA_ARCH__
  atomicAnd(reinterpret_cast<unsigned long long*>(&word), ~bits);
#else
  std::atomic_ref<Word>(word).fetch_and(~bits, std::memory_order_relaxed);
#endif
}

/// Returns what `target` held.
TUBULA_PORTABLE std::uint32_t atomic_increment(std::uint32_t& target) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&target, 1U);
#else
  return std::atomic_ref(target).fetch_add(1, std::memory_order_relaxed);
#endif
}

/// Raises `target` to `value`, and returns what it held.
TUBULA_PORTABLE std::uint32_t atomic_max(std::uint32_t& target, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicMax(&target, value);
#else
  const std::atomic_ref shared(target);
  std::uint32_t held = shared.load(std::memory_order_relaxed);
  while (held < value && !shared.compare_exchange_weak(held, value, std::memory_order_relaxed)) {
  }
  return held;
#endif
}

/// Stores `value` if `target` holds `expected`, and returns what it held.
TUBULA_PORTABLE std::uint32_t compare_and_swap(std::uint32_t& target, std::uint32_t expected,
                                               std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&target, expected, value);
#else
  std::atomic_ref<std::uint32_t>(target).compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
#endif
}

}  // namespace tubula
