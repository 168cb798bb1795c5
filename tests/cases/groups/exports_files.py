"""Whole torch.export files: several programs, other versions, and what must be refused."""

import json
import math
import re
import zipfile

import torch
from casekit import like, raises
from exportkit import invalid, make_all, module
from torch import nn, randn
from torch.export import Dim
from torch.export.pt2_archive._package import package_pt2
from torch.testing._internal.two_tensor import TwoTensor

PROGRAM = "models/model.json"
WEIGHTS = "data/weights/model_weights_config.json"


def rewrite(group, name, source, change):
    """Copies an archive. `change` edits its dict of records, in which the JSON is parsed."""
    with zipfile.ZipFile(group.folder / source) as archive:
        records = {path.split("/", 1)[1]: archive.read(path) for path in archive.namelist()}
    for path in (PROGRAM, WEIGHTS):
        records[path] = json.loads(records[path])
    change(records)
    with zipfile.ZipFile(group.folder / f"{name}.pt2", "w") as archive:
        for path, data in records.items():
            archive.writestr(f"archive/{path}", json.dumps(data) if type(data) is dict else data)
    return f"{name}.pt2"


def graph_of(records):
    return records[PROGRAM]["graph_module"]["graph"]


def case_several_programs(group):
    layer = nn.Linear(3, 3)
    models = {
        "encode": module(lambda self, x: self.layer(x), layer=layer),
        "model": module(lambda self, x: self.layer(x).relu(), layer=layer),
        "decode": module(lambda self, code: code @ self.layer.weight, layer=layer),
    }
    x = randn(2, 3)
    programs = {name: torch.export.export(model, (x,)) for name, model in models.items()}
    package_pt2(str(group.folder / "several.pt2"), exported_programs=programs)
    group.model("several_default", "several.pt2", [like(models["model"], x)])
    for name, model in models.items():
        group.model(f"several_{name}", "several.pt2", [like(model, x)], method=name)


def case_unsupported_operators(group):
    for name in ("first", "second"):
        op = torch.library.custom_op(
            f"outside::{name}", torch.clone, mutates_args=(), schema="(Tensor x) -> Tensor"
        )
        op.register_fake(torch.empty_like)

    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda x: outside.second(x), torch.neg, (outside.first(x),))

    outside = torch.ops.outside
    file = group.export("unsupported_operators", module(forward), randn(2))
    error = raises("model", "outside::first", "outside::second", "Torchlink.loadLibrary")
    group.refusal("unsupported_operators", file, error)


def case_unusable_weights(group):
    file = group.export("meta", nn.Linear(2, 2, device="meta"), randn(1, 2, device="meta"))
    group.refusal("meta", file, raises("model", "'weight'", "meta"))
    model = module(lambda self, x: x + self.pair, pair=nn.Parameter(TwoTensor(randn(2), randn(2))))
    file = group.export("subclass", model, randn(2))
    group.refusal("subclass", file, raises("model", "'pair'", "subclass"))


