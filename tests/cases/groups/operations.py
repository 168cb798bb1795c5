"""Every operation of Tensor, with its errors. An argument that has a default may be left out."""

import collections
import itertools
import math

import torch
from casekit import SCALAR_TYPES, UNDEFINED, raises
from torch.nn import functional

INVALID = "invalid_argument"
TYPE = "wrong_type"
RANGE = "out_of_range"


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def integers(*shape, dtype=torch.int64):
    return torch.randint(1, 9, shape).to(dtype)


def factories(case):
    case("undefined", [], UNDEFINED)
    case("zeros", [[2, 3]], torch.zeros(2, 3))
    case("zeros", [[]], torch.zeros(()))
    case("zeros", [[2, 0, 3], "int32"], torch.zeros(2, 0, 3, dtype=torch.int32))
    case("zeros", [[1, 2, 3, 4], "uint8", "channels_last"], torch.zeros(1, 2, 3, 4).byte())
    case("zeros", [[2, -3]], raises(INVALID, "[2, -3]", "negative"))
    case("zeros", [[2**40, 2**40]], raises(INVALID, "too large"))
    case("zeros", [[2, 3], "float32", "channels_last"], raises(INVALID, "4 dimensions", "[2, 3]"))
    case("zeros", [[2, 3], "float32", "strided"], raises(INVALID, "strided"))
    case("ones", [[3, 700]], torch.ones(3, 700))
    for dtype in SCALAR_TYPES:
        case("ones", [[3], name_of(dtype)], torch.ones(3).to(dtype))
    case("full", [[2, 2], 1.5], torch.full((2, 2), 1.5))
    case("full", [[2], 2**62 + 1, "int64"], torch.full((2,), 2**62 + 1))
    case("full", [[2], -math.inf, "float16"], torch.full((2,), -math.inf).half())
    case("full", [[2], 300, "uint8"], raises(INVALID, "uint8", "300"))
    case("full", [[2], 1e6, "float16"], raises(INVALID, "float16", "1000000.0"))
    case("arange", [0, 5], torch.arange(5))
    case("arange", [3, 3], torch.arange(0))
    case("arange", [7, -4, -3], torch.arange(7, -4, -3))
    case("arange", [1, 10, 4, "float32"], torch.arange(1.0, 10, 4))
    case("arange", [0, 256, 1, "uint8"], torch.arange(256).byte())
    case("arange", [0, 257, 1, "uint8"], raises(INVALID, "uint8", "256"))
    case("arange", [0, 5, 0], raises(INVALID, "step"))
    case("arange", [5, 0], raises(INVALID, "step"))
    for shape in [3], [4, 25]:
        case("randn", [shape, 7], torch.randn(shape, generator=torch.Generator().manual_seed(7)))


def conversions(case):
    x = torch.tensor([[0.0, 1.0, 2.75], [100.5, 0.001, 7.0]])
    for dtype in SCALAR_TYPES:
        case("to", [x, name_of(dtype)], x.to(dtype))
        case("to", [x.to(dtype), "float64"], x.to(dtype).double())
    image = torch.randn(2, 3, 4, 5)
    case("toDevice", [x, "cpu"], x)
    case("contiguous", [x], x)
    case("contiguous", [image, "channels_last"], image)
    case("contiguous", [image[None], "channels_last_3d"], image[None])
    case("contiguous", [image, "channels_last_3d"], raises(INVALID, "5 dimensions", "[2, 3, 4, 5]"))
    case("copy", [x], x)


