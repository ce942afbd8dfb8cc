"""An honest engine passes. With any one fault it fails the check for that fault, which says how."""

import contextlib
import functools
import itertools
import math
import re
import signal
import sys
import time

import attrs
import numpy as np
import pytest

import beliefkit as bk
from beliefkit_kit import check_plugin, checks


@functools.cache
def every_assignment(model):
    rows = np.array(list(itertools.product(*map(range, model.variables.cardinalities))))
    return rows, np.array([model.log_weight(row) for row in rows])


def weighed(model, flat):
    rows, logs = every_assignment(model)
    return rows, logs + flat[rows + model.variables.offsets[:-1]].sum(1)


def summed(rows, logs, model, scope):
    table = np.full(model.variables.cardinalities[list(scope)], -np.inf)
    np.logaddexp.at(table, tuple(rows[:, list(scope)].T), logs)
    return table


def honest(model, query, options=None):
    rows, logs = weighed(model, query.evidence.flat(model.variables))
    if (log_z := np.logaddexp.reduce(logs)) == -np.inf:
        raise bk.ImpossibleEvidenceError
    exact = functools.partial(bk.Estimate, status="exact", log_z=log_z)
    if query.task == "sample":
        rng = np.random.default_rng(query.seed)
        return exact(solutions=rng.choice(rows, query.solutions, p=np.exp(logs - log_z)))
    if query.task == "map":
        return exact(solutions=rows[np.argsort(-logs)[: query.solutions]])
    if query.task == "mmap":
        table, states = summed(rows, logs, model, query.variables), rows[0].copy()
        states[list(query.variables)] = np.unravel_index(table.argmax(), table.shape)
        return exact(assignment=states, log_score=table.max())
    marginals = [summed(rows, logs, model, [index]) for index in range(rows.shape[1])]
    return exact(
        log_marginals=np.concatenate(marginals) - log_z,
        log_joints=[summed(rows, logs, model, scope) for scope in query.joints],
    )


def honest_batch(model, query, weights, options):
    if query.task != "pr":
        return None
    with np.errstate(divide="ignore"):
        totals = [np.logaddexp.reduce(weighed(model, np.log(row))[1]) for row in weights]
    return bk.Answers(status=np.full(len(weights), "exact", object), log_z=np.array(totals))


def too_large(model, query, options):
    return "too large" if math.prod(model.variables.cardinalities.tolist()) > 1000 else None


HONEST = bk.EngineSpec(
    name="suspect",
    api_version=1,
    tasks={"mar", "pr", "map", "mmap", "sample"},
    accepts=[bk.Model],
    solve=honest,
    batch=honest_batch,
    check=too_large,
    cost=lambda model, query, options: bk.Cost(seconds=0.01, memory=1000),
    exact=True,
    sound_zeros=True,
    ranks=True,
)


def altered(task, *, exact=True, **changes):
    """Each change is a function of the honest estimate."""

    def solve(model, query, options):
        right = honest(model, query)
        changed = {key: change(right) for key, change in changes.items()}
        return attrs.evolve(right, **{"status": "exact" if exact else "completed", **changed})

    return {"tasks": {task}, "solve": solve, "exact": exact}


def misread(task, *, exact=True, **changes):
    """Each change is a function of the query."""

    def solve(model, query, options):
        asked = attrs.evolve(query, **{key: change(query) for key, change in changes.items()})
        return attrs.evolve(honest(model, asked), status="exact" if exact else "completed")

    return {"tasks": {task}, "solve": solve, "exact": exact}


def without_likelihoods(query):
    return bk.Evidence(allowed=query.evidence.allowed)


def without_sets(query):
    single = {index: frozenset({state}) for index, state in query.evidence.states.items()}
    return bk.Evidence(allowed=single, likelihoods=query.evidence.likelihoods)


def remembering(prepared, query, options):
    model, seen = prepared
    seen.append(seen[-1] | query.evidence)
    return attrs.evolve(honest(model, attrs.evolve(query, evidence=seen[-1])), status="completed")


def giving_up_on_zeros(model, query, options):
    if every_assignment(model)[1].min() == -np.inf:
        raise bk.ImpossibleEvidenceError
    return honest(model, query)


def never_impossible(model, query, options):
    try:
        return honest(model, query)
    except bk.ImpossibleEvidenceError:
        return honest(bk.FactorGraph(model.variables, []), bk.Query())


def in_linear_space(model, query, options):
    weights = np.exp(weighed(model, query.evidence.flat(model.variables))[1])
    return bk.Estimate(status="exact", log_z=np.log(weights.sum() / weights.max() * weights.max()))


