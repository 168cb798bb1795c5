"""smoke.py MODEL COMMAND...: the command must print what PyTorch makes of 64 ones."""

import math
import subprocess
import sys

import torch

model, *command = sys.argv[1:]
expected = torch.export.load(model).module()(torch.ones(1, 64)).item()
text = subprocess.run([*command, model], stdout=subprocess.PIPE, text=True, check=True).stdout
print(text, "expected", expected)
sys.exit(not math.isclose(float(text.split()[-1]), expected, rel_tol=1e-4))
