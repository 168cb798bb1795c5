"""Writes one group of shared cases: make.py GROUP.py FOLDER. The format is in README.md."""

import hashlib
import importlib.util
import os
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(script, root):
    folder = root / script.stem
    sources = [script, HERE / "casekit.py", HERE.parents[1] / "requirements" / "build.txt"]
    if "exportkit" in script.read_text(encoding="utf-8"):
        sources.append(HERE / "exportkit.py")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    stamp = folder / "made-from"
    if stamp.exists() and stamp.read_text() == digest:
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

    import casekit

    group = casekit.Group(folder)
    # As a real module, since TorchScript looks up the source of the classes that it compiles.
    spec = importlib.util.spec_from_file_location(f"{script.stem}_cases", script)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.make(group)
    group.finish()
    stamp.write_text(digest)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
