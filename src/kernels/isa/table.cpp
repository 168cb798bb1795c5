#include "kernels/isa/isa.h"

#define TORCHLINK_QUOTE(name) #name
#define TORCHLINK_NAME(name) TORCHLINK_QUOTE(name)

namespace torchlink::kernels::TORCHLINK_ISA {

namespace {

constexpr Kernels tableOf(const char* name, decltype(multiply) multiplication,
                          decltype(narrow)* narrowing = nullptr) {
  Kernels kernels{.name = name,
                  .lanes = lanes,
                  .panel = panel,
                  .pack = pack,
                  .multiply = multiplication,
                  .convolveTiles = convolveTiles,
                  .attentionScratch = attentionScratch,
                  .attend = attend,
                  .normalize = normalize,
                  .poolMaxima = poolMaxima,
                  .updateCells = updateCells,
                  .finish = finish,
                  .quantizeInputs = nullptr,
                  .quantizeWeights = nullptr,
                  .narrow = narrowing};
#ifdef __AVX2__
  kernels.quantizeInputs = quantizeInputs;
  kernels.quantizeWeights = quantizeWeights;
#endif
  return kernels;
}

}  // namespace

extern const Kernels table;
constinit const Kernels table = tableOf(TORCHLINK_NAME(TORCHLINK_ISA), multiply);

extern const Kernels vnniTable;
constinit const Kernels vnniTable =
    tableOf(TORCHLINK_NAME(TORCHLINK_ISA) "_vnni", multiplyWithVnni);

#if defined(__AVX512F__) && TORCHLINK_LANES == 16
extern const Kernels bf16Table;
constinit const Kernels bf16Table = tableOf("avx512_vnni_bf16", multiplyWithVnni, narrow);
#endif

}  // namespace torchlink::kernels::TORCHLINK_ISA