def rearranging(case):
    x = torch.randn(2, 3, 4)
    column = torch.randn(1, 3, 1)
    for op, tensor, args in [
        ("reshape", x, [[4, 6]]),
        ("reshape", x, [[-1, 2]]),
        ("reshape", torch.ones(1), [[]]),
        ("flatten", x, []),
        ("flatten", x, [1]),
        ("flatten", x, [0, -2]),
        ("permute", x, [[2, 0, -2]]),
        ("transpose", x, [0, -1]),
        ("squeeze", column, []),
        ("squeeze", column, [-1]),
        ("squeeze", column, [1]),
        ("unsqueeze", x, [0]),
        ("unsqueeze", x, [-1]),
        ("expand", column, [[2, 2, -1, 4]]),
        ("select", x, [1, 2]),
        ("select", x, [-1, -4]),
        ("flip", x, [[0, -1]]),
    ]:
        case(op, [tensor, *args], getattr(tensor, op)(*args))
    case("reshape", [x, [5, 5]], raises(INVALID, "reshape", "[5, 5]", "24"))
    case("reshape", [x, [2**62, 4, 6]], raises(INVALID, "too large"))
    case("flatten", [x, 3], raises(RANGE, "flatten", "3"))
    case("permute", [x, [0, 1]], raises(INVALID, "3 dimensions", "[0, 1]"))
    case("permute", [x, [0, 1, 1]], raises(INVALID, "duplicate"))
    case("transpose", [x, 0, 3], raises(RANGE, "transpose", "3"))
    case("squeeze", [x, 7], raises(RANGE, "squeeze", "7"))
    case("unsqueeze", [x, 4], raises(RANGE, "unsqueeze", "4"))
    case("expand", [x, [2, 5, 4]], raises(INVALID, "expand", "5", "3"))
    case("select", [x, 0, 2], raises(RANGE, "select", "index 2"))
    case("flip", [x, [3]], raises(RANGE, "flip", "3"))

    case("slice", [x, 2, 1, 3], x[:, :, 1:3])
    case("slice", [x, -1, -3, 2**63 - 1, 2], x[..., -3::2])
    case("slice", [x, 0, -(2**63), 9, 2**63 - 1], x[:1])
    case("slice", [x, 1, 2, 1], x[:, 2:1])
    case("slice", [x, 0, 0, 2, 0], raises(INVALID, "step"))
    case("slice", [x, 3, 0, 1], raises(RANGE, "slice", "3"))
    case("indexSelect", [x, 2, torch.tensor([3, 0, 3])], x[:, :, [3, 0, 3]])
    case("indexSelect", [x, -2, torch.tensor([-1, 0]).int()], x[:, [-1, 0]])
    case("indexSelect", [x, 0, torch.arange(0)], x[:0])
    case("indexSelect", [x, 0, torch.tensor([0, 2])], raises(RANGE, "index 2", "size 2"))
    case("indexSelect", [x, 0, torch.zeros(1)], raises(TYPE, "int64", "float32"))

    case("cat", [[x, x[:1]]], torch.cat([x, x[:1]]))
    case("cat", [[x, integers(2, 3, 1) * 0], -1], torch.cat([x, torch.zeros(2, 3, 1)], -1))
    case("cat", [[x, column]], raises(INVALID, "cat", "4", "1"))
    case("cat", [[]], raises(INVALID, "at least one"))
    case("cat", [[x, UNDEFINED]], raises("invalid_state", "undefined"))
    case("stack", [[x, -x]], torch.stack([x, -x]))
    case("stack", [[x, -x], -1], torch.stack([x, -x], -1))
    case("stack", [[x, column]], raises(INVALID, "[2, 3, 4]", "[1, 3, 1]"))

    ids = integers(2, 3)
    case("pad", [ids, [0, 2]], functional.pad(ids, (0, 2)))
    case("pad", [x, [1, -1, 2, 0], 0.5], functional.pad(x, (1, -1, 2, 0), value=0.5))
    case("pad", [x, [1, 1, 1]], raises(INVALID, "pad", "even"))
    case("pad", [ids, [1, 1], 0.5], raises(INVALID, "int64", "0.5"))
    case("pad", [x, [2**63 - 1, 2**63 - 1]], raises(INVALID, "too large"))


