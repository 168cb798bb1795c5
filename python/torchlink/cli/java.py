"""Writes a Java program that calls a model. Names from the file appear only in string literals."""

import json
import re
from argparse import Namespace
from typing import Any

Slot = dict[str, Any]

ARRAYS = {"float32": "float", "float64": "double", "int64": "long", "int32": "int"}
SIZE = re.compile(r"(?:\d+\*)?((?:batch|seq|length|depth|height|width|size)\d*)(?: [+-] \d+)?")
BLANKS = {"int": "2", "float": "1.0", "bool": "false", "str": '""'}

PROGRAM = """\
import dev.torchlink.*;
import dev.torchlink.Module; // By name, or it would clash with java.lang.Module.
import java.nio.file.Path;
import java.util.*;

public class RunModel {{
  public static void main(String[] args) throws Exception {{
{libraries}    Options options = new Options(){options};
    try ({model};
        Scope scope = Scope.open()) {{
{body}
    }}
  }}
}}"""


def _literal(value: object) -> str:
    match value:
        case bool() | str():
            # Java reads \u escapes first, but JSON spells what would end a string otherwise.
            return json.dumps(value)
        case int():
            return f"{value}L"
        case float():
            return f'Double.parseDouble("{json.dumps(value)}")' if value - value else repr(value)
    return "Value.of(null)"


def _tensor(slot: Slot, sizes: dict[str, None]) -> str:
    if slot["shape"] is None:
        return "Tensor.of(new float[1], 1) /* The file records no shape or dtype: give yours. */"
    shape = []
    for size, name in zip(slot["shape"], slot["size_names"], strict=True):
        if match := SIZE.fullmatch(name):
            sizes[match[1]] = None
        shape.append(name if match else str(size if size >= 0 else 2))
    if slot["dtype"] not in ARRAYS:
        return (
            f"Tensor.zeros(new long[] {{{', '.join(shape)}}}, DType.{str(slot['dtype']).upper()})"
        )
    count = " * ".join(f"({size})" if " " in size else size for size in shape) or "1"
    array = f"new {ARRAYS[slot['dtype']]}[{count}]"
    return f"Tensor.of({', '.join([array, *shape])})"


def _key(slot: Slot) -> str:
    return _literal(slot["name"] if slot["key"] is None else slot["key"])


def _argument(slot: Slot, sizes: dict[str, None]) -> str:
    kind, items = slot["type"], slot["items"]
    if kind == "Tensor":
        return _tensor(slot, sizes)
    if slot["value"] is not None:
        return _literal(slot["value"])
    if kind.lower().startswith(("dict", "named tuple")):
        entries = (f"Map.entry({_key(item)}, {_argument(item, sizes)})" for item in items)
        return f"Map.ofEntries({', '.join(entries)})"
    if kind.lower().startswith(("list", "tuple")):
        return f"List.of({', '.join(_argument(item, sizes) for item in items)})"
    return BLANKS.get(kind, _literal(None))


def _readings(slot: Slot, path: str) -> list[str]:
    """Gives an expression for each tensor of a result."""
    if slot["type"] == "Tensor":
        whole = re.fullmatch(r"u?int\d+|bool", str(slot["dtype"]))
        wide = slot["dtype"] in {"float64", "complex128"}
        kind = "long" if whole else "double" if wide else "float"
        return [f"{kind}[] output%d = {path}.toTensor().to{kind.title()}Array();"]
    return [
        reading
        for index, item in enumerate(slot["items"])
        for reading in _readings(item, f"{path}.get({_key(item) if item['name'] else index})")
    ]


def program(given: Namespace, facts: dict[str, Any]) -> str:
    name, method = next(iter(facts["methods"].items()))
    sizes: dict[str, None] = {}
    puts = [
        f"inputs.put({_literal(slot['name'])}, {_argument(slot, sizes)});"
        for slot in method["inputs"]
        if facts["format"] != "TorchScript" or slot["value"] is None  # Those have defaults.
    ]
    body = []
    for size in sizes:
        least, most = method["ranges"].get(size, (0, None))
        usual = max(least, 1 if size.startswith("batch") else 32)
        body.append(f"int {size} = {min(usual, most or usual)};")
    body += ["Map<String, Object> inputs = new LinkedHashMap<>();", *puts]
    body += ["Value result = model.callNamed(inputs);", "System.out.println(result);"]
    readings = _readings(method["output"], "result")
    body += [line.replace("%d", str(index), 1) for index, line in enumerate(readings)]

    options = ".allowNativeCode(true)" if facts["format"] == "AOTInductor" else ""
    options += f".precision(Precision.{given.precision.upper()})" if given.precision else ""
    options += f".device({_literal(given.device)})" if given.device else ""
    options += f".threads({given.threads})" if given.threads else ""
    options += "" if given.optimize else ".optimize(false)"
    libraries = "".join(
        f"    Torchlink.loadLibrary(Path.of({_literal(each)}));\n" for each in given.library
    )
    model = f"Module.load(Path.of({_literal(given.model)}), options)"
    if given.method is not None:
        model = f"Module whole = {model};\n        Module model = whole.method({_literal(name)})"
    else:
        model = f"Module model = {model}"
    return PROGRAM.format(
        libraries=libraries,
        options=options,
        model=model,
        body="\n".join(" " * 6 + each for each in body),
    )
