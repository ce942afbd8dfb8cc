"""Engines that may or may not be there, or finish; and what the store remembers of them."""

import pytest
from plugins.tools.compare.doubles import coins, fixed, spec

import beliefkit as bk
from beliefkit_compare import compare


def test_an_unavailable_engine_is_skipped_until_it_is_available(offer, tmp_path):
    device = tmp_path / "device"
    offer(spec(fixed, name="remote", unavailable=lambda: None if device.exists() else "no GPU"))
    arguments = {"reference": "none", "store": tmp_path / "runs.db"}
    (run,) = compare(coins(0.8), "remote", **arguments)
    assert (run.status, run.reason) == ("skipped", "it is unavailable: no GPU")
    device.touch()
    assert compare(coins(0.8), "remote", **arguments)[0].status == "completed"


@pytest.fixture
def search(offer, tmp_path):
    """An exact engine that guesses a week, and finishes only once the file returned exists."""
    luck = tmp_path / "luck"

    def lucky(model, query, options):
        while not luck.exists():
            yield bk.Tick()
        yield bk.Estimate(status="exact", log_z=7.0)

    guess = bk.Cost(seconds=6e5, memory=0, uncertain=True)
    as_given = {"tasks": {"pr"}, "accepts": [bk.IsingModel, bk.PairwiseMRF, bk.FactorGraph]}
    offer(spec(fixed, **as_given), spec(lucky, exact=True, cost=lambda *_: guess, **as_given))
    return luck


def test_a_guessed_forecast_gets_a_bounded_try_that_can_be_repeated(search, tmp_path):
    # No other exact engine fits in a kilobyte.
    arguments = {"memory_limit": "1kB", "reference_time_limit": 0.1, "store": tmp_path / "runs.db"}

    def run(**more):
        return compare("spin-glass:n=12", "fixed", "pr", **arguments, **more)[0]

    assert "lucky did not finish" in run().reference_note
    search.touch()
    assert run().reference is None
    again = run(retry_failed=True)
    assert (again.reference, again.metrics.log_z_error) == ("lucky", 6.5)


def test_a_solution_file_comes_before_a_guess(search, tmp_path):
    search.touch()
    bk.save(bk.generate("spin-glass:n=12")[0], model := tmp_path / "m.mrf")
    (tmp_path / "m.mrf.PR").write_text("PR\n1\n")
    assert compare(model, "fixed", "pr", memory_limit="1kB")[0].reference == f"{model}.PR"


def test_a_firm_forecast_comes_before_a_guess(offer):
    guess = bk.Cost(seconds=0, memory=0, uncertain=True)
    boast = spec(
        lambda *_: bk.Estimate(status="exact", log_z=7.0),
        name="boast",
        exact=True,
        cost=lambda *_: guess,
    )
    offer(spec(fixed), boast)
    assert compare(coins(0.8), "fixed", "pr")[0].reference not in (None, "boast")
