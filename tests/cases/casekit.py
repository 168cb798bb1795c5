"""Records cases with PyTorch as the reference. It shares no code with Torchlink."""

import copy
import dataclasses
import struct
import warnings

import torch

SCALAR_TYPES = {
    torch.uint8: 0,
    torch.int8: 1,
    torch.int16: 2,
    torch.int32: 3,
    torch.int64: 4,
    torch.float16: 5,
    torch.float32: 6,
    torch.float64: 7,
    torch.complex64: 9,
    torch.complex128: 10,
    torch.bool: 11,
    torch.bfloat16: 15,
    torch.float8_e5m2: 23,
    torch.float8_e4m3fn: 24,
}

UNDEFINED = object()


@dataclasses.dataclass
class Raises:
    """An expected error: its kind in snake_case, and texts that its first line holds."""

    kind: str
    contains: tuple


def raises(kind, *contains):
    return Raises(kind, contains)


def encode_text(text):
    data = text.encode()
    return struct.pack(">i", len(data)) + data


def encode_tensor(tensor):
    flat = tensor.detach().resolve_conj().resolve_neg().reshape(-1)
    flat = flat.clone(memory_format=torch.contiguous_format)
    word = flat.element_size() // (2 if flat.is_complex() else 1)
    data = flat.view(torch.uint8).reshape(-1, word).flip(1) if flat.numel() else torch.empty(0)
    header = struct.pack(f">BB{tensor.ndim}i", SCALAR_TYPES[flat.dtype], tensor.ndim, *tensor.shape)
    return header + data.numpy().tobytes()


def fields_of(value):
    """Returns the fields of a named tuple, a dataclass or a ModelOutput; None for the rest."""
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {name: item for name, item in fields.items() if item is not None}
    names = getattr(value, "_fields", None) or getattr(value, "__match_args__", None)
    return dict(zip(names, value, strict=True)) if names and isinstance(value, tuple) else None


def encode(value):
    """Returns a value in the byte format."""

    def container(tag, parts):
        return struct.pack(">Bi", tag, len(parts)) + b"".join(parts)

    if value is UNDEFINED:
        return bytes([68])
    if (fields := fields_of(value)) is not None:
        return container(67, [encode_text(name) + encode(item) for name, item in fields.items()])
    match value:
        case None:
            return bytes([0])
        case torch.Tensor():
            return bytes([1]) + encode_tensor(value)
        case str():
            return bytes([2]) + encode_text(value)
        case float():
            return struct.pack(">Bd", 3, value)
        case bool():
            return bytes([5, value])
        case int():
            return struct.pack(">Bq", 4, value)
        case tuple():
            return container(64, [encode(item) for item in value])
        case list():
            return container(65, [encode(item) for item in value])
        case dict():
            return container(66, [encode(key) + encode(item) for key, item in value.items()])
    raise TypeError(f"cannot encode {type(value)}")


def outcome(expect):
    if isinstance(expect, Raises):
        return {"error": expect.kind, "contains": list(expect.contains)}
    return {"expect": expect}


def call(expect, *args, **kwargs):
    """One call of a model, and its result or its Raises."""
    return {"args": list(args), "kwargs": kwargs, **outcome(expect)}


def like(reference, *args, **kwargs):
    """One call of a model, which must give what `reference` gives now, on copies of the inputs."""
    given_args, given_kwargs = copy.deepcopy((args, kwargs))
    with torch.no_grad():
        result = copy.deepcopy(reference(*given_args, **given_kwargs))
    return call(result, *args, **kwargs)


class Group:
    """A folder of cases."""

    def __init__(self, folder):
        self.folder = folder
        self.names = []
        torch.manual_seed(0)
        warnings.simplefilter("ignore")

    def export(self, name, module, *args, decompose=False, extra_files=None, **settings):
        """Saves `module` with torch.export, and returns the file's name."""
        program = torch.export.export(module, args, **settings)
        if decompose:
            program = program.run_decompositions()
        torch.export.save(program, self.folder / f"{name}.pt2", extra_files=extra_files)
        return f"{name}.pt2"

    def script(self, name, scripted, extra_files=None):
        """Saves a traced or scripted module, and returns the file's name."""
        torch.jit.save(scripted, self.folder / f"{name}.pt", _extra_files=extra_files)
        return f"{name}.pt"

    def model(self, name, file, calls, *, method=None, options=None, tolerance=1e-4):
        """Records calls that are made in order on one load of `file`."""
        case = {"file": file, "method": method, "options": options or {}, "calls": calls}
        self.write(name, "model", {**case, "tolerance": tolerance})

    def refusal(self, name, file, error, *, options=None):
        """Records a file that must not load."""
        self.write(name, "refusal", {"file": file, "options": options or {}, **outcome(error)})

    def operation(self, name, op, args, expect, *, tolerance=1e-6):
        """Records a method of Tensor. Unless it is static, the first argument is the tensor."""
        case = {"op": op, "args": list(args), "tolerance": tolerance}
        self.write(name, "operation", {**case, **outcome(expect)})

    def write(self, name, kind, case):
        assert name not in self.names, name
        self.names.append(name)
        (self.folder / f"{name}.{kind}").write_bytes(encode(case))

    def finish(self):
        assert any(self.folder.iterdir()), f"{self.folder} is empty"
