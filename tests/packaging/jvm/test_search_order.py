"""The loader takes libtorch from the first place that offers one."""

import pytest
from packages import TORCH, path_list, run

OWN_LIBTORCH = TORCH.resolve() / "lib" / "libtorch_cpu.so"


def check(output, expected, libtorch=OWN_LIBTORCH):
    assert output.results == [expected] * 2, output.failures
    assert output.mapped("libtorch_cpu.so") == {libtorch}


def test_a_loaded_libtorch_comes_first(launcher, folder, expected):
    command = launcher("cpu", f"-Dpreload={OWN_LIBTORCH}", cache=folder, libtorch="missing")
    check(run(*command), expected)


@pytest.mark.parametrize("place", [TORCH, TORCH / "lib"], ids=["package", "lib"])
def test_the_property_comes_before_the_variable(launcher, folder, expected, place):
    command = launcher("own", cache=folder, libtorch=place)
    check(run(*command, env={"TORCHLINK_LIBTORCH": "missing"}), expected)


def test_the_variable_comes_before_the_jars(launcher, folder, expected):
    check(run(*launcher("cpu", cache=folder), env={"TORCHLINK_LIBTORCH": str(TORCH)}), expected)
    assert not list(folder.rglob("libtorch_cpu.so"))


def test_the_jars_come_before_the_library_path(launcher, warm_cache, expected):
    output = run(*launcher("cpu", f"-Djava.library.path={TORCH / 'lib'}", cache=warm_cache))
    check(output, expected, *warm_cache.rglob("libtorch_cpu.so"))
    assert output.mapped("libc10.so") == set(warm_cache.rglob("libc10.so"))
    assert output.mapped("libgomp.so.1") == set(warm_cache.rglob("libgomp.so.1"))


def test_the_library_path_alone_needs_no_cache(launcher, folder, own_libraries, expected):
    path = path_list(folder / "missing", own_libraries, TORCH / "lib")
    check(run(*launcher("classes", f"-Djava.library.path={path}", cache=folder / "c")), expected)
    assert not (folder / "c").exists()
