"""Calling exported programs: structured values, dynamic sizes, constants and guards."""

import collections
import math

import torch
from casekit import call, like
from exportkit import Point, Record, check, invalid, make_all, mistyped, module
from torch import randn
from torch.export import Dim


def case_nested_inputs(group):
    def forward(self, batch, pair, nothing, empty):
        total = batch["a"] + batch["more"][0] * batch["more"][1][7] - pair[0] / pair[1]
        return {"z": total, "a": [total.sum(), (total * 2, None)], 3: {}, "😀\0": ()}

    def inputs(n):
        return {"a": randn(n), "more": [randn(n), {7: randn(n)}]}, (randn(n), randn(n)), None, []

    model = module(forward)
    batch, pair, *rest = inputs(3)
    refused = [
        invalid(["'batch'", "['a']", "['a', 'more']"], {"a": randn(3)}, pair, *rest),
        invalid(["'batch'", "'b'"], {**batch, "b": None}, pair, *rest),
        invalid(["'pair'", "length 1, expected 2"], batch, pair[:1], *rest),
        mistyped(["'batch'", "list", "dict"], [randn(3)], pair, *rest),
        mistyped(["'nothing'", "tensor", "None"], batch, pair, randn(3), []),
        invalid(
            ["batch['more'][1][7]", "[4]", "batch['a']"],
            {"a": randn(3), "more": [randn(3), {7: randn(4)}]},
            pair,
            *rest,
        ),
        like(model, dict(reversed(batch.items())), list(pair), None, ()),
    ]
    check(group, "nested_inputs", model, inputs(3), inputs(5), first=refused)


def case_keywords(group):
    model = module(lambda self, x, *, scale, shift: x * scale - shift)
    x, scale, shift = randn(3), randn(3), randn(3)
    file = group.export("keywords", model, x, kwargs={"shift": shift, "scale": scale})
    calls = [
        like(model, x, scale=scale, shift=shift),
        like(model, shift=shift, x=x, scale=scale),
        call(x * scale - shift, x, shift, scale=scale),
        invalid(["'shift' and 'scale' by name", "(x, shift, scale)"], x, scale, shift),
        invalid(["missing", "'scale'"], x, shift=shift),
        invalid(["'x'", "by position and by name"], x, x=x, shift=shift, scale=scale),
        invalid(["unknown", "'offset'", "(x, shift, scale)"], x, shift, scale=scale, offset=x),
    ]
    group.model("keywords", file, calls)

    # No swap of these could pass the checks, so they may come by position.
    scale = randn(2, 1)
    file = group.export("unlike_keywords", model, kwargs={"x": x, "shift": shift, "scale": scale})
    calls = [call(x * scale - shift, x, shift, scale), invalid(["'shift'"], x, scale, shift)]
    group.model("unlike_keywords", file, calls)


def case_no_inputs(group):
    check(group, "no_inputs", module(lambda self: self.table * 2, table=randn(3)), ())


def case_named_fields(group):
    def forward(self, point, record):
        return Record(point.x + record.scores, record.labels + 1), Point(point.y, point.x - point.y)

    model = module(forward)
    point, record = Point(randn(2), randn(2)), Record(randn(2), torch.arange(2))
    expected = model(point, record)
    fields = {"extra": None, "labels": record.labels, "scores": record.scores}
    others = [
        call(expected, tuple(point), fields),
        call(expected, {"y": point.y, "x": point.x}, [record.scores, record.labels]),
        mistyped(["'point.y'", "int64"], Point(point.x, record.labels), record),
        invalid(["'record'", "'extra'"], point, {**fields, "extra": point.x}),
    ]
    check(group, "named_fields", model, (point, record), first=others, dynamic_shapes=None)


def case_return_types(group):
    # Earlier versions cannot save these.
    if torch.__version__ >= "2.15":
        model = module(lambda self, x: (x.topk(2), x.max(1), x.aminmax()))
        check(group, "return_types", model, randn(3, 4), randn(5, 6))


def case_other_containers(group):
    def forward(self, x):
        return collections.OrderedDict(b=x + 1, a=collections.defaultdict(list, c=x - 1))

    check(group, "other_containers", module(forward), randn(2))


