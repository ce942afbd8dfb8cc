import math
import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from scipy import sparse

import beliefkit as bk
from support import strategies, truth
from support.toys import LAWN


def test_a_bayesian_network_multiplies_its_tables():
    assert LAWN.log_weight({"grass": "wet", "rain": "yes"}) == pytest.approx(math.log(0.2 * 0.7))
    assert LAWN.log_weight([1, 0]) == -math.inf


def test_a_table_follows_its_scope_as_written():
    table = np.arange(1.0, 7).reshape(3, 2)
    model = bk.MarkovNetwork({"a": 2, "b": 3}, {("b", "a"): table, (): 5}, log_constant=1)
    truth.assert_same_logs(truth.joint(model), np.log(5 * table.T) + 1)


def test_pairwise_rows_belong_to_the_first_variable_and_tables_can_be_shared():
    model = bk.PairwiseMRF([[0, 1], [0, 0], [0, 0]], [[1, 0], [1, 2]], [[0, 10], [100, 1000]])
    assert len(model.edge_log_values) == 4
    assert model.node_log_table(0).tolist() == [0, 1]
    assert model.edge_log_table(1).tolist() == [[0, 10], [100, 1000]]
    assert model.log_weight([1, 0, 0]) == 1 + 10 + 0
    assert model.log_weight([0, 1, 1]) == 100 + 1000


def test_ising_signs_and_temperature():
    model = bk.IsingModel([1, -3], [[0, 1]], [10], temperature=2)
    np.testing.assert_allclose(truth.joint(model), np.array([[12, -14], [-6, 8]]) / 2)


def test_an_ising_ring_has_the_transfer_matrix_partition_function():
    count, coupling = 7, 0.6
    model = bk.IsingModel.from_networkx(nx.cycle_graph(count), temperature=1 / coupling)
    expected = (2 * math.cosh(coupling)) ** count + (2 * math.sinh(coupling)) ** count
    assert bk.infer(model, "pr", "enumeration").log_z == pytest.approx(math.log(expected))


def test_potts_couplings_of_minus_infinity_count_colourings():
    ring = nx.cycle_graph(5)
    nx.set_edge_attributes(ring, -math.inf, "weight")
    log_z = bk.infer(bk.PottsModel.from_networkx(ring, 3), "pr", "enumeration").log_z
    assert math.exp(log_z) == pytest.approx(2**5 - 2)


@pytest.mark.parametrize("part", [np.triu, np.tril, np.asarray])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, sparse.coo_matrix])
def test_a_matrix_counts_each_pair_once(part, kind):
    matrix = kind(part(np.array([[0, 2.0, 0], [2, 0, -1], [0, -1, 0]])))
    assert bk.IsingModel.from_matrix(matrix, [0, 0, 5]).log_weight([1, 1, 0]) == 2 + 1 - 5
    assert bk.PottsModel.from_matrix(matrix, 3).log_weight([2, 2, 2]) == 2 - 1


@pytest.mark.parametrize(
    ("penalty", "across", "down"),
    [(("potts",), 1, 1), (("linear", 2), 2, 1), (("quadratic", 5), 5, 1), (("quadratic",), 9, 1)],
)
def test_grid_penalties(penalty, across, down):
    costs = np.arange(16.0).reshape(2, 2, 4)
    model = bk.GridMRF(costs, ([[10], [0]], [[100, 0]]), *penalty)
    assert model.log_weight([[0, 3], [1, 1]]) == -(0 + 7 + 9 + 13) - 10 * across - 100 * down


def test_a_graph_keeps_the_parameters_of_a_spin_model():
    edges = [[0, 1], [1, 0], [1, 2]]
    ising = bk.IsingModel([0.3, 0, 1], edges, [-2, 1, 4], temperature=2)
    potts = bk.PottsModel(np.arange(9).reshape(3, 3), edges, [-2, 1, 4])
    for model, labels in (ising, ()), (potts, (3,)):
        again = model.from_networkx(model.to_networkx(), *labels)
        truth.assert_same_logs(truth.joint(again), truth.joint(model))


def test_nodes_that_are_numbers_or_pairs_name_the_right_variables():
    shuffled = bk.IsingModel.from_networkx(nx.Graph([(2, 0), (0, 1)]))
    assert shuffled.variables.index(2) == shuffled.variables.index("2")
    assert bk.IsingModel.from_networkx(nx.grid_2d_graph(2, 2)).variables.index((1, 0)) == 2
    with pytest.warns(bk.BeliefkitWarning, match='variable 1 has index 0; call it "1"'):
        bk.IsingModel.from_networkx(nx.Graph([(1, 2)]))


def test_a_matrix_may_be_symmetric_only_up_to_rounding():
    assert bk.IsingModel.from_matrix([[0, 0.3], [0.1 + 0.2, 0]]).couplings.tolist() == [0.3]