def resizing(case):
    def resized(images, size, mode):
        batch = images.reshape(1, -1, *images.shape[-2:])
        result = functional.interpolate(batch, size, mode=mode, antialias=mode != "nearest")
        return result.reshape(*images.shape[:-2], *size)

    image = torch.rand(3, 9, 14)
    pixels = (image * 255).byte()
    for mode, size in itertools.product(["nearest", "bilinear", "bicubic"], [(4, 5), (13, 20)]):
        for x in image, pixels[None]:
            case("resize", [x, *size, mode], resized(x, size, mode), tolerance=1e-5)
    for x in image[0], torch.rand(2, 1, 2, 5, 5).double():
        case("resize", [x, 6, 3], resized(x, (6, 3), "bilinear"), tolerance=1e-5)
    half = image.half()
    case("resize", [half, 4, 5], resized(half.float(), (4, 5), "bilinear").half(), tolerance=1e-3)
    for size in (4, 5), (18, 23):
        labels = resized(pixels, size, "nearest").long() + 2**60
        case("resize", [pixels.long() + 2**60, *size, "nearest"], labels)
    case("resize", [torch.zeros(0, 3, 3), 2, 2], torch.zeros(0, 2, 2))
    case("resize", [image, 4, 5, "lanczos"], raises(INVALID, "'lanczos'", "'bicubic'"))
    case("resize", [image, 0, 5], raises(INVALID, "[0, 5]"))
    case("resize", [torch.ones(3), 2, 2], raises(INVALID, "[3]"))
    case("resize", [pixels.long(), 2, 2], raises(TYPE, "int64", "to(float32)"))


def arithmetic(case):
    x = torch.rand(2, 3) + 0.5
    ints = integers(2, 3, dtype=torch.int32)
    pairs = [
        (x, torch.rand(3) + 0.5),
        (x, 2),
        (ints, 3),
        (ints, 0.5),
        (ints, integers(2, 1)),
        (x.half(), 1.5),
        (torch.tensor(2.0), 2.5),
    ]
    for op, reference in {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "rsub": lambda a, b: b - a,
        "mul": lambda a, b: a * b,
        "div": lambda a, b: a / b,
        "rdiv": lambda a, b: b / a,
        "pow": lambda a, b: a**b,
        "rpow": lambda a, b: b**a,
        **{name: getattr(torch, name) for name in ["eq", "ne", "lt", "le", "gt", "ge"]},
    }.items():
        for a, b in [*pairs, (ints, int(ints[0, 0]))]:
            case(op, [a, b], reference(a, b), tolerance=2e-3 if a.dtype == torch.half else 1e-6)
        case(op, [x, torch.ones(4)], raises(INVALID, op, "3", "4"))
        case(op, [x, UNDEFINED], raises("invalid_state", op, "undefined"))
    case("add", [ints.byte(), 250], ints.byte() + 250)
    case("add", [ints.long(), 2**62], ints.long() + 2**62)
    case("mul", [x > 1, True], (x > 1) * True)
    case("mul", [x * 1j, x * 1j], (x * 1j) ** 2)
    case("div", [torch.tensor([1, 0, -1]), 0], torch.tensor([math.inf, math.nan, -math.inf]))
    case("pow", [ints, -1], raises(INVALID, "negative"))

    signed = torch.tensor([-2.5, -0.5, 0.0, 0.5, 1.5, 30.0, math.inf, math.nan])
    for op in ["neg", "abs", "sqrt", "exp", "log", "sigmoid", "round"]:
        for tensor in signed, x.double(), ints:
            case(op, [tensor], getattr(tensor, op)())
        case(op, [UNDEFINED], raises("invalid_state", op, "undefined"))
    case("abs", [x * (3 + 4j)], x * 5)
    case("exp", [x.to(torch.float8_e5m2)], raises(TYPE, "exp", "e5m2"))

    bound = torch.tensor([0.6, 0.9, 1.2])
    for tensor, low, high in [
        (signed, -1, 1.25),
        (signed, 0, None),
        (ints, None, 4),
        (ints, 2.5, 6),
        (x, bound, bound + 0.1),
        (x, None, bound),
    ]:
        case("clamp", [tensor, low, high], tensor.clamp(low, high))
    case("clamp", [x, bound, 1.3], x.clamp(min=bound).clamp(max=1.3))
    case("clamp", [x, None, None], raises(INVALID, "min", "max"))

    for a, b in [(x, -x), (x, 0), (1, 0), (1.5, ints), (ints, 7), (0.5, 2), (x.half(), -math.inf)]:
        case("where", [x > 1, a, b], torch.where(x > 1, a, b))
    case("where", [x, 1, 0], raises(TYPE, "bool", "float32"))