def wrong_at_a_tick(model, query, options):
    right = honest(model, query)
    yield bk.Estimate(log_z_upper=right.log_z - 0.01)
    yield right


def only_the_first_selected(model, query, options):
    right = honest(model, query)
    logs = right.log_marginals.copy()
    if query.variables:
        logs[model.variables.offsets[query.variables[0] + 1] :] = 0
    return attrs.evolve(right, log_marginals=logs)


def skipping_the_second(model, query, options):
    rows = honest(model, attrs.evolve(query, solutions=query.solutions + 1)).solutions
    return bk.Estimate(status="exact", solutions=np.delete(rows, 1, 0) if len(rows) > 1 else rows)


def uniform_samples(model, query, options):
    sizes, rng = model.variables.cardinalities, np.random.default_rng(query.seed)
    return bk.Estimate(solutions=rng.integers(sizes, size=(query.solutions, len(sizes))))


def possible_samples(model, query, options):
    honest(model, query)
    rows, logs = weighed(model, query.evidence.flat(model.variables))
    drawn = np.random.default_rng(query.seed).choice(rows[logs > -np.inf], query.solutions)
    return bk.Estimate(status="exact", solutions=drawn)


def silent_on_large_models(model, query, options):
    while too_large(model, query, options):
        sum(range(10_000))
    return honest(model, query)


def reversed_batch(model, query, weights, options):
    return honest_batch(model, query, weights[[0, *range(len(weights) - 1, 0, -1)]], options)


def approximate_batch(answer):
    """`answer(model, query)` gives the marginals of one case."""

    def batch(model, query, weights, options):
        status, marginals = np.full(len(weights), None), np.zeros_like(weights)
        for row, case in enumerate(weights):
            parts = dict(enumerate(np.split(case, model.variables.offsets[1:-1])))
            with contextlib.suppress(bk.ImpossibleEvidenceError), np.errstate(divide="ignore"):
                found = answer(model, attrs.evolve(query, evidence=bk.Evidence(likelihoods=parts)))
                status[row], marginals[row] = "completed", found
        return bk.Answers(status=status, marginals=marginals)

    return {**altered("mar", exact=False), "batch": batch}


def transposing(model, query, options):
    tables = [(scope, model.log_table(factor).T) for factor, scope in enumerate(model.scopes)]
    flipped = bk.FactorGraph(model.variables, tables, model.log_constant)
    return attrs.evolve(honest(flipped, query), status="completed")


def sorting_scopes(model, query, options):
    tables = [(sorted(scope), model.log_table(factor)) for factor, scope in enumerate(model.scopes)]
    misread = bk.FactorGraph(model.variables, tables, model.log_constant)
    return attrs.evolve(honest(misread, query), status="completed")


def without_constant(model, query, options):
    return bk.Estimate(status="completed", log_z=honest(model, query).log_z - model.log_constant)


def nothing(model, query, options):
    return iter(())


def only(task, solve, **fields):
    return {"tasks": {task}, "solve": solve, **fields}


