import json
import os
import subprocess
import sys

import pytest

LIBRARY = """
from beliefkit_lib_jit import kernel

@kernel
def inner():
    return {}
"""
USER = """
import json
import os
import numpy as np
import beliefkit as bk
from beliefkit_lib_jit import kernel
from library import inner
from numba.core import event

@kernel
def outer():
    return inner() + 0.5

class Plugin:
    @bk.hookimpl
    def register_engines(self):
        solve = lambda *_: bk.Estimate(log_z=outer())
        yield bk.EngineSpec(name="toy", api_version=1, tasks="pr", accepts=[bk.Model], solve=solve)

class Watch(event.Listener):
    def on_start(self, started):
        moved.append(bk.now() != bk.now())

    def on_end(self, ended):
        pass

bk.register(Plugin())
moved = []
event.register("numba:compile", Watch())
print(json.dumps([bk.infer(bk.FactorGraph([1], {}), "pr", "toy").log_z, moved]))
"""


def test_compiling_is_off_the_clock_cached_and_redone_when_a_library_changes(tmp_path):
    def run():
        return json.loads(subprocess.check_output([sys.executable, "-B", tmp_path / "user.py"]))

    (tmp_path / "user.py").write_text(USER)
    (tmp_path / "library.py").write_text(LIBRARY.format(1))
    assert run() == [1.5, [False, False]]
    assert run() == [1.5, []]
    (tmp_path / "library.py").write_text(LIBRARY.format(2))
    assert run()[0] == 2.5


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_a_read_only_install_uses_its_cache_and_compiles_the_rest(tmp_path, home_is_writable):
    # Root may write anywhere, unless it gives up that power.
    powerless = ["setpriv", "--bounding-set", "-dac_override"] if os.getuid() == 0 else []
    if powerless and subprocess.run(" ".join([*powerless, "true"]), shell=True).returncode:
        pytest.skip("as root, this needs a working setpriv")
    install, home = tmp_path / "install", tmp_path / "home"
    install.mkdir()
    home.mkdir(0o755 if home_is_writable else 0o555)
    (install / "beliefkit_toy.py").write_text(LIBRARY.format("x + x").replace("()", "(x)"))

    def compiles(argument):
        code = f"from beliefkit_toy import inner; print(inner({argument}))"
        environment = os.environ | {"XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
        command = [*powerless, sys.executable, "-B", "-c", code]
        done = subprocess.run(command, cwd=install, env=environment, capture_output=True, text=True)
        assert done.stdout.strip() == str(2 * argument), done.stderr
        return done.stderr.count("compiling kernels")

    assert compiles(1) == 1
    for folder in (install / "__pycache__", install):
        folder.chmod(0o555)
    assert compiles(1) == 0
    assert compiles(1.5) == 1
    assert compiles(1.5) == (0 if home_is_writable else 1)