def case_scalar_outputs(group):
    def forward(self, x):
        n = x.shape[0]
        return x, x, n * 2, n / 4, x.sum().item(), 7, 2.5, -math.inf, True, "text", None

    check(group, "scalar_outputs", module(forward), torch.arange(3), torch.arange(6))


def case_dtypes(group):
    def forward(self, x, flags, half):
        wide = torch.complex(x, -x)
        return x.bfloat16(), half * 2, ~flags, wide.conj(), x.double(), x.to(torch.float8_e4m3fn)

    inputs = [(randn(n), randn(n) > 0, randn(n).half()) for n in (3, 6)]
    check(group, "dtypes", module(forward), *inputs)


def case_lists_for_tensors(group):
    model = module(lambda self, x, ids, scale: x[ids] * scale)
    x, ids, scale = torch.tensor([1.5, 2]), torch.tensor([1, 0, 1]), torch.tensor(3.0)
    others = [
        call(model(x, ids, scale), [1.5, 2], (1, 0, 1), 3),
        invalid(["'x'", "[3]", "[2]"], [1, 2, 3], ids, scale),
        invalid(["'ids'", "0.5"], x, [0.5, 0, 0], scale),
        mistyped(["'scale'", "None"], x, ids, None),
    ]
    check(group, "lists_for_tensors", model, (x, ids, scale), first=others)


def case_constant_inputs(group):
    def forward(self, count, x, factor, flag, mode, missing):
        return x.repeat(count) * factor if flag and mode == "é" else x

    x = randn(2)
    refused = [
        invalid(["'count'", "is 4, expected 3"], 4, x, 2.0, True, "é", math.nan),
        invalid(["'factor'", "2.5"], 3, x, 2.5, True, "é", math.nan),
        invalid(["'flag'", "False"], 3, x, 2.0, False, "é", math.nan),
        invalid(["'mode'", "'e'"], 3, x, 2.0, True, "e", math.nan),
        invalid(["'missing'", "nan"], 3, x, 2.0, True, "é", 1.0),
        mistyped(["'count'", "float", "int"], 3.0, x, 2.0, True, "é", math.nan),
    ]
    inputs = [(3, x, factor, True, "é", math.nan) for factor in (2.0, 2)]
    check(group, "constant_inputs", module(forward), *inputs, first=refused)


def case_int_inputs(group):
    def forward(self, x, count):
        return x.repeat(count) + count if count % 2 == 1 else x

    refused = [invalid(["'count' is 4", "% 2"], randn(2), 4), mistyped(["'count'"], randn(2), "3")]
    check(group, "int_inputs", module(forward), (randn(2), 3), (randn(4), 5), first=refused)


def case_ranges(group):
    sizes = [{0: Dim("rows", min=3, max=9), 1: Dim.AUTO}]
    refused = [
        invalid(["[2, 4]", "batch at least 3"], randn(2, 4)),
        invalid(["[10, 4]", "batch at most 9"], randn(10, 4)),
    ]
    inputs = randn(4, 5), randn(3, 1), randn(9, 0)
    model = module(lambda self, x: x.cumsum(0))
    check(group, "ranges", model, *inputs, first=refused, dynamic_shapes=sizes)


def case_derived_sizes(group):
    n = Dim("n", min=1, max=20)
    sizes = [{0: 2 * n + 1}, {0: n}, {0: 3 * n - 3}]
    model = module(lambda self, a, b, c: (a[1::2] + b, c * 2))
    refused = [
        invalid(["'a'", "[2*batch + 1]", "a whole number"], randn(8), randn(4), randn(9)),
        invalid(["'b'", "[batch] with batch = 4 as in 'a'"], randn(9), randn(3), randn(9)),
        invalid(["'c'", "[3*batch - 3]"], randn(9), randn(4), randn(10)),
        invalid(["'a'", "at most 20"], randn(43), randn(21), randn(60)),
    ]
    inputs = [(randn(2 * k + 1), randn(k), randn(3 * k - 3)) for k in (4, 7, 20)]
    check(group, "derived_sizes", model, *inputs, first=refused, dynamic_shapes=sizes)


