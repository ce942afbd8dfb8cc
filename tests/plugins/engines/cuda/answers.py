"""The real kernels of `bp-cuda`, on a GPU or under the simulator. `test_bp_cuda.py` runs this."""

import itertools
import sys

import attrs
import numpy as np
import pytest

import beliefkit as bk
from support import truth

SPEC = bk.find(bk.EngineSpec, "bp-cuda")
if reason := SPEC.unavailable():
    pytest.skip(reason, allow_module_level=True)
# The simulator's host thread spins while it waits for the others.
sys.setswitchinterval(1e-4)

TASKS = pytest.mark.parametrize("task", ["mar", "map"])
TREE, LOOPS = [(1, 0), (1, 2), (3, 1), (3, 4)], [(0, 1), (1, 2), (2, 0), (2, 3), (3, 0), (1, 0)]
KINDS = ["ising", "potts", "tables", "grid", "linear", "quadratic", "repelling"]
EQUAL = np.array([[0, -np.inf], [-np.inf, 0]])


@pytest.fixture
def gpu(offer):
    """The name of the engine, restricted to a model's own representation."""
    offer(*(attrs.evolve(SPEC, name=f"gpu-{cls.__name__}", accepts=[cls]) for cls in SPEC.accepts))
    return lambda model: f"gpu-{type(model).__name__}"


def random_model(kind, edges, scale=1.0, zeros=0.0):
    rng, count = np.random.default_rng(len(kind)), np.max(edges) + 1

    def logs(*shape):
        return np.where(rng.random(shape) < zeros, -np.inf, rng.normal(0, scale, shape))

    match kind:
        case "ising":
            fields, couplings = rng.normal(0, scale, count), rng.normal(0, scale, len(edges))
            return bk.IsingModel(fields, edges, couplings, 1.5, log_constant=2)
        case "potts":
            return bk.PottsModel(logs(count, 3), edges, logs(len(edges)))
        case "tables":
            sizes = [2, 3, 4, 1, 2][:count]
            tables = [logs(sizes[first], sizes[second]) for first, second in edges]
            return bk.PairwiseMRF([logs(size) for size in sizes], edges, tables)
    height, width = (1, 3) if edges is TREE else (2, 2)
    weights = [scale * rng.random(shape) for shape in [(height, width - 1), (height - 1, width)]]
    if kind == "repelling":
        weights[0][0, 0] *= -1
    penalty = {"grid": "potts", "repelling": "linear"}.get(kind, kind)
    return bk.GridMRF(-logs(height, width, 4), weights, penalty, 0.7 if kind == "grid" else 2.5)


@TASKS
@pytest.mark.parametrize(("scale", "zeros"), [(1.0, 0.0), (1e4, 0.2)])
@pytest.mark.parametrize("kind", KINDS)
def test_trees_against_enumeration(gpu, kind, scale, zeros, task):
    model = random_model(kind, TREE, scale, zeros)
    evidence = bk.Evidence.of(model.variables, {0: {1}} if zeros else {}, None)
    engine = f"{gpu(model)}:max_iterations=5"
    result = truth.assert_matches_enumeration(engine, model, evidence, task, 1e-8)
    assert result is None or result.status == "converged"


@pytest.mark.parametrize("kind", KINDS)
def test_parallel_iterations_on_loops_are_those_of_bp(gpu, kind):
    model, options = random_model(kind, LOOPS), "schedule=parallel,damping=0.3,max_iterations=3"
    found, expected = (bk.infer(model, "mar", f"{each}:{options}") for each in (gpu(model), "bp"))
    assert found.details["path"] == ("binary" if kind == "ising" else "pairwise")
    assert (found.status, found.iterations) == ("iteration-limit", 3)
    truth.assert_same_logs(found.marginals.log_values, expected.marginals.log_values)
    truth.assert_same_logs(found.log_z, expected.log_z)


@pytest.mark.parametrize("kind", ["ising", "potts"])
def test_colours_in_turn_reach_the_fixed_point_of_bp(gpu, kind):
    model = random_model(kind, LOOPS, 0.5)
    found, expected = bk.infer(model, "mar", gpu(model)), bk.infer(model, "mar", "bp")
    assert (found.status, found.details["colours"]) == ("converged", 3)
    truth.assert_same_logs(found.marginals.log_values, expected.marginals.log_values, 1e-7)
    truth.assert_same_logs(found.log_z, expected.log_z, 1e-7)


