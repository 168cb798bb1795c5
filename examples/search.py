"""Prints the five lines of a text file that are nearest in meaning to a query.

The model is the one from export_minilm.py.
"""

import argparse
import sys
from pathlib import Path

import torchlink
from tokenizers import Tokenizer

BATCH = 32


def embed(model: torchlink.Module, tokenizer: Tokenizer, texts: list[str]) -> torchlink.Tensor:
    tokens = tokenizer.encode_batch(texts)
    return model([each.ids for each in tokens], [each.attention_mask for each in tokens])


def search(model: torchlink.Module, lines: list[str], query: str) -> None:
    tokenizer = Tokenizer.from_buffer(model.extra_file("tokenizer.json"))
    wanted = embed(model, tokenizer, [query])[0]
    # Lines of like length need little padding.
    order = sorted((i for i, line in enumerate(lines) if line.strip()), key=lambda i: len(lines[i]))
    scores: dict[int, float] = {}
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        cosines = embed(model, tokenizer, [lines[i] for i in batch]) @ wanted
        scores.update(zip(batch, cosines.tolist(), strict=True))
    for i in sorted(scores, key=lambda i: (-scores[i], i))[:5]:
        print(f"{scores[i]:.4f}  {i + 1}: {lines[i].strip()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file", type=Path)
    parser.add_argument("query")
    arguments = parser.parse_args()
    try:
        lines = arguments.file.read_text("utf-8-sig").split("\n")
        search(torchlink.Module.load(arguments.model), lines, arguments.query)
    except UnicodeError:
        sys.exit(f"error: {arguments.file} is not UTF-8 text")
    except (OSError, KeyError, torchlink.Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