def case_guards(group):
    def divisible(self, x):
        return x.view(-1, 4).sum(1)

    refused = [invalid(["'x' has shape [10]", "x.size()[0] % 4"], randn(10))]
    for name, strict in [("guard_divisible", False), ("guard_strict", True)]:
        check(group, name, module(divisible), randn(8), randn(20), first=refused, strict=strict)

    def joined(self, a, b, both):
        return torch.cat([a, b]) + both

    refused = [invalid(["'both'", "[6]"], randn(2), randn(3), randn(6))]
    inputs = [(randn(m), randn(n), randn(m + n)) for m, n in [(2, 3), (6, 4)]]
    check(group, "guard_sum", module(joined), *inputs, first=refused)

    def rounded(self, x):
        rows, columns = x.shape
        small = math.ceil(rows / 3) + torch.sym_max(rows, columns) ** 2 < 70
        return x + 1 if small and math.floor(columns * 0.5) != 3 else x

    refused = [invalid(["[9, 2]"], randn(9, 2)), invalid(["[2, 7]"], randn(2, 7))]
    check(group, "guard_rounded", module(rounded), randn(4, 5), randn(8, 3), first=refused)


def check_guard_paths(group, name, forward, paths, arguments):
    """The tensor at each of `paths` must have an even length. `arguments` puts them in a call."""
    model = module(forward)
    examples = [randn(4 + 2 * i) for i in range(len(paths))]
    sizes = torch.export.ShapesCollection()
    for tensor in examples:
        sizes[tensor] = {0: Dim.DYNAMIC}
    args, kwargs = arguments(*(randn(12) for _ in paths))
    calls = [like(model, *args, **kwargs)]
    for path in paths:
        args, kwargs = arguments(*(randn(7 if each == path else 6) for each in paths))
        calls.append(invalid([f"'{path}' has shape [7]"], *args, **kwargs))
    args, kwargs = arguments(*examples)
    for title, strict in [(name, False), (f"{name}_strict", True)]:
        settings = {"kwargs": kwargs, "dynamic_shapes": sizes, "strict": strict}
        group.model(title, group.export(title, model, *args, **settings), calls)


def case_guard_paths(group):
    def nested(self, batch, point, last):
        return [x.view(-1, 2) for x in (batch["k"][1], point.y, last)]

    check_guard_paths(
        group,
        "guard_paths",
        nested,
        ["batch['k'][1]", "point.y", "last"],
        lambda a, b, c: (({"k": [randn(1), a]}, Point(randn(1), b)), {"last": c}),
    )

    def starred(self, first, *rest, **named):
        return [x.view(-1, 2) for x in (rest[1], named["last"])]

    # Earlier versions cannot give such arguments dynamic sizes in this way.
    if torch.__version__ >= "2.15":
        check_guard_paths(
            group,
            "guard_starred",
            starred,
            ["rest_1", "last"],
            lambda a, b: ((randn(1), randn(1), a), {"last": b}),
        )


def case_layouts(group):
    def last(*shape):
        return randn(shape).contiguous(memory_format=torch.channels_last)

    # This view exists only in the example's layout, so other inputs must be put in it.
    model = module(lambda self, x: x.permute(0, 2, 3, 1).view(x.shape[0], -1))
    x = randn(3, 3, 4, 5)
    others = [call(x.permute(0, 2, 3, 1).flatten(1), x)]
    check(group, "channels_last", model, last(2, 3, 4, 5), last(4, 3, 4, 5), first=others)

    model = module(lambda self, x: x.reshape(-1) * 2)
    wide = randn(8, 12)
    file = group.export(
        "sliced_example", model, wide[1:5, :6], dynamic_shapes=[{0: Dim.AUTO, 1: Dim.AUTO}]
    )
    group.model("sliced_example", file, [like(model, randn(3, 5)), like(model, wide[:, ::2])])


def case_input_named_metadata(group):
    model = module(lambda self, metadata: {"metadata": metadata + 1})
    check(group, "input_named_metadata", model, randn(2), randn(3))


def make(group):
    make_all(group, globals())
