"""Functions from notebooks, the prompt and exec, and derivatives in other threads and processes."""

import inspect
import json
import re
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from projects import ROOT

import s2sad
from s2sad.dispatch import compilation


def test_a_jupyter_kernel(project):
    managers = pytest.importorskip("jupyter_client.manager")
    specs = pytest.importorskip("ipykernel.kernelspec")
    specs.write_kernel_spec(project.folder / "kernels" / "here")
    manager = managers.KernelManager(kernel_name="here")
    manager.kernel_spec_manager.kernel_dirs = [str(project.folder / "kernels")]
    manager.start_kernel(cwd=project.folder, env=project.environment(IPYTHONDIR=str(project.folder / "ipython")))
    client = manager.client()

    def cell(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=60)
        assert reply["content"]["status"] == "ok", reply["content"]
        return next((each["content"]["data"] for each in messages if each["msg_type"] == "execute_result"), None)

    try:
        client.start_channels()
        client.wait_for_ready(60)
        cell("import numpy as np, s2sad\ndef g(x):\n    return 3 * np.abs(x)")
        cell("%time 1\ndef f(x):\n    if x > 0:\n        return g(x) + np.sum(x)\n    return x")
        cell("gradient = s2sad.grad(f)")
        assert cell("float(gradient(1.0))")["text/plain"] == "4.0"
        cell("def g(x):\n    return 5 * x")
        assert cell("float(gradient(1.0))")["text/plain"] == "6.0"
        shown = cell("gradient.source(1.0)")
        assert re.search(r'<span style="color[^>]*>def</span>', shown["text/html"])
        assert "def value_and_grad_f(x):\n" in re.sub(r"\x1b\[[\d;]*m", "", shown["text/plain"])
        cell("import cloudpickle, pathlib\npathlib.Path('sent').write_bytes(cloudpickle.dumps(gradient))")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert project.result("import pickle; print(pickle.load(open('sent', 'rb'))(1.0))", S2SAD_CACHE="off") == 6


def test_the_plain_prompt(project):
    typed = "import s2sad\ndef f(x):\n    return 3 * x\n\nprint('slope', s2sad.grad(f)(1.0))\n"
    done = subprocess.run(
        [sys.executable, "-i"], input=typed, env=project.environment(), capture_output=True, text=True
    )
    if sys.version_info >= (3, 13):
        assert "slope 3.0" in done.stdout, done.stderr
    else:
        assert "no source is available for f" in done.stderr
        assert "Define it in a file or a notebook cell" in done.stderr


def test_exec(project):
    script = """
    import linecache
    text, found = "def f(x):\\n    return 3 * x\\n", []
    linecache.cache["<kept>"] = (len(text), None, text.splitlines(True), "<kept>")
    for source in (text, compile(text, "<kept>", "exec")):
        exec(source)
        try:
            found.append(s2sad.grad(f)(1.0))
        except s2sad.DifferentiationError as error:
            found.append(str(error))
    print(json.dumps(found))
    """
    refusal, slope = project.result(script)
    assert "no source is available for f" in refusal
    assert "Define it in a file" in refusal
    assert slope == 3


def test_a_derivative_keeps_its_name_docstring_and_signature():
    def loss(w, X, *, penalty=0.1):
        """The loss."""

    for operator in (s2sad.grad, s2sad.value_and_grad):
        made = operator(loss)
        assert (made.__name__, made.__doc__, inspect.signature(made)) == ("loss", "The loss.", inspect.signature(loss))


@pytest.mark.parametrize("jit", [False, True])
def test_threads_share_one_compilation(jit):
    if jit:
        pytest.importorskip("numba")
    gradient, start = s2sad.grad(lambda x: np.sum(x**3) / 3, jit=jit), threading.Barrier(8)

    def task(k):
        start.wait()
        return {gradient(np.full(3, float(k)))[0] for _ in range(200)}

    with (
        mock.patch.object(compilation, "compile_call", wraps=compilation.compile_call) as compiler,
        ThreadPoolExecutor(8) as pool,
    ):
        results = list(pool.map(task, range(8)))
    assert [each.pop() for each in results if len(each) == 1] == pytest.approx([k**2 for k in range(8)])
    assert compiler.call_count == 1


SCRIPT = """
import json, multiprocessing, pickle, cloudpickle, s2sad
SCALE = 2.0
def helper(x):
    return SCALE * x**2
def plain(x):
    return helper(x)
@s2sad.grad
def decorated(x):
    return helper(x)
class Model:
    def loss(self, x):
        return helper(x)
if __name__ == "__main__":
    derivatives = [s2sad.grad(plain), decorated, s2sad.grad(Model().loss)]
    assert [each(3.0) for each in derivatives] == [12.0] * 3
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(json.dumps([pool.apply(each, (3.0,)) for each in derivatives]))
    with open("sent", "wb") as file:
        cloudpickle.dump([*derivatives, s2sad.grad(lambda x: helper(x))], file)
    with open("task", "wb") as file:
        cloudpickle.dump(lambda x: s2sad.grad(plain)(x), file)
"""


def test_derivatives_of_a_script_pickle(project):
    pytest.importorskip("cloudpickle")
    script = project.write("script.py", SCRIPT)
    done = subprocess.run([sys.executable, script], cwd=project.folder, env=project.environment(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout) == [12] * 3
    assert project.result("import pickle; print(pickle.load(open('task', 'rb'))(3.0))") == 12
    script.unlink()
    received = "import pickle; print(json.dumps([(f.__name__, f(3.0)) for f in pickle.load(open('sent', 'rb'))]))"
    assert project.result(received) == [["plain", 12], ["decorated", 12], ["loss", 12], ["<lambda>", 12]]


ON_A_CLUSTER = """
def count_compilations():
    from unittest import mock
    from s2sad.dispatch import compilation
    compilation.compile_call = mock.Mock(wraps=compilation.compile_call)

if __name__ == "__main__":
    import json, sys
    with local_cluster() as cluster, Client(cluster) as client:
        client.run(count_compilations)
        w, (value, gradient) = fit(client, steps=2)
        counts = client.run(lambda: sys.modules["s2sad.dispatch.compilation"].compile_call.call_count)
    print(json.dumps([[value, *gradient], np.hstack(in_one_process(w)).tolist(), list(counts.values())]))
"""


def test_a_dask_cluster_equals_one_process_and_each_worker_compiles_once(project):
    pytest.importorskip("distributed")
    example = (ROOT / "examples" / "shards.py").read_text().partition('if __name__ == "__main__":')[0]
    script = project.write("shards.py", example + textwrap.dedent(ON_A_CLUSTER))
    environment = project.environment(S2SAD_CACHE="off", DASK_TEMPORARY_DIRECTORY=str(project.folder))
    done = subprocess.run([sys.executable, script], cwd=project.folder, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    on_cluster, in_one_process, compilations = json.loads(done.stdout)
    assert on_cluster == pytest.approx(in_one_process, rel=1e-12)
    assert compilations == [1, 1]