def case_edited_files(group):
    model = module(lambda self, x: self.layer(x) + torch.ones(2), layer=nn.Linear(3, 2))
    x = randn(4, 3)
    source = group.export("source", model, x, dynamic_shapes=[{0: Dim("batch")}])

    def refuse(name, change, *texts):
        group.refusal(name, rewrite(group, name, source, change), raises("model", *texts))

    def program(**members):
        return lambda records: records[PROGRAM].update(members)

    def weight(**members):
        return lambda r: r[WEIGHTS]["config"]["layer.weight"]["tensor_meta"].update(members)

    def node(**members):
        return lambda records: graph_of(records)["nodes"][0].update(members)

    def ints(*values):
        return [{"as_int": value} for value in values]

    def pickle_weights(records):
        records["data/weights/model.pt"] = b"pickle"
        del records[WEIGHTS]

    def nest_inputs(records):
        spec = {"type": None, "context": None, "children_spec": []}
        for _ in range(110):
            spec = {"type": "builtins.list", "context": "null", "children_spec": [spec]}
        entry = records[PROGRAM]["graph_module"]["module_call_graph"][0]
        entry["signature"]["in_spec"] = json.dumps([1, spec])

    refuse("newer_schema", program(schema_version={"major": 9, "minor": 0}), "newer", "2.15")
    refuse("older_schema", program(schema_version={"major": 7, "minor": 3}), "older", "2.11")
    refuse("newer_archive", lambda r: r.update(archive_version="1"), "newer")
    refuse("pickled_weights", pickle_weights, "older", "pickled")
    refuse("big_endian", lambda r: r.update(byteorder="big"), "big-endian")
    refuse("no_program", lambda r: r.pop(PROGRAM), "no program")
    refuse("no_weights", lambda r: r.pop(WEIGHTS), "model_weights_config.json")
    refuse("cut_json", lambda r: r.update({PROGRAM: json.dumps(r[PROGRAM])[:999]}), "malformed")
    refuse("deep_json", lambda r: r.update({PROGRAM: "[" * 100_000}), "256 levels")
    refuse("deep_inputs", nest_inputs, "nest more than 100")
    refuse("long_weight", weight(sizes=ints(3, 3)), "'layer.weight'", "36 bytes", "24")
    refuse("late_weight", weight(storage_offset={"as_int": 1}), "'layer.weight'", "28 bytes")
    refuse("negative_stride", weight(strides=ints(-3, 1)), "-3")
    refuse("overflowing_weight", weight(strides=ints(2**62, 2**62)), "overflow")
    refuse("unknown_dtype", weight(dtype=99), "dtype", "99")
    refuse("newer_operator", node(target="torch.ops.aten.novel.default"), "aten::novel")
    refuse("script_operator", node(target="torch.ops.aten.save.default"), "aten::save")
    refuse("no_arguments", node(inputs=[]), "aten::linear", "'input'")
    refuse("no_node", lambda r: graph_of(r)["nodes"].pop(0), "'linear'", "before defining")
    refuse("unknown_guard", program(guards_code=["hash(L['x']) == 1"]), "guard", "hash")
    refuse("stray_guard", program(guards_code=["L['y'].size()[0] == 1"]), "guard", "inputs")
    refuse("guard_past_rank", program(guards_code=["L['x'].size()[2] == 1"]), "dimension")
    refuse("deep_guard", program(guards_code=["(" * 100_000]), "100 levels")

    def save_on_gpu(records):
        for path in (PROGRAM, WEIGHTS):
            text = json.dumps(records[path])
            records[path] = text.replace('"cpu", "index": null', '"cuda", "index": 0')
            assert records[path] != text

    def drop_optional(records):
        del records[PROGRAM]["guards_code"]
        for each in graph_of(records)["nodes"]:
            each.pop("name", None)
            for argument in each["inputs"]:
                del argument["kind"]

    def nest_graphs(records, levels=32):
        outer = graph_of(records)
        for _ in range(levels):
            inner = {"as_graph": {"name": "inner", "graph": dict(outer)}}
            arguments = [{"as_bool": False}, inner, *outer["inputs"]]
            wrapper = {"target": "torch.ops.higher_order.wrap_with_set_grad_enabled"}
            wrapper["inputs"] = [{"name": "", "arg": argument} for argument in arguments]
            outer["nodes"] = [{**wrapper, "outputs": outer["outputs"]}]

    refuse("deep_graphs", lambda records: nest_graphs(records, 40), "256 levels")
    for change in (save_on_gpu, drop_optional, nest_graphs):
        file = rewrite(group, change.__name__, source, change)
        group.model(change.__name__, file, [like(model, x)])

    # Python itself says for which batch sizes each guard holds.
    guards = [
        "n % 4 == 0 or not (n - 7) // 2 >= -2 and n != 1",
        "-n % 3 == 1 or 12 // n == 2",
        "(n if n < 5 else 2*n) ** 2 - 1 > 9*n + -2 ** 2",
        "math.trunc(torch.sym_float(n) / 2.5e+0) == round(n / 2) - 1",
        "max(1, n, 3) + min(n, 6) & 5 | 1 << 3 ^ n >> 1 > 12",
        "n * 2**62 * 4 > 2**66 and abs(3 - n) < math.inf",
        " + ".join(["n"] * 300) + " < 1500",
    ]
    for number, guard in enumerate(guards):
        calls = []
        for n in range(10):
            try:
                holds = eval(guard, {"n": n, "math": math, "torch": torch})
            except ZeroDivisionError:
                holds = False
            x = randn(n, 3)
            calls.append(like(model, x) if holds else invalid([f"[{n}, 3]", "exported for"], x))
        assert 0 < sum("expect" in each for each in calls) < len(calls), guard
        code = re.sub(r"\bn\b", "L['x'].size()[0]", guard)
        file = rewrite(group, f"guard_{number}", source, program(guards_code=[code]))
        group.model(f"guard_{number}", file, calls)


def make(group):
    make_all(group, globals())
