import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import beliefkit as bk
from beliefkit_enumeration import _solver as solver
from support import strategies, truth

questions = strategies.with_evidence(strategies.factor_graphs())
block_sizes = pytest.mark.parametrize("block", [3, 2**18])


def summed_to(logs, kept):
    return logsumexp(logs, axis=tuple(set(range(logs.ndim)) - set(kept)))


@block_sizes
@given(questions)
def test_equals_a_plain_sum_and_maximum(monkeypatch, block, question):
    monkeypatch.setattr(solver, "BLOCK", block)
    model, evidence = question
    logs = truth.joint(model, evidence)
    if logs.max() == -np.inf:
        with pytest.raises(bk.ImpossibleEvidenceError):
            bk.infer(model, "mar", "enumeration", evidence=evidence)
        return
    result = bk.infer(model, "mar", "enumeration", evidence=evidence)
    truth.assert_same_logs(result.log_z, logsumexp(logs))
    for variable in range(logs.ndim):
        expected = summed_to(logs, [variable]) - logsumexp(logs)
        truth.assert_same_logs(result.marginals.log(variable), expected)
    best = bk.infer(model, "map", "enumeration", evidence=evidence)
    truth.assert_same_logs(best.log_score, logs.max())


@pytest.mark.parametrize("engine", ["enumeration", "variable-elimination"])
@given(questions, st.data())
def test_marginal_map_maximises_the_summed_table(engine, question, data):
    model, evidence = question
    logs = truth.joint(model, evidence)
    chosen = sorted(data.draw(st.sets(st.integers(0, logs.ndim - 1), min_size=1)))
    if logs.max() > -np.inf:
        result = bk.infer(model, "mmap", engine, evidence=evidence, variables=chosen)
        summed = summed_to(logs, chosen)
        assert list(result.assignment) == list(map(str, chosen))
        truth.assert_same_logs(result.log_score, summed.max())
        truth.assert_same_logs(summed[tuple(result.assignment.states[chosen])], summed.max())


def test_refuses_what_it_could_never_finish():
    with pytest.raises(bk.NotApplicableError, match=r"2\^100 assignments"):
        bk.infer(bk.FactorGraph([2] * 100, {}), "pr", "enumeration")
