"""Each function is a command, and its docstring is the command's help."""

import math
from argparse import Namespace
from pathlib import Path
from typing import Any

import torchlink
from torchlink.cli import files, java, loading, terminal
from torchlink.cli.terminal import escaped, show


def _show_method(name: str, method: dict[str, Any]) -> None:
    show(f"\nmethod {escaped(name)}")
    show(method["signature"], "  ")
    saved, optimized = method["operators"], method["optimized"]
    if saved or optimized:
        show("\n   saved  to run  operator")
    for operator in optimized | saved:
        show(f"{saved.get(operator, ''):8}{optimized.get(operator, ''):8}  {escaped(operator)}")


def inspect(given: Namespace) -> int:
    """Describe a model, and what the optimizer makes of it."""
    with terminal.progress("Loading"):
        facts = torchlink.Module.inspect(given.model, **loading.options_of(given))
    methods = facts["methods"]
    if given.method is not None:
        if given.method not in methods:
            raise KeyError(
                f"there is no method {given.method!r}, the model has {', '.join(methods)}"
            )
        methods = facts["methods"] = {given.method: methods[given.method]}
    if given.java:
        print(java.program(given, facts))
    elif given.json:
        print(terminal.as_json(facts))
    else:
        extra = [f"{name} ({size:,} bytes)" for name, size in facts["extra_files"].items()]
        show(f"format       {facts['format']}, {facts['bytes']:,} bytes")
        show(f"parameters   {facts['parameters']:,}")
        show(f"precision    {facts['precision']}")
        show(f"extra files  {escaped(', '.join(extra)) or 'none'}")
        for name, method in methods.items():
            _show_method(name, method)
    return 0


def run(given: Namespace) -> int:
    """Run a model once, and print or save its result."""
    if given.output is not None:
        files.suffix_of(Path(given.output))
    model = loading.load(given)
    inputs = loading.inputs_of(given, model)
    with terminal.progress("Running"):
        result = model(**inputs)
    if given.output is not None:
        files.save(Path(given.output), result)
    if given.json:
        print(terminal.as_json(result))
    elif given.output is None:
        for name, item in files.leaves(result):
            show(f"{escaped(name)} =\n{item!r}")
    return 0


def verify(given: Namespace) -> int:
    """Check a model's results against those of its graph as saved."""
    model = loading.load(given)
    if str(model).startswith("AOTInductor") or not given.optimize:
        raise ValueError("this model runs as it was saved, so there is nothing to compare")
    if given.precision not in {None, model.precision()}:
        raise ValueError(f"cannot check {given.precision}: {str(model).splitlines()[0]}")
    reference = loading.load(given, optimize=False, precision="float32")
    inputs = loading.inputs_of(given, model)
    with terminal.progress("Running"):
        comparison = model.compare(reference, **inputs)

    precision = model.precision()
    limits = given.tolerance, given.min_cosine
    if limits == (None, None):
        limits = (1e-4, None) if precision == "float32" else (None, 0.99)
    outputs = {
        name: {
            "largest_error": comparison.largest_error(name),
            "relative_error": comparison.relative_error(name),
            "cosine": comparison.cosine(name),
        }
        for name in comparison.outputs
    }
    failed = [
        name
        for name, figures in outputs.items()
        if not figures["relative_error"] <= (limits[0] or math.inf)
        or not figures["cosine"] >= (limits[1] or -1)
    ]
    rules = zip(["a relative error of at most", "a cosine of at least"], limits, strict=True)
    rule = " and ".join(f"{text} {limit:g}" for text, limit in rules if limit)
    if given.json:
        print(terminal.as_json({"passed": not failed, "precision": precision, "outputs": outputs}))
    else:
        show(f"{comparison}\n\n{'FAILED' if failed else 'passed'} in {precision}, for {rule}")
    if failed:
        terminal.warn(escaped(f"{', '.join(failed)} must have {rule}"))
    elif precision != "float32" and not given.inputs:
        terminal.warn(f"made-up inputs say little about {precision}; give real ones")
    return 1 if failed else 0


def doctor(given: Namespace) -> int:
    """Show versions, libraries, processor features, threads and devices."""
    facts = torchlink.environment()
    if given.json:
        print(terminal.as_json(facts))
    else:
        show("\n".join(f"{name:18} {value}" for name, value in facts.items()))
    return 0
