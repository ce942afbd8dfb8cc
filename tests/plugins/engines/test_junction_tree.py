import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import beliefkit as bk
from beliefkit_junction_tree import _layout, _planning, _solver
from support import strategies, truth

ENGINE = "junction-tree"
tasks = pytest.mark.parametrize("task", ["mar", "pr", "map"])


@st.composite
def wide_graphs(draw):
    """Dense enough for buckets of many blocks, with long runs and short ones."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    table = draw(strategies.log_tables(scales=(1.0, 100.0, 1e4), zeros=(0.0, 0.05, 0.3)))
    sizes = rng.permutation(
        draw(st.sampled_from([[2] * 13, [2, 2, 3, 3, 4, 5, 6], [2, 3, 17, 40]]))
    )
    scopes = [rng.permutation(len(sizes))[: rng.integers(1, 5)] for _ in range(len(sizes) + 3)]
    return bk.FactorGraph(sizes, [(scope.tolist(), table(sizes[scope])) for scope in scopes])


def spin_glass(side, scale=1.0):
    rng, cells = np.random.default_rng(0), np.arange(side * side).reshape(side, side)
    pairs = [*zip(cells[:, :-1].flat, cells[:, 1:].flat, strict=True)]
    pairs += zip(cells[:-1].flat, cells[1:].flat, strict=True)
    return bk.FactorGraph([2] * side**2, {pair: rng.normal(0, scale, (2, 2)) for pair in pairs})


def plan(model, engine=ENGINE, **query):
    return bk.Context(model).plan(engine, bk.Query(**query))


@pytest.mark.parametrize("case", truth.EDGE_CASES, ids=lambda case: case["model"])
def test_edge_case(case):
    truth.assert_edge_case_holds(ENGINE, case)


@tasks
@given(strategies.with_evidence(strategies.factor_graphs()))
def test_equals_enumeration(task, question):
    truth.assert_matches_enumeration(ENGINE, *question, task)


@pytest.mark.parametrize(
    ("block", "tick"), [(_layout.BLOCK, _solver.TICK_WORK), (64, 3000), (2, 200)]
)
@given(model=wide_graphs())
def test_equals_enumeration_however_the_work_is_cut_up(monkeypatch, block, tick, model):
    monkeypatch.setattr(_layout, "BLOCK", block)
    monkeypatch.setattr(_solver, "TICK_WORK", tick)
    for task in ("mar", "map"):
        truth.assert_matches_enumeration(ENGINE, model, None, task)


@given(wide_graphs() | strategies.forests(), st.data())
def test_marginals_of_some_variables(model, data):
    asked = sorted(data.draw(st.sets(st.integers(0, len(model.variables) - 1), min_size=1)))
    truth.assert_matches_enumeration(ENGINE, model, None, "pr")
    try:
        expected = bk.infer(model, "mar", "enumeration")
    except bk.ImpossibleEvidenceError:
        return
    found = bk.infer(model, "mar", ENGINE, variables=asked)
    for variable in asked:
        truth.assert_same_logs(found.marginals.log(variable), expected.marginals.log(variable))


@tasks
@pytest.mark.parametrize("gap", [100.0, 300.0, 329.0, 331.0, 700.0, 1319.0, 1e4])
def test_a_state_that_would_underflow_comes_back(task, gap):
    equal = np.where(np.eye(2), 0.0, -np.inf)
    factors = {(i, i + 1): equal for i in range(7)}
    factors |= {i: [0, -gap] if i < 4 else [-gap, 0.25] for i in range(8)}
    truth.assert_matches_enumeration(ENGINE, bk.FactorGraph([2] * 8, factors), None, task)


def test_a_huge_penalty_leaves_the_other_states_accurate():
    factors = {(0, 1): [[0.3, -1e200], [-1e200, 0.7]], 1: [0.1, 0.2], (1, 2): [[0, 1], [2, -1e280]]}
    for task in ("mar", "map"):
        truth.assert_matches_enumeration(ENGINE, bk.FactorGraph([2] * 3, factors), None, task)


@tasks
def test_a_contradiction_that_only_elimination_finds(task):
    unequal = np.where(np.eye(2), -np.inf, 0.0)
    model = bk.FactorGraph([2] * 4, dict.fromkeys([(0, 1), (1, 2), (0, 2)], unequal))
    with pytest.raises(bk.ImpossibleEvidenceError):
        bk.infer(model, task, ENGINE)


def test_a_star_with_many_leaves_has_its_closed_form():
    leaves = 50_000
    tables = np.random.default_rng(0).normal(size=(leaves, 2, 2))
    members = np.column_stack([np.zeros(leaves, int), np.arange(1, leaves + 1)]).ravel()
    scopes = bk.Scopes(bk.Variables([2] * (leaves + 1)), np.arange(leaves + 1) * 2, members)
    result = bk.infer(bk.FactorGraph.from_arrays(scopes, tables.ravel()), "mar", ENGINE)
    sums = logsumexp(tables, axis=2, keepdims=True)
    log_z = logsumexp(sums.sum(0))
    centre = sums.sum(0) - log_z
    expected = np.append(centre, logsumexp(centre + tables - sums, axis=1))
    truth.assert_same_logs(result.log_z, log_z)
    truth.assert_same_logs(result.marginals.log_values, expected, 1e-8)


def test_ticks_come_from_inside_one_bucket(monkeypatch):
    monkeypatch.setattr(_solver, "TICK_WORK", 10_000)
    model = bk.FactorGraph([80] * 3, dict.fromkeys([(0, 1), (1, 2), (0, 2)], np.eye(80)))
    *ticks, estimate = bk.Context(model).solve(plan(model), bk.Query())
    progress = [tick.progress for tick in ticks]
    assert estimate.status == "exact"
    assert progress == sorted(progress)
    assert np.diff([0, *progress, 1]).max() < 0.05


def test_a_time_limit_stops_it_without_an_answer():
    with pytest.raises(bk.NoAnswerError, match="time limit"):
        bk.infer(spin_glass(20), "pr", ENGINE, time_limit=1e-3)


@tasks
def test_the_forecast_of_memory_is_tight(task):
    model = spin_glass(16)
    bk.infer(model, task, ENGINE)
    forecast = plan(model, task=task).cost.memory
    tracemalloc.start()
    bk.infer(model, task, ENGINE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= forecast <= 1.3 * peak


def test_fewer_marginals_keep_fewer_messages():
    model = spin_glass(18)
    whole, log_z = plan(model).cost, plan(model, task="pr").cost
    last = int(whole.workings.order.variables[-1])
    assert log_z.memory <= plan(model, variables=(last,)).cost.memory < whole.memory / 5


@pytest.mark.parametrize("side", [28, 70])
def test_a_model_too_wide_is_refused_with_its_size(side):
    with pytest.raises(bk.ResourceLimitError, match=r"needs .*B of memory"):
        bk.infer(spin_glass(side), "mar", f"{ENGINE}:order_seconds=0.05", memory_limit="1GB")


def test_the_plan_gives_the_width():
    assert "width 20 " in str(plan(spin_glass(20)))


def test_an_engine_searches_once_for_evidence_of_one_kind(monkeypatch):
    searches, search = [], _planning.find_order
    monkeypatch.setattr(
        _planning,
        "find_order",
        lambda *given, **named: searches.append(1) or search(*given, **named),
    )
    model = spin_glass(15)
    engine, totals = bk.Engine(ENGINE, model, task="pr"), []
    for state in (0, 1):
        engine.observe({100: state})
        totals.append(engine.run().log_z)
    assert len(searches) == 1
    engine.retract(100)
    truth.assert_same_logs(engine.run().log_z, np.logaddexp(*totals))


def test_a_small_model_is_planned_without_numba():
    script = (
        "import sys, beliefkit as bk\n"
        "model = bk.FactorGraph([3] * 50, {(i, (i + 1) % 50): [0] * 9 for i in range(50)})\n"
        "cost = bk.Context(model).plan('junction-tree', bk.Query()).cost\n"
        "assert 'numba' not in sys.modules and cost.seconds > 0.5 and 'width 2 ' in cost.notes[0]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