def test_ties_decode_to_one_consistent_assignment(gpu):
    different = EQUAL[::-1]
    chain = bk.PairwiseMRF(
        np.zeros((5, 2)), list(itertools.pairwise(range(5))), [EQUAL, different] * 2
    )
    assert bk.infer(chain, "map", gpu(chain)).log_score == 0


def test_an_extreme_coupling_does_not_swamp_the_fields(gpu):
    model = bk.IsingModel([0.3, 4.1], [(0, 1)], [1e12])
    up = bk.infer(model, "mar", gpu(model)).marginals.log(0)
    truth.assert_same_logs(up[1] - up[0], 2 * (0.3 + 4.1))


def test_messages_that_keep_growing_never_become_zeros(gpu):
    nodes = [[0, -1e290], [0, 0], [0, 0], [0, 0]]
    model = bk.PairwiseMRF(nodes, list(itertools.combinations(range(4), 2)), EQUAL)
    result = bk.infer(model, "mar", f"{gpu(model)}:damping=0,max_iterations=40")
    assert np.isfinite([result.log_z, *result.marginals.log_values]).all()
    assert result.status == "iteration-limit"


def test_a_stalled_run_is_damped(gpu):
    model = bk.IsingModel(np.arange(5) / 20, list(itertools.combinations(range(5), 2)), -0.8)
    result = bk.infer(model, "mar", f"{gpu(model)}:schedule=parallel,tolerance=1e-4")
    assert (result.status, result.details["damping"]) == ("converged", 0.5)


@TASKS
def test_a_batch_gives_each_case_what_it_would_get_alone(gpu, task):
    tables = [EQUAL, [[0.4, 0], [0, 0.9]], [[0, 1], [0.5, 0]], [[1.2, 0], [0, 1]]]
    model = bk.PairwiseMRF(np.zeros((4, 2)), [(0, 1), (1, 2), (2, 3), (3, 1)], tables)
    weights = np.ones((4, 4, 2))
    weights[0, 2], weights[1, 0], weights[2, :2], weights[3, 3] = [0, 1], [0.2, 3], np.eye(2), 0
    answers = bk.Engine(gpu(model), model, task).run_cases(weights.reshape(4, 8))
    assert {case: type(error) for case, error in answers.errors.items()} == dict.fromkeys(
        [2, 3], bk.ImpossibleEvidenceError
    )
    for case in range(2):
        engine = bk.Engine(gpu(model), model, task)
        engine.observe(likelihood=dict(enumerate(weights[case])))
        alone = engine.run()
        assert answers.status[case] == alone.status
        if task == "map":
            assert answers.assignment[case].tolist() == alone.assignment.states.tolist()
            assert answers.log_score[case] == pytest.approx(alone.log_score, abs=1e-12)
        else:
            assert answers.log_z[case] == alone.log_z
            truth.assert_same_logs(
                answers.marginals[case], np.exp(alone.marginals.log_values), 1e-14
            )


@TASKS
@pytest.mark.parametrize("count", [0, 2])
def test_models_without_edges(gpu, count, task):
    model = bk.IsingModel(np.ones(count), [], [], log_constant=1.5)
    truth.assert_matches_enumeration(gpu(model), model, None, task)


@TASKS
def test_a_time_limit_gives_the_answer_so_far(gpu, task):
    model = random_model("ising", LOOPS)
    engine = f"{gpu(model)}:tolerance=0,max_iterations=1000000000"
    result = bk.infer(model, task, engine, time_limit=0.05)
    assert result.status == "time-limit"
    assert np.isfinite(result.log_z if task == "mar" else result.log_score)


def test_too_little_room_on_the_device_is_refused(gpu, monkeypatch):
    monkeypatch.setattr("beliefkit_bp_cuda._device.free_bytes", lambda: 600)
    model = random_model("potts", LOOPS)
    with pytest.raises(bk.ResourceLimitError, match="on the GPU, which has 600"):
        bk.infer(model, "mar", gpu(model))
