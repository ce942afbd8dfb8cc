"""Joint posteriors of the groups of variables that lie within one bucket."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import beliefkit as bk
from beliefkit_variable_elimination._factors import Factor, reduced


class Joints:
    """`tables` has one for each group, or None while no bucket has held it."""

    def __init__(
        self,
        groups: Sequence[Sequence[int]],
        order: list[int],
        possible: list[NDArray[np.intp]],
        variables: bk.Variables,
    ) -> None:
        self._groups, self._possible, self._sizes = groups, possible, variables.cardinalities
        places = {variable: place for place, variable in enumerate(order)}
        self._places = [[places[each] for each in group if each in places] for group in groups]
        self.tables: list[NDArray[np.float64] | None] = [None] * len(groups)
        self._by_bucket = defaultdict(list)
        for index, free in enumerate(self._places):
            if free:
                self._by_bucket[min(free)].append(index)
            else:
                self._fill(index, np.zeros(()))

    def read(self, belief: Factor) -> None:
        """Take what the belief of one bucket holds."""
        for index in self._by_bucket[belief.scope[0]]:
            if set(free := self._places[index]) <= set(belief.scope):
                joint = reduced(belief, free)
                self._fill(index, joint.logs.transpose([joint.scope.index(each) for each in free]))

    def _fill(self, index: int, logs: NDArray[np.float64]) -> None:
        states = [self._possible[variable] for variable in self._groups[index]]
        table = np.full(self._sizes[list(self._groups[index])], -np.inf)
        table[np.ix_(*states)] = logs.reshape([len(each) for each in states])
        self.tables[index] = table
