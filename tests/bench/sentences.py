"""Writes real sentences as MiniLM's tokens, and PyTorch's embeddings: sentences.py FOLDER.

The text is Python's language reference, which comes with the interpreter. In ids.npy, zeros follow
each sentence.
"""

import random
import re
import sys
from pathlib import Path
from pydoc_data.topics import topics

import networks
import numpy as np
import torch
from transformers import AutoTokenizer, logging

COUNT = 512


def main(folder: Path) -> None:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    paragraphs = [" ".join(p.split()) for text in topics.values() for p in text.split("\n\n")]
    prose = [p for p in paragraphs if re.fullmatch(r"[A-Z].*\.", p)]
    sentences = {s for paragraph in prose for s in re.split(r"(?<=\.) (?=[A-Z])", paragraph)}
    sample = random.Random(0).sample(sorted(sentences), COUNT)
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    ids = tokenizer(sample, padding=True, truncation=True, max_length=256, return_tensors="pt")

    model = networks.minilm().model.eval()
    with torch.no_grad():
        rows = [row[row != 0][None] for row in ids["input_ids"]]
        expected = torch.cat([model(row, torch.ones_like(row)) for row in rows])
    folder.mkdir(exist_ok=True)
    np.save(folder / "ids.npy", ids["input_ids"].numpy())
    np.save(folder / "expected.npy", expected.numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
