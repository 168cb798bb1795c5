#include "load/crc32.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#if defined(__x86_64__) && defined(__GNUC__)
#define TORCHLINK_CARRYLESS
#include <immintrin.h>
#endif

namespace torchlink {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t stride = 16;

// tables[n][b] is the remainder of the byte b followed by n zero bytes.
constexpr auto tables = [] {
  std::array<std::array<std::uint32_t, 256>, stride> result{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : result) {
      for (int bit = 0; bit < 8; ++bit) {
        remainder = (remainder >> 1U) ^ ((remainder & 1U) * 0xedb88320U);
      }
      table[byte] = remainder;
    }
  }
  return result;
}();

template <std::size_t... i>
std::uint32_t remainderOf(const std::array<std::uint32_t, stride / 4>& words,
                          std::index_sequence<i...> /*bytes*/) {
  return (tables[stride - 1 - i][(words[i / 4] >> (i % 4 * 8)) & 0xffU] ^ ...);
}

std::uint32_t continued(std::uint32_t remainder, ByteView bytes) {
  for (; bytes.size() >= stride; bytes = bytes.subspan(stride)) {
    std::array<std::uint32_t, stride / 4> words{};
    std::memcpy(words.data(), bytes.data(), stride);
    words[0] ^= remainder;
    remainder = remainderOf(words, std::make_index_sequence<stride>());
  }
  for (const std::byte byte : bytes) {
    remainder =
        (remainder >> 8U) ^ tables[0][(remainder ^ std::to_integer<unsigned>(byte)) & 0xffU];
  }
  return remainder;
}

#ifdef TORCHLINK_CARRYLESS

/// Takes whole blocks of 64 bytes, and returns their remainder. Multiplying by x^544 and x^480,
/// modulo the polynomial, carries each half of a vector onto the next block. The tables take four
/// times as long, which is a fifth of a model's load.
[[gnu::target("pclmul")]] std::uint32_t foldBlocks(ByteView& bytes) {
  const __m128i powers = _mm_set_epi64x(0x1c6e41596, 0x154442bd4);
  __m128i block[4];
  std::memcpy(block, bytes.data(), sizeof block);
  block[0] ^= _mm_cvtsi32_si128(-1);
  for (bytes = bytes.subspan(64); bytes.size() >= 64; bytes = bytes.subspan(64)) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) {
      block[i] = _mm_clmulepi64_si128(block[i], powers, 0x00) ^
                 _mm_clmulepi64_si128(block[i], powers, 0x11) ^
                 _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes.data()) + i);
    }
  }
  return continued(0, {reinterpret_cast<const std::byte*>(block), sizeof block});
}

#endif

}  // namespace

std::uint32_t crc32(ByteView bytes) {
  std::uint32_t remainder = ~0U;
#ifdef TORCHLINK_CARRYLESS
  if (bytes.size() >= 64 && __builtin_cpu_supports("pclmul")) {
    remainder = foldBlocks(bytes);
  }
#endif
  return ~continued(remainder, bytes);
}

}  // namespace torchlink
