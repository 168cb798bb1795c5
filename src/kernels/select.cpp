#include <vector>

#ifdef TORCHLINK_HAS_AVX2
#include <cpuid.h>
#endif

#include "kernels/kernels.h"

namespace torchlink::kernels {

namespace avx512 {
extern const Kernels table, vnniTable, bf16Table;
}
namespace avx2 {
extern const Kernels table, vnniTable;
}
namespace neon {
extern const Kernels table;
}

const Kernels* const* supported() {
  // Never destroyed: other threads may still run models while the process exits.
  static const auto* const list = [] {
    auto* found = new std::vector<const Kernels*>;
#ifdef TORCHLINK_HAS_AVX512
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      if (__builtin_cpu_supports("avx512vnni")) {
        // Intel's bfloat16 vector instruction is no faster than two in float32; it has AMX instead.
        const bool halves = __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16");
        found->push_back(halves ? &avx512::bf16Table : &avx512::vnniTable);
      }
      found->push_back(&avx512::table);
    }
#endif
#ifdef TORCHLINK_HAS_AVX2
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      unsigned features = 0;
      unsigned ignored = 0;
      __get_cpuid_count(7, 1, &features, &ignored, &ignored, &ignored);
      if (constexpr unsigned avxVnni = 1U << 4U; (features & avxVnni) != 0) {
        found->push_back(&avx2::vnniTable);
      }
      found->push_back(&avx2::table);
    }
#endif
#ifdef TORCHLINK_HAS_NEON
    found->push_back(&neon::table);
#endif
    found->push_back(nullptr);
    return found;
  }();
  return list->data();
}

}  // namespace torchlink::kernels
