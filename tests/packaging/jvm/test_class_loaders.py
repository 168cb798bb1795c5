"""Class loaders share one libtorch and one facade, and each has a JNI library of its own."""

import pytest
from packages import JDK, MODEL, TORCH, path_list, run


@pytest.fixture
def server(programs, warm_cache):
    def serve(java, mode, class_paths, *options):
        options = ["-Xcheck:jni", f"-Dtorchlink.cache={warm_cache}", *options]
        return run(java, *options, "-cp", programs, "Server", mode, MODEL, *class_paths)

    return serve


def check_sharing(output, expected, count):
    assert output.results == [expected] * count, output.failures
    assert len(output.mapped("libtorch_cpu.so")) == 1
    assert len(output.mapped("libtorchlink.so")) == 1
    assert len(output.mapped("libtorchlink_jni.so")) == count


def test_three_start_at_once(server, each_java, class_paths, expected):
    check_sharing(server(each_java, "together", [class_paths["cpu"]] * 3), expected, 3)


def test_a_redeploy_lets_the_old_one_be_collected(server, each_java, class_paths, expected):
    output = server(each_java, "redeploy", [class_paths["cpu"]] * 4)
    check_sharing(output, expected, 4)
    assert output.text.splitlines().count("collected") == 4


def test_two_on_the_library_path(server, class_paths, own_libraries, expected):
    option = f"-Djava.library.path={path_list(own_libraries, TORCH / 'lib')}"
    output = server(JDK / "bin/java", "together", [class_paths["classes"]] * 2, option)
    check_sharing(output, expected, 2)


def test_another_build_is_refused_and_the_first_goes_on(
    server, class_paths, own_libraries, expected
):
    with (own_libraries / "libtorchlink.so").open("ab") as facade:
        facade.write(b"another build")
    applications = [class_paths[name] for name in ("cpu", "classes", "cpu")]
    output = server(
        JDK / "bin/java", "redeploy", applications, f"-Djava.library.path={own_libraries}"
    )
    check_sharing(output, expected, 2)
    (text,) = output.failures
    assert "already holds another build of Torchlink" in text
    assert "Fix: restart the JVM" in text
