import sys

import numpy as np
import torchlink

model = torchlink.Module.load(sys.argv[1])
output = model(np.zeros((1, 64), dtype=np.float32))
print(np.asarray(output)[0, 0])