WRONG_BY_EXACT = r"status is exact, but %s.* is wrong: expected .*\d.*, got .*\d"
FAULTS = {
    "marginals off": (
        altered("mar", log_marginals=lambda right: right.log_marginals * 1.001),
        "exact mar",
        WRONG_BY_EXACT % "the marginal of a",
    ),
    "log Z off": (
        altered("pr", log_z=lambda right: right.log_z + 1e-4),
        "exact pr",
        WRONG_BY_EXACT % "log Z",
    ),
    "second best": (
        altered("map", solutions=lambda right: right.solutions * 0),
        "exact map",
        WRONG_BY_EXACT % "the log-score of {'a': 'no'",
    ),
    "maximum for a sum": (
        only(
            "mmap",
            lambda model, query, options: bk.Estimate(
                status="exact",
                assignment=honest(model, attrs.evolve(query, task="map")).solutions[0],
            ),
        ),
        "exact mmap",
        WRONG_BY_EXACT % "the log-score",
    ),
    "biased samples": (only("sample", possible_samples), "exact sample", "frequency of a, b"),
    "exact in name only": (
        {**altered("pr", exact=False), "exact": True},
        "answers pr",
        "declared or forecast to be exact, but its status is completed",
    ),
    "crash": (only("pr", lambda *_: 1 / 0), "answers pr", "ZeroDivisionError"),
    "exit": (only("pr", lambda *_: sys.exit(0)), "answers pr", "crashed with SystemExit"),
    "no answer": (only("pr", nothing, exact=False), "answers pr", "expected an answer, but"),
    "refuses all": ({"check": lambda *_: "never"}, "answers mar", "none of the examples.*never"),
    "lower bound": (
        altered("pr", exact=False, log_z_lower=lambda right: right.log_z + 0.01),
        "bounds",
        "the lower bound on log Z is .*, but the truth is",
    ),
    "upper bound": (
        altered("map", exact=False, log_score_upper=lambda right: -100.0),
        "bounds",
        "the upper bound on the best log-score is -100.0",
    ),
    "early bound": (only("pr", wrong_at_a_tick), "bounds", "the upper bound at a tick on log Z"),
    "score of another": (
        altered("mmap", exact=False, log_score=lambda right: right.log_score - 1),
        "bounds",
        "log_score must be the assignment's own",
    ),
    "constant dropped": (
        only("pr", without_constant, accepts=[bk.IsingModel], exact=False),
        "tables and constant",
        "must include the model's log_constant once",
    ),
    **{
        f"{solve.__name__} {task}": (
            only(task, solve, accepts=[bk.FactorGraph], exact=False),
            "tables and constant",
            "is a table transposed",
        )
        for solve in (transposing, sorting_scopes)
        for task in ("mar", "pr", "map", "sample")
    },
    "sets ignored": (
        misread("mar", exact=False, evidence=without_sets),
        "evidence",
        r"rules out a state of d.*evidence=\{.*'d': \['",
    ),
    "likelihood ignored": (
        misread("map", exact=False, evidence=without_likelihoods),
        "evidence",
        "the likelihood of . is not followed.*likelihood=",
    ),
    "likelihood not in Z": (
        misread("pr", exact=False, evidence=without_likelihoods),
        "evidence",
        "log Z ignores some evidence",
    ),
    "observation not in Z": (
        misread("pr", exact=False, evidence=lambda query: attrs.evolve(query.evidence, allowed={})),
        "evidence",
        "log Z ignores some evidence.*evidence={'a': 'yes'}",
    ),
    "stale evidence": (
        only("mar", remembering, prepare=lambda model, _: (model, [bk.Evidence()]), exact=False),
        "changed evidence",
        "earlier on this Engine: evidence={'a': 'no'}; then",
    ),
    "falsely impossible": (
        only("pr", giving_up_on_zeros),
        "impossible evidence",
        "called impossible, but log Z is",
    ),
    "impossible missed": (
        only("mar", never_impossible),
        "impossible evidence",
        "expected ImpossibleEvidenceError, got an answer",
    ),
    "unsound zeros": (
        altered(
            "mar",
            exact=False,
            log_marginals=lambda right: np.where(
                right.log_marginals < -2, -np.inf, right.log_marginals
            ),
        ),
        "zeros",
        "declares sound zeros, but rules out a possible state",
    ),
    "epsilon": (
        altered("mar", log_marginals=lambda right: right.log_marginals.clip(-700)),
        "zeros",
        "leaves weight on an impossible state",
    ),
    "overflow": (only("pr", in_linear_space), "extreme potentials", "NaN.*model: 'extreme"),
    "selection": (
        only("mar", only_the_first_selected),
        "selected variables",
        r"marginal of c is wrong.*variables=\['b', 'c', 'd'\]",
    ),
    "joints": (
        altered("mar", log_joints=lambda right: [each[::-1] for each in right.log_joints]),
        "joints",
        WRONG_BY_EXACT % "the joint of d, c",
    ),
    "batch": (
        {"tasks": {"pr"}, "batch": reversed_batch},
        "batch",
        "differs from the truth in log Z: expected.*as case 1 of a batch",
    ),
    "batch of logs": (
        approximate_batch(lambda model, query: honest(model, query).log_marginals),
        "batch",
        "the batch's marginal of a is .*; give probabilities",
    ),
    "batch without evidence": (
        approximate_batch(lambda model, query: np.exp(honest(model, bk.Query()).log_marginals)),
        "batch",
        "the evidence rules out a state of .*as case . of a batch",
    ),
    "ranks": (only("map", skipping_the_second), "ranked solutions", "list of best log-scores"),
    "repeats": (
        altered("map", exact=False, solutions=lambda right: right.solutions[[0, 0]]),
        "ranked solutions",
        "a solution is repeated",
    ),
    "impossible samples": (
        only("sample", uniform_samples, exact=False),
        "samples",
        "the sample {.*} has weight zero",
    ),
    "few samples": (
        altered("sample", exact=False, solutions=lambda right: right.solutions[1:]),
        "samples",
        "expected 30 samples, got 29",
    ),
    "unseeded": (
        misread("sample", seed=lambda query: time.time_ns()),
        "seeds",
        "one seed gave two answers for solutions",
    ),
    "unseeded bound": (
        altered("pr", exact=False, log_z_lower=lambda right: right.log_z - time.perf_counter()),
        "seeds",
        "one seed gave two answers for log_z_lower",
    ),
    "fixed seed": (misread("sample", seed=lambda query: 0), "seeds", "gave the same samples"),
    "no ticks": (
        only("pr", silent_on_large_models, check=None),
        "time limit",
        "took over 2 s of CPU; yield a Tick.*square spin glass",
    ),
    "forecast": (
        {"tasks": {"pr"}, "cost": lambda *_: bk.Cost(seconds=math.nan, memory=1)},
        "cost",
        "seconds must be zero or more, not nan",
    ),
    "missing code": ({"solve": bk.lazy("nowhere:solve")}, "declaration", "cannot load nowhere"),
    "unknown task": ({"tasks": {"mpe"}}, "declaration", r"must be some of mar.*\['mpe'\]"),
}


