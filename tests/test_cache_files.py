"""The cache's files: races, damage, folders that cannot be written, and `s2sad cache`."""

import json
import os
import shutil
import stat
import subprocess
import sys
import time

import pytest
from projects import Project

MODEL = "def g(x):\n    return x**3\ndef f(x):\n    return np.sum(g(x))\ndef other(x):\n    return 5 * x"
GRADIENT = "import model; print(s2sad.grad(model.f)(np.array([1.0, 2.0])).tolist())"
TWO = "import model; print([float(s2sad.grad(f)(2.0)) for f in (model.f, model.other)])"
RIGHT = [3, 12]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and permissions")


@pytest.fixture
def project(project):
    project.write("model.py", MODEL)
    return project


def test_a_hit_imports_no_compiler(project):
    assert project.result(GRADIENT) == RIGHT
    script = f"{GRADIENT.replace('print', '')}; print(json.dumps([*sys.modules]))"
    stages = (
        "gast",
        "astor",
        "s2sad.frontend",
        "s2sad.modes",
        "s2sad.general",
        "s2sad.printer",
        "s2sad.native",
        "rich",
    )
    assert [name for name in project.result(script) if name.startswith(stages)] == []


@pytest.mark.exhaustive
def test_sixteen_processes_race_on_an_empty_cache(project):
    script = f"import numpy as np, s2sad, s2sad.dispatch.compilation; print(flush=True); input(); {GRADIENT}"
    options = {"cwd": project.folder, "env": project.environment(), "text": True}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    racers = [subprocess.Popen([sys.executable, "-c", script], **options, **pipes) for _ in range(16)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert [json.loads(racer.communicate()[0]) for racer in racers] == [RIGHT] * 16
    assert sorted(path.suffix for path in project.cached()) == [".json", ".py"]
    assert project.result(GRADIENT, S2SAD_CACHE="frozen") == RIGHT


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("py", lambda content: content.replace(b"3 *", b"4 *") + b"open('ran', 'w')\n"),
        ("py", lambda content: content[:100]),
        ("json", lambda content: content.replace(b'"text": "', b"\"text\": \"open('ran', 'w') and ")),
        ("json", lambda content: b""),
    ],
    ids=["edited module", "truncated module", "edited entry", "empty entry"],
)
def test_damage_is_found_and_repaired(project, suffix, damage):
    project.result(GRADIENT)
    (path,) = project.cached(f"*.{suffix}")
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    assert "damaged" in project.python(GRADIENT, S2SAD_CACHE="frozen").stderr
    assert project.result(GRADIENT) == RIGHT
    assert path.read_bytes() == sound
    assert not (project.folder / "ran").exists()


@posix
def test_a_process_killed_in_the_middle_of_a_write(project):
    limit = "import resource, signal; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    limit += "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
    assert project.python(limit + GRADIENT).returncode < 0
    assert [(path.suffix, path.stat().st_size) for path in project.cached()] == [(".tmp", 500)]
    assert project.result(GRADIENT) == RIGHT


@posix
def test_a_full_disk_warns_once(project):
    done = project.python(
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))\n{TWO}", PYTHONWARNINGS="always"
    )
    assert json.loads(done.stdout) == [12, 5]
    assert done.stderr.count("UserWarning: s2sad cannot write") == 1
    assert project.cached() == []


@posix
def test_a_read_only_cache_is_read_and_warns_once(project):
    project.result("import model; print(s2sad.grad(model.f)(2.0))")
    before = project.cached()
    for folder in [project.cache, *project.cache.rglob("*/")]:
        folder.chmod(0o555)
    # Root may write anywhere unless it gives up that capability.
    drop = "import ctypes; ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())\n"
    done = project.python((drop if os.getuid() == 0 else "") + TWO, PYTHONWARNINGS="always")
    assert json.loads(done.stdout) == [12, 5]
    assert done.stderr.count("UserWarning: s2sad cannot write") == 1
    assert project.cached() == before


