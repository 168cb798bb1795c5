"""Times a Python process from its start to MiniLM's first result, and measures its memory.

Usage: PYTHONPATH=<the staged package> python python_startup.py <cases>/minilm/minilm.pt2
It reads /proc, so it runs on Linux only.
"""

import json
import statistics
import subprocess
import sys
import time
import zipfile

TURNS = 5

COMMON = """
import json, sys
def resident():
    fields = dict(line.split(":") for line in open("/proc/self/status"))
    return [int(fields[name].split()[0]) * 1024 for name in ("VmRSS", "RssAnon")]
ids, mask = [[101, *range(2000, 2014), 102]], [[1] * 16]
"""
ENGINES = {
    "Torchlink": """
import torchlink
empty = resident()
model = torchlink.Module.load(sys.argv[1])
loaded = resident()
result = model(torchlink.tensor(ids), torchlink.tensor(mask))
""",
    "`torch.export.load`": """
import torch
import transformers.modeling_outputs  # The file names a class of this module as its result.
empty = resident()
model = torch.export.load(sys.argv[1]).module()
loaded = resident()
with torch.inference_mode():
    result = model(torch.tensor(ids), torch.tensor(mask))
""",
}
REPORT = """
print(json.dumps([result["pooler_output"].tolist()[0], empty, loaded]), flush=True)
"""


def first_result(script, file):
    start = time.perf_counter()
    command = [sys.executable, "-c", COMMON + script + REPORT, file]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        line = child.stdout.readline()
        seconds = time.perf_counter() - start
    embedding, empty, loaded = json.loads(line)
    return embedding, [seconds, loaded[0] - empty[0], loaded[1] - empty[1]]


def main(file):
    with zipfile.ZipFile(file) as archive:
        folders = "/data/weights/", "/data/constants/"
        entries = [e for e in archive.infolist() if any(name in e.filename for name in folders)]
        weights = sum(entry.file_size for entry in entries)
    samples = {name: [] for name in ENGINES}
    for _ in range(1 + TURNS):
        embeddings = []
        for name, script in ENGINES.items():
            embedding, figures = first_result(script, file)
            embeddings.append(embedding)
            samples[name].append(figures)
        difference = max(abs(ours - theirs) for ours, theirs in zip(*embeddings, strict=True))
        assert difference < 1e-4, difference

    print("| | Start to first result | Resident memory added by loading | Of which not code |")
    print("|---|--:|--:|--:|")
    times = []
    for name, rows in samples.items():
        # The first turn fills the file cache.
        seconds, *memory = map(statistics.median, zip(*rows[1:], strict=True))
        cells = " | ".join(f"{size / 1e6:.0f} MB, {size / weights:.2f}x" for size in memory)
        print(f"| {name} | {seconds:.2f} s | {cells} |")
        times.append(seconds)
    print(f"\nTorchlink starts {times[1] / times[0]:.1f}x faster. Weights: {weights / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
