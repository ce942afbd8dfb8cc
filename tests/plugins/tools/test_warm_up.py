import os
from subprocess import run

from support.command import INFER, infer


def test_after_warming_up_a_run_compiles_nothing(tmp_path):
    def said(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = run(
            [*INFER, *arguments], env=environment, capture_output=True, text=True, check=True
        )
        return done.stderr.count("compiling kernels")

    assert said("warm-up", "wolff") == 1
    assert said("run", "potts:n=5,labels=4", "-e", "wolff", "--time-limit", "0.1") == 0


def test_an_unknown_engine_is_refused():
    assert "did you mean 'gibbs'" in infer("warm-up", "gibs", status=2).stderr
