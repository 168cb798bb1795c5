#include "kernels/isa/isa.h"

#define TORCHLINK_QUOTE(name) #name
#define TORCHLINK_NAME(name) TORCHLINK_QUOTE(name)

namespace torchlink::kernels::TORCHLINK_ISA {

extern const Kernels table;
constinit const Kernels table{.name = TORCHLINK_NAME(TORCHLINK_ISA),
                              .lanes = lanes,
                              .panel = panel,
                              .pack = pack,
                              .multiply = multiply,
                              .convolveTiles = convolveTiles,
                              .attentionScratch = attentionScratch,
                              .attend = attend,
                              .normalize = normalize,
                              .poolMaxima = poolMaxima};

}  // namespace torchlink::kernels::TORCHLINK_ISA
