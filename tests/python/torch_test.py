"""Tensors that cross to and from PyTorch, and Python's protocols against PyTorch's."""

import operator

import numpy as np
import pytest
import torch
import torchlink
from hypothesis import given, strategies
from support import CASES, run_child


def same(actual, expected):
    assert isinstance(actual, torchlink.Tensor)
    torch.testing.assert_close(torch.from_dlpack(actual), expected, equal_nan=True)


@pytest.mark.parametrize("dtype", torchlink.DType)
def test_every_dtype_is_shared_both_ways(dtype):
    source = torch.arange(24).reshape(2, 3, 4).to(getattr(torch, dtype)).permute(2, 0, 1)[1:]
    for tensor in torchlink.asarray(source), torchlink.from_dlpack(source):
        assert tensor.dtype is dtype
        assert getattr(torchlink, dtype) is dtype
        assert tensor.tolist() == source.tolist()
        back = torch.from_dlpack(tensor)
        assert (back.dtype, back.stride()) == (source.dtype, source.stride())
        assert back.data_ptr() == source.data_ptr()
    assert torchlink.zeros(1, source.dtype).dtype is dtype


def test_scalars_empty_tensors_and_memory_formats():
    for source in torch.tensor(2.5), torch.empty(0, 3), torch.ones(1).expand(2, 3):
        same(torchlink.asarray(source), source)
    image = torchlink.zeros((1, 2, 3, 4), memory_format=torch.channels_last)
    assert torch.from_dlpack(image).is_contiguous(memory_format=torch.channels_last)
    assert image.contiguous(torch.contiguous_format).memory_format == "contiguous"


def test_a_tensor_that_requires_grad_is_an_input(mlp):
    weights = torch.nn.Parameter(torch.randn(2, 64))
    assert mlp(weights * 1).tolist() == mlp(weights.detach().numpy()).tolist()
    assert torch.from_dlpack(torchlink.asarray(weights)).data_ptr() == weights.data_ptr()


def test_lazy_conjugates_and_negations_are_never_misread():
    numbers = torch.tensor([1 + 2j, 3 - 4j])
    for source in numbers.conj(), numbers.conj().imag:
        assert source.is_conj() or source.is_neg()
        assert torchlink.tensor(source).tolist() == source.tolist()
        with pytest.raises(ValueError, match=r"torchlink\.tensor"):
            torchlink.asarray(source)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: torch.eye(2).to_sparse(), "sparse_coo"),
        (lambda: torch.zeros(2, dtype=torch.uint16), "uint16"),
        (lambda: torch.zeros(2, device="meta"), "meta"),
        (lambda: torch.zeros(2, dtype=torch.float8_e4m3fnuz), "float8_e4m3fnuz"),
    ],
)
def test_other_tensors_are_refused_by_name(make, name, typed):
    for convert in torchlink.asarray, torchlink.tensor, typed:
        with pytest.raises(TypeError) as caught:
            convert(make())
        assert name in str(caught.value).splitlines()[0]


def test_a_structured_result_of_pytorch_is_a_named_tuple():
    top = torchlink.loads(torchlink.dumps(torch.arange(4).topk(1)))
    assert (top.values.tolist(), top["indices"].tolist()) == ([3], [3])


ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]


@pytest.mark.parametrize("apply", ARITHMETIC + COMPARISONS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_operators_with_a_tensor_on_either_side(apply, dtype):
    left = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=dtype)
    row = torch.tensor([2.0, 2.0, 3.0])
    tensor = torchlink.tensor(left)
    operands = [
        (2, 2),
        (1.5, 1.5),
        (np.float32(3), 3.0),
        (np.int64(3), 3),
        (torchlink.tensor(row), row),
        (row.numpy(), row),
        (row.tolist(), row),
    ]
    for other, reference in operands:
        same(apply(tensor, other), apply(left, reference))
        same(apply(other, tensor), apply(reference, left))
    same(apply(tensor, row), apply(left, row))


def test_matrix_products_and_unary_operators():
    left, right = torch.randn(2, 3), torch.randn(3, 2)
    tensor = torchlink.tensor(left)
    same(tensor @ torchlink.tensor(right), left @ right)
    same(tensor @ right.numpy(), left @ right)
    same(right.numpy() @ tensor, right @ left)
    same(-tensor, -left)
    same(+tensor, left)
    same(abs(tensor), abs(left))
    same(tensor * 1j, left * 1j)


bounds = strategies.none() | strategies.integers(-5, 5)
keys = strategies.one_of(
    strategies.integers(-4, 4),
    strategies.builds(slice, bounds, bounds, strategies.sampled_from([None, 1, 2, 3])),
    strategies.sampled_from([None, [0, 2], [-1], [True, False, True], [[0, 1], [2, 0]], True]),
)


@given(strategies.lists(keys, max_size=4), strategies.integers(0, 6))
def test_indexing_and_assignment(items, ellipsis):
    key = (*items[:ellipsis], ..., *items[ellipsis:]) if ellipsis <= len(items) else tuple(items)
    reference = torch.arange(81.0).reshape(3, 3, 3, 3)
    tensor = torchlink.tensor(reference)
    try:
        expected = reference[key]
    except IndexError:
        with pytest.raises(IndexError):
            tensor[key]
        return
    same(tensor[key], expected)
    tensor[key] = reference[key] = -1
    same(tensor, reference)


@pytest.mark.parametrize("first", ["torch", "torchlink"])
def test_either_import_may_come_first_and_pytorch_notices_nothing(first):
    script = f"""
        import {first}, torch, torchlink
        before = torch.get_num_threads()
        model = torchlink.Module.load({str(CASES / "basics/mlp.pt")!r}, threads=1)
        x = torch.randn(300, 64, requires_grad=True)
        expected = torch.jit.load({str(CASES / "basics/mlp.pt")!r})(x)
        result = torch.from_dlpack(model(x))
        torch.testing.assert_close(result, expected.detach())
        result += 1
        expected.sum().backward()
        assert x.grad is not None and torch.get_num_threads() == before
        assert torch.is_grad_enabled() and not torch.is_inference_mode_enabled()
    """
    run_child(script, preamble="")


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_script_that_saves_a_file_while_it_loads_is_refused_first(tmp_path, monkeypatch):
    class Saving(torch.nn.Module):
        @torch.jit.export
        def __getstate__(self) -> tuple[int, bool]:
            return 1, self.training

        @torch.jit.export
        def __setstate__(self, state: tuple[int, bool]) -> None:
            self.training = state[1]
            torch.save(state[0], "written")

        def forward(self, x):
            return x

    monkeypatch.chdir(tmp_path)
    torch.jit.script(Saving()).save("model.pt")
    with pytest.raises(torchlink.Error, match="touches files"):
        torchlink.Module.load("model.pt")
    assert not (tmp_path / "written").exists()
    torchlink.Module.load("model.pt", allow_native_code=True)
    assert (tmp_path / "written").exists()
