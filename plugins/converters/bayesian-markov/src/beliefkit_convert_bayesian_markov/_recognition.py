"""Finding the child of each potential, in a Markov network that is really a Bayesian one."""

import numpy as np

import beliefkit as bk

_ROW_TOLERANCE = 1e-3


def to_bayesian_network(model: bk.MarkovNetwork, options: object) -> bk.BayesianNetwork:
    scopes, variables = model.scopes, model.variables
    if model.log_constant != 0:
        raise bk.NotApplicableError(f"it has a constant log-weight, {model.log_constant:g}")
    if len(scopes) != len(variables):
        counts = f"{len(scopes)} factors for {len(variables)} variables"
        raise bk.NotApplicableError(f"there are {counts}, not one conditional table for each")
    families, tables = [], [np.empty(0)]
    for child, factor in enumerate(_own_factors(scopes)):
        scope = scopes[factor].tolist()
        table = np.moveaxis(model.table(factor), scope.index(child), -1)
        if (np.abs(table.clip(max=2).sum(axis=-1) - 1) > _ROW_TOLERANCE).any():
            cause = f"does not sum to 1 over {variables.name(child)}"
            raise bk.NotApplicableError(f"{scopes.describe(factor)} {cause}")
        families.append([*(each for each in scope if each != child), child])
        tables.append(table.ravel())
    values = bk.freeze(np.concatenate(tables))
    return bk.BayesianNetwork.from_arrays(bk.Scopes.of(variables, families), values)


def _own_factors(scopes: bk.Scopes) -> list[int]:
    """Each variable's table. A variable that is left in just one factor must be its child."""
    left: list[set[int]] = [set() for _ in range(len(scopes))]
    for factor, scope in enumerate(scopes):
        for variable in scope.tolist():
            left[variable].add(factor)
    own: dict[int, int] = {}
    leaves = [variable for variable, factors in enumerate(left) if len(factors) == 1]
    for child in leaves:  # The list grows as parents become leaves.
        if left[child]:
            own[child] = factor = left[child].pop()
            for parent in scopes[factor].tolist():
                left[parent].discard(factor)
                if len(left[parent]) == 1:
                    leaves.append(parent)
    if stray := set(range(len(scopes))) - set(own.values()):
        cause = "is not the table of one variable in an acyclic network"
        raise bk.NotApplicableError(f"{scopes.describe(min(stray))} {cause}")
    return [own[child] for child in range(len(scopes))]