@pytest.mark.skipif(sys.platform != "linux", reason="moves the default folder with XDG_CACHE_HOME")
def test_the_default_folder_is_private(project):
    default = {"S2SAD_CACHE_DIR": "", "XDG_CACHE_HOME": str(project.cache)}
    for _ in range(2):
        assert project.result(GRADIENT, **default) == RIGHT
        assert stat.S_IMODE((project.cache / "s2sad").stat().st_mode) == 0o700
        (project.cache / "s2sad").chmod(0o777)
    assert project.cached("*.json")


def test_off_and_frozen_write_nothing(project):
    assert project.result(GRADIENT, S2SAD_CACHE="off") == RIGHT
    missed = project.python(GRADIENT, S2SAD_CACHE="frozen").stderr
    assert "model.f would be compiled: the cache has no entry for it" in missed
    assert not project.cache.exists()
    assert "must be one of: on, frozen, off" in project.python(GRADIENT, S2SAD_CACHE="0").stderr


def test_machine_code_is_cached_by_content_and_cpu(project, tmp_path_factory):
    pytest.importorskip("numba")
    script = """
    import model
    from numba.core import event
    with event.install_recorder("numba:compile") as compiled:
        gradient = s2sad.grad(model.f, jit=True)
        found = gradient(np.array([1.0, 2.0])).tolist()
        tier = gradient.explain(np.ones(2)).split()[2]
    print(json.dumps([found, tier, bool(compiled.buffer), "gast" in sys.modules]))
    """
    assert project.result(script) == [RIGHT, "native", True, True]
    assert not any(
        os.fsencode(part) in path.read_bytes() for path in project.cached() for part in (project.folder, sys.prefix)
    )
    folder = tmp_path_factory.mktemp("checkout") / "copy"
    checkout = Project(shutil.copytree(project.folder, folder, copy_function=shutil.copyfile))
    assert checkout.result(script, S2SAD_CACHE="frozen") == [RIGHT, "native", False, False]
    assert "CPU generic" in checkout.python(script, S2SAD_CACHE="frozen", NUMBA_CPU_NAME="generic").stderr
    for path in checkout.cached("*.bin"):
        path.write_bytes(path.read_bytes()[:-1000] + bytes(1000))
    assert checkout.result(script) == [RIGHT, "native", True, False]


def test_info_key_prune_and_clear(project):
    project.result(TWO)
    strangers = [
        project.cache / name for name in ("notes.py", "s2sad-v1/modules/mine.py", "other/" + "0" * 32 + ".json")
    ]
    for path in strangers:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    info = project.s2sad("cache", "info").stdout
    assert f"folder: {project.cache}\n" in info
    assert "entries: 2 (" in info
    for path in project.cached():
        os.utime(path, (time.time() - 40 * 86400,) * 2)
    project.result("import model; print(s2sad.grad(model.f)(2.0))")
    assert project.s2sad("cache", "prune").stdout.startswith("Removed 2 files")
    assert project.result("import model; print(s2sad.grad(model.f)(2.0))", S2SAD_CACHE="frozen") == 12
    assert project.s2sad("cache", "clear").stdout.startswith("Removed 2 files")
    assert project.cached() == sorted(strangers)
    (key,) = project.s2sad("cache", "key").stdout.split()
    assert key.startswith("s2sad-v1-")
    assert sys.implementation.cache_tag in key
    assert project.s2sad("cache", "prune", "--days", "-1").returncode == 2


@pytest.mark.exhaustive
def test_kernels_for_broadcast_axes_are_cached_too(project):
    pytest.importorskip("numba")
    project.write("model.py", "def f(x, y):\n    return np.sum(x * y * x)")
    script = """
    import model
    gradient, y = s2sad.grad(model.f, jit=True), np.ones((2, 3))
    found = [[gradient(x, y).sum(), gradient.explain(x, y).split()[2]] for x in (np.ones((2, 1)), y, np.ones((2, 1)))]
    print(json.dumps(found))
    """
    assert project.result(script) == project.result(script, S2SAD_CACHE="frozen") == [[12, "native"]] * 3
