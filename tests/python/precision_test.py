"""int8 and bfloat16 on the pretrained MiniLM and real sentences, and comparing two models."""

import math

import numpy as np
import pytest
import torchlink
from support import CASES, run_child

MINILM = CASES / "minilm/minilm.pt2"
CALLS = torchlink.loads((CASES / "minilm/minilm_exported.model").read_bytes())["calls"]
SENTENCES = [call for call in CALLS if "expect" in call and call["args"]]


def has(precision):
    return precision in torchlink.environment()["cpu precisions"]


def least_cosine(model):
    """Of the mean of each sentence's states, to PyTorch's."""
    cosines = []
    for call in SENTENCES:
        mask = np.asarray(call["args"][1])[..., None]
        states = model(*call["args"])[0]
        assert states.dtype == "float32"
        ours, theirs = ((np.asarray(each) * mask).sum(1) for each in (states, call["expect"][0]))
        lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
        cosines += ((ours * theirs).sum(1) / lengths).tolist()
    return min(cosines)


def cosine_in_child(precision, **env):
    script = f"""
        sys.path.insert(0, {str(__file__.rpartition("precision_test")[0])!r})
        from precision_test import MINILM, least_cosine
        model = torchlink.Module.load(MINILM, precision={precision!r})
        print(model.precision(), least_cosine(model))
    """
    used, cosine = run_child(script, env=env).split()
    return used, float(cosine)


int8 = pytest.mark.skipif(not has("int8"), reason="no int8 on this processor")


@int8
@pytest.mark.parametrize("file", [MINILM, MINILM.with_suffix(".pt")])
def test_int8_is_near_float32_but_not_equal(file):
    model = torchlink.Module.load(file, precision=torchlink.int8)
    assert model.precision() == "int8"
    assert "in int8\n" in repr(model)
    assert 0.99 < least_cosine(model) < 0.99999


@int8
def test_int8_holds_on_plain_avx2():
    used, cosine = cosine_in_child("int8", ATEN_CPU_CAPABILITY="avx2")
    assert used == "int8"
    assert cosine > 0.99


@pytest.mark.parametrize("emulate", ["0", "1"])
def test_bfloat16_is_near_float32_but_not_equal(emulate):
    if not (has("bfloat16") if emulate == "0" else "avx512" in torchlink.environment()["kernels"]):
        pytest.skip("not on this processor")
    used, cosine = cosine_in_child("bfloat16", TORCHLINK_EMULATE_AMX=emulate)
    assert used == "bfloat16"
    assert 0.999 < cosine < 0.9999999


@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
def test_a_result_does_not_depend_on_the_batch(precision):
    if not has("int8") or (
        precision == "bfloat16" and "bf16" not in torchlink.environment()["kernels"]
    ):
        pytest.skip("not in this processor's kernels")
    model = torchlink.Module.load(
        MINILM, precision=precision, max_batch=8, padding={"input_ids": 0, "attention_mask": 0}
    )
    ids, mask = SENTENCES[2]["args"]
    together = model(ids, mask)
    for row, length in enumerate(mask.sum(1).tolist()):
        alone = model(ids[row : row + 1, :length], mask[row : row + 1, :length])
        assert alone[0][0].tolist() == together[0][row, :length].tolist()


@int8
def test_int8_weights_take_a_quarter_of_the_memory():
    script = """
        def resident():
            return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) * 1024
        torchlink.Module.load(CASES / "basics/mlp.pt2")
        before = resident()
        model = torchlink.Module.load(CASES / "minilm/minilm.pt2", precision=%r)
        print(resident() - before)
    """
    linear_bytes = 4 * 6 * 12 * 384 * 384
    saved = int(run_child(script % "float32")) - int(run_child(script % "int8"))
    assert saved > 0.65 * linear_bytes


def test_a_precision_that_would_not_gain_is_reported():
    small = torchlink.Module.load(CASES / "basics/mlp.pt2", precision="int8")
    assert small.precision() == "float32"
    reason = "no layer suits int8" if has("int8") else "this device is no faster in int8"
    assert f"in float32 ({reason})" in repr(small)
    if not has("bfloat16"):
        model = torchlink.Module.load(MINILM, precision="bfloat16")
        assert "in float32 (this device is no faster in bfloat16)" in repr(model)


def test_a_wrong_precision_is_refused():
    with pytest.raises(ValueError, match="'int4', expected float32, bfloat16 or int8"):
        torchlink.Module.load(MINILM, precision="int4")
    with pytest.raises(ValueError, match="'optimize' is false"):
        torchlink.Module.load(MINILM, precision="int8", optimize=False)


def test_compare_gives_each_outputs_error_and_cosine():
    model = torchlink.Module.load(MINILM, precision="int8")
    traced = torchlink.Module.load(MINILM.with_suffix(".pt"), optimize=False)
    ids, mask = SENTENCES[0]["args"]
    comparison = model.compare(traced, ids, attention_mask=mask)
    assert comparison.outputs == ["output.last_hidden_state", "output.pooler_output"]
    for name, *pair in zip(comparison.outputs, model(ids, mask), traced(ids, mask), strict=True):
        a, b = (np.asarray(each, np.float64).ravel() for each in pair)
        assert comparison.largest_error(name) == abs(a - b).max()
        assert comparison.relative_error(name) == pytest.approx(abs(a - b).max() / abs(b).max())
        assert comparison.cosine(name) == pytest.approx(a @ b / math.sqrt((a @ a) * (b @ b)))
        assert name in repr(comparison)
    ids, mask = SENTENCES[2]["args"]
    cosines = [
        model.compare(traced, ids[i : i + 1], mask[i : i + 1]).cosine(name) for i in range(3)
    ]
    assert model.compare(traced, ids, mask).cosine(name) == pytest.approx(min(cosines), abs=1e-6)
    with pytest.raises(KeyError, match="'logits'"):
        comparison.cosine("logits")
    with pytest.raises(TypeError, match="expected a Module"):
        model.compare(None, ids, mask)


def test_compare_copies_the_inputs_and_minds_nan_shapes_and_structure(masked):
    def load(name):
        return torchlink.Module.load(CASES / f"serving/{name}.pt2")

    x = np.array([[-1, 2, np.nan, np.inf]] * 3, np.float32)
    same = load("in_place").compare(load("in_place"), x)
    assert (x[0, 0], same.largest_error("output"), same.cosine("output")) == (-1, 0, 1)
    for other in "centered", "total":  # NaN for infinity; another shape.
        unlike = load("in_place").compare(load(other), x)
        assert (unlike.largest_error("output"), unlike.cosine("output")) == (math.inf, 0)
    with pytest.raises(
        ValueError, match="output is a dict of 2, but the reference's is a dict of 3"
    ):
        masked.compare(load("tokens"), [[1]], [[1]])