def test_the_honest_engine_passes_every_check(offer):
    offer(HONEST)
    report = check_plugin("suspect")
    assert [each for each in report.outcomes if each.verdict != "passed"] == []
    assert {each.check for each in report.outcomes} >= {check for _, check, _ in FAULTS.values()}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found(fault, offer):
    fields, name, message = FAULTS[fault]
    offer(attrs.evolve(HONEST, **fields))
    (check,) = [each for each in checks("suspect") if each.name == name]
    with pytest.raises(AssertionError, match=re.compile(message, re.S)) as failure:
        check()
    if name != "declaration":
        assert re.search(r"\nmodel: .+\nquery: task='\w+'", str(failure.value))


def each_table(reduce):
    def estimate(model, rng):
        tables = map(model.log_table, range(len(model.scopes)))
        return model.log_constant + sum(map(reduce, tables)) + len(model.variables) * math.log(2)

    return estimate


CRUDE = {
    "the first assignment": lambda model, rng: model.log_weight(np.zeros(8, int)),
    "one random assignment": lambda model, rng: model.log_weight(rng.integers(2, size=8)),
    "each table's largest entry": each_table(np.max),
    "each table's mean": each_table(np.mean),
    "noise": lambda model, rng: honest(model, bk.Query(task="pr")).log_z + rng.uniform(-9, 9),
}


@pytest.mark.parametrize("estimate", CRUDE)
def test_a_crude_log_z_is_not_taken_for_transposed_tables(estimate, offer):
    rng = np.random.default_rng(0)

    def solve(model, query, options):
        return bk.Estimate(status="completed", log_z=CRUDE[estimate](model, rng))

    offer(attrs.evolve(HONEST, **only("pr", solve, accepts=[bk.FactorGraph], exact=False)))
    (check,) = [each for each in checks("suspect") if each.name == "tables and constant"]
    assert check.outcome().verdict == "passed"


def test_a_crash_is_traced_to_the_plugin_s_own_line(offer):
    def inverted(model):
        return np.linalg.inv(np.zeros((2, 2)))

    offer(attrs.evolve(HONEST, solve=lambda model, query, options: inverted(model)))
    (check,) = [each for each in checks("suspect") if each.name == "answers pr"]
    line = inverted.__code__.co_firstlineno + 1
    assert check.outcome().message.endswith(f"\nraised at: {__file__}, line {line}")


def test_ctrl_c_ends_the_checks_and_is_no_verdict(offer):
    def interrupted(model, query, options):
        yield attrs.evolve(honest(model, query), status=None)
        signal.raise_signal(signal.SIGINT)
        yield bk.Tick()

    offer(attrs.evolve(HONEST, solve=interrupted))
    with pytest.raises(KeyboardInterrupt):
        check_plugin("suspect")


def test_an_unavailable_engine_is_skipped_and_does_not_pass(offer):
    offer(attrs.evolve(HONEST, unavailable=lambda: "no GPU"))
    report = check_plugin("suspect")
    assert {(each.verdict, each.message) for each in report.outcomes} == {
        ("skipped", "unavailable: no GPU")
    }
    assert not report.passed
    assert "no check ran for engine suspect" in str(report)


def test_an_engine_that_takes_only_the_caller_s_model_is_checked_on_it(offer):
    def narrow(model, query, options):
        return None if model.variables.cardinalities.tolist() == [5, 7] else "not five by seven"

    offer(attrs.evolve(HONEST, check=narrow))
    assert not check_plugin("suspect").passed
    table = np.random.default_rng(0).normal(size=(5, 7))
    report = check_plugin("suspect", examples=[bk.FactorGraph([5, 7], [([0, 1], table)])])
    assert report.passed, str(report)
