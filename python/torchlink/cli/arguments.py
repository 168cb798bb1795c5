"""The command's flags and its help."""

import argparse
import math
from collections.abc import Callable
from typing import NoReturn

import torchlink
from torchlink.cli import commands, terminal, timing

INPUTS = """\
inputs:
  NAME=FILE    one input, from .npy, .json, or the only or like-named tensor of .safetensors
  NAME=JSON    one input, written out: x='[[1, 2]]' or steps=3
  FILE         inputs by name, from .safetensors or a JSON object; or the model's only input
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        terminal.warn(f"{message}; see {self.prog} --help")
        self.exit(2)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def thread_count(text: str) -> int:
    if not 1 <= int(text) <= 1024:
        raise argparse.ArgumentTypeError(f"expected 1 to 1024, got {text}")
    return int(text)


def named(convert: Callable[[str], float]) -> Callable[[str], tuple[str, float]]:
    def parse(text: str) -> tuple[str, float]:
        name, _, number = text.rpartition("=")
        try:
            return name, convert(number if name else "")
        except ValueError:
            raise argparse.ArgumentTypeError(f"expected NAME=NUMBER, got {text!r}") from None

    return parse


def add_model(command: Parser) -> None:
    command.add_argument("model", metavar="MODEL", help="a .pt2 or TorchScript file")
    add = command.add_argument_group("loading").add_argument
    add("--method", metavar="NAME", help="another method or program of the file")
    add("--device", help="cpu, the default, or a GPU such as cuda:0")
    add("--threads", type=int, metavar="N", help="the most threads for one call")
    add("--precision", choices=["float32", "bfloat16", "int8"], help="of the large layers")
    add("--no-optimize", dest="optimize", action="store_false", help="keep the graph as saved")
    add("--allow-native-code", action="store_true", help="trust a compiled package")
    add("--library", action="append", default=[], metavar="FILE", help="custom operators")


def add_inputs(command: Parser, *, made_up: bool) -> None:
    command.add_argument("inputs", nargs="*", metavar="INPUT", help="see below")
    command.epilog = f"{INPUTS}\n{command.epilog}"
    if made_up:
        command.add_argument(
            "--size",
            action="append",
            default=[],
            type=named(int),
            metavar="NAME=N",
            help="a dynamic size of the inputs that are made up if none are given; "
            "by default 1 for batch and 32 for others",
        )


def parser() -> Parser:
    top = Parser(
        prog="torchlink",
        description="Looks at, runs, times and checks PyTorch models.",
        epilog="For examples, see torchlink COMMAND --help.",
    )
    top.add_argument("--version", action="version", version=torchlink.__version__)
    choices = top.add_subparsers(metavar="COMMAND", required=True)

    def command(function: Callable[[argparse.Namespace], int], *examples: str) -> Parser:
        name = function.__name__
        new = choices.add_parser(
            name,
            help=function.__doc__,
            description=function.__doc__,
            epilog="examples:" + "".join(f"\n  torchlink {name} {each}" for each in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        new.set_defaults(command=function)
        new.add_argument("--json", action="store_true", help="print JSON")
        if function is not commands.doctor:
            add_model(new)
        return new

    inspect = command(commands.inspect, "model.pt2", "model.pt2 --java > RunModel.java")
    inspect.add_argument("--java", action="store_true", help="print a program that calls the model")

    run = command(commands.run, "model.pt2 x=x.npy", "model.pt2 inputs.json -o out.safetensors")
    add_inputs(run, made_up=False)
    run.add_argument("-o", "--output", metavar="FILE", help="save as .npy, .safetensors or .json")

    bench = command(
        timing.bench,
        "model.pt2 --size batch=8 --precision int8 --profile",
        "encoder.pt2 --size seq=16 --callers 16 --max-batch 16",
    )
    add_inputs(bench, made_up=True)
    add = bench.add_argument
    add("--seconds", type=positive, default=3, metavar="S", help="how long to time; by default 3")
    add("--callers", type=thread_count, default=1, metavar="N", help="threads that call at once")
    add("--max-batch", type=int, metavar="N", help="join concurrent calls, up to N rows")
    add("--profile", action="store_true", help="add each operator's time")

    verify = command(commands.verify, "model.pt2", "model.pt2 real.safetensors --precision int8")
    add_inputs(verify, made_up=True)
    add = verify.add_argument
    add("--tolerance", type=positive, metavar="E", help="the most relative error; 1e-4 in float32")
    add("--min-cosine", type=positive, metavar="C", help="the least cosine; 0.99 in the others")

    command(commands.doctor, "--json")
    return top


def parse() -> argparse.Namespace:
    top = parser()
    # argparse leaves over the inputs that follow a flag.
    given, rest = top.parse_known_args()
    if rest and (not hasattr(given, "inputs") or any(word.startswith("-") for word in rest)):
        top.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        given.inputs += rest
    return given