def products(case):
    for left, right in [((3,), (3,)), ((2, 3), (3,)), ((2, 3), (3, 4)), ((5, 1, 2, 3), (4, 3, 2))]:
        a, b = torch.rand(left), torch.rand(right)
        case("matmul", [a, b], a @ b)
    a, b = torch.randn(90, 200), torch.randn(200, 70)
    case("matmul", [a, b], a @ b, tolerance=1e-5)
    ints = integers(2, 2)
    case("matmul", [ints, ints], ints @ ints)
    case("matmul", [a, a], raises(INVALID, "matmul", "90x200"))
    case("matmul", [torch.ones(2, 2), ints], raises(TYPE, "float32", "int64"))


def reductions(case):
    x = torch.rand(2, 3, 4)
    ints = integers(3, 4, dtype=torch.uint8)
    names = {"sum": "sum", "mean": "mean", "max": "amax", "min": "amin", "argmax": "argmax"}
    for op, reference in names.items():
        for args in [], [1], [-1, True], [0, False]:
            case(op, [x, *args], getattr(x, reference)(*args))
        case(op, [torch.tensor(2.0)], getattr(torch.tensor(2.0), reference)())
        case(op, [x, 3], raises(RANGE, op, "3"))
    case("sum", [ints * 30], (ints * 30).sum())
    case("sum", [x > 0.5, 0], (x > 0.5).sum(0))
    case("sum", [torch.zeros(0)], torch.tensor(0.0))
    case("mean", [ints], raises(TYPE, "uint8", "to(float32)"))
    case("max", [torch.tensor([1.0, math.nan])], torch.tensor(math.nan))
    case("max", [torch.zeros(0)], raises(INVALID, "max"))
    case("argmax", [torch.tensor([1, 5, 5])], torch.tensor(1))

    case("topk", [x, 2], x.topk(2))
    case("topk", [x, 3, 1], x.topk(3, 1))
    case("topk", [x, 0], x.topk(0))
    case("topk", [x, 5], raises(INVALID, "k is 5", "0 to 4"))
    case("softmax", [x * 200], (x * 200).softmax(-1))
    case("softmax", [x, 0], x.softmax(0))
    case("softmax", [ints], raises(TYPE, "uint8", "to(float32)"))
    case("normalize", [x], functional.normalize(x, dim=-1))
    case("normalize", [x, 1], functional.normalize(x, dim=1))
    extremes = torch.tensor([[0.0, 0.0], [6e4, 6e4]])
    case("normalize", [extremes.half()], functional.normalize(extremes).half(), tolerance=1e-3)
    case("normalize", [ints], raises(TYPE, "uint8"))

    for other, limits in [(x + 1e-9, []), (x + 1e-3, []), (x * 1.01, [0.02]), (x + 1, [0.0, 1.5])]:
        case("allclose", [x, other, *limits], torch.allclose(x, other, *limits))
    case("allclose", [x * math.nan, x * math.nan], False)
    case("allclose", [x, x.double()], raises(TYPE, "float32", "float64"))


def make(group):
    counts = collections.Counter()

    def case(op, args, expect, **settings):
        counts[op] += 1
        group.operation(f"{op}_{counts[op]}", op, args, expect, **settings)

    for part in factories, conversions, rearranging, resizing, arithmetic, products, reductions:
        part(case)