def test_a_transposed_table_gets_a_warning():
    with pytest.warns(bk.BeliefkitWarning, match="table of b does not sum to 1"):
        bk.BayesianNetwork(
            {"a": 2, "b": 2}, {"b": "a"}, {"a": [1, 0], "b": [[0.9, 0.3], [0.1, 0.7]]}
        )


def test_graph_views():
    assert list(LAWN.to_networkx().edges) == [("rain", "grass")]
    assert LAWN.to_networkx().is_directed()
    grid = bk.GridMRF(np.zeros((3, 4, 2))).to_networkx()
    assert nx.is_isomorphic(grid, nx.grid_2d_graph(3, 4))
    clique = bk.FactorGraph([2] * 4, {(0, 1, 3): np.zeros(8)}).to_networkx()
    assert dict(clique.degree) == {"0": 2, "1": 2, "2": 0, "3": 2}


@given(strategies.models)
def test_models_cannot_be_changed_even_after_pickling(model):
    copy = pickle.loads(pickle.dumps(model))
    truth.assert_same_logs(truth.joint(copy), truth.joint(model))
    for each in (model, copy):
        arrays = [value for value in vars(each).values() if isinstance(value, np.ndarray)]
        assert arrays
        assert not any(array.flags.writeable for array in arrays)
        with pytest.raises(AttributeError):
            each.log_constant = 1


def test_a_model_does_not_follow_later_changes_to_its_input():
    fields = np.ones(4)
    view = fields[:2]
    view.flags.writeable = False
    models = bk.IsingModel(fields, [], []), bk.IsingModel(view, [], [])
    fields[:] = 7
    assert [model.fields[0] for model in models] == [1, 1]


CYCLE = {"a": "b", "b": "a"}, {"a": np.eye(2), "b": np.eye(2)}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: bk.BayesianNetwork({"a": 2, "b": 2}, *CYCLE), "cycle: a -> b -> a"),
        (lambda: bk.BayesianNetwork({"a": 2}, {}, {}), "variable a has no table"),
        (lambda: bk.MarkovNetwork({"a": 2}, {"a": [1, -1]}), r"\(on a\) holds -1"),
        (lambda: bk.MarkovNetwork([2, 3], {(0, 1): np.ones((3, 2))}), r"shape \(2, 3\)"),
        (lambda: bk.MarkovNetwork([2], {(0, 0): np.ones(4)}), "names a variable twice"),
        (lambda: bk.MarkovNetwork([2], {4: [1, 1]}), "names variable 4"),
        (lambda: bk.MarkovNetwork({"a": []}, {}), "a has no states"),
        (lambda: bk.MarkovNetwork({"a": ["x", "x"]}, {}), "'x' is used twice"),
        (lambda: bk.MarkovNetwork({"a": "xy"}, {}), "must come as a list"),
        (lambda: bk.MarkovNetwork({"a": {"x", "y"}}, {}), "in order"),
        (lambda: bk.MarkovNetwork([2, 2], {frozenset({0, 1}): np.eye(2)}), "in order"),
        (lambda: bk.FactorGraph([2], {0: [0, math.nan]}), "holds nan"),
        (lambda: bk.FactorGraph([2], {0: [0, math.inf]}), "holds inf"),
        (lambda: bk.FactorGraph([2.5], {}), "whole numbers"),
        (lambda: bk.Scopes.of(bk.Variables([10] * 12), [range(12)]), r"1e\+12 entries"),
        (lambda: bk.PairwiseMRF([[0, 0]], [[0, 0]], np.eye(2)), "to itself"),
        (lambda: bk.PairwiseMRF([[0, 0], [0]], [[0, 1]], np.eye(2)), r"shape \(2, 1\)"),
        (lambda: bk.IsingModel([0, 0], [[0, 1]], [1, 2]), "couplings must have shape"),
        (lambda: bk.IsingModel([0], [], [], temperature=0), "temperature"),
        (lambda: bk.IsingModel.from_matrix([[0, 1], [2, 0]]), "symmetric or triangular"),
        (lambda: bk.IsingModel.from_matrix([[1, 0], [0, 0]]), "zero diagonal"),
        (lambda: bk.GridMRF(np.zeros((2, 2))), "height, width, labels"),
        (lambda: bk.GridMRF(np.zeros((2, 2, 2)), 0, [[0, math.inf], [1, 0]]), "weights above"),
    ],
)
def test_bad_parts_are_refused_with_the_cause(build, message):
    with pytest.raises(bk.ModelError, match=message):
        build()


@pytest.mark.parametrize("assignment", [[0], [0, 3], [-1, 0], [0.5, 1], {"rain": "no"}])
def test_an_assignment_that_does_not_fit_has_no_weight(assignment):
    with pytest.raises(bk.UsageError):
        LAWN.log_weight(assignment)
