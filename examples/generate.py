"""Continues a text with the likeliest token each time, with the model from export_distilgpt2.py.

Each step reads the whole text again: the export keeps no cache.
"""

import argparse
import sys

import torchlink
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

CONTEXT = 1024


def generate(model: torchlink.Module, prompt: str, count: int) -> None:
    tokenizer = Tokenizer.from_buffer(model.extra_file("tokenizer.json"))
    end = tokenizer.token_to_id("<|endoftext|>")
    ids = tokenizer.encode(prompt).ids or [end]
    # A token may end in the middle of a character.
    stream = DecodeStream()
    print(prompt, end="", flush=True)
    for _ in range(count):
        ids.append(int(model([ids[-CONTEXT:]]).argmax()))
        if ids[-1] == end:
            break
        print(stream.step(tokenizer, ids[-1]) or "", end="", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=30, help="the most to add")
    arguments = parser.parse_args()
    try:
        generate(torchlink.Module.load(arguments.model), arguments.prompt, arguments.tokens)
    except (OSError, KeyError, torchlink.Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
