#include "load/crc32.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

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

}  // namespace

std::uint32_t crc32(ByteView bytes) {
  std::uint32_t remainder = ~0U;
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
  return ~remainder;
}

}  // namespace torchlink
