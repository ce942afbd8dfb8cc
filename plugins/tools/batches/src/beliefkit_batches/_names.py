"""Finding the variable or the state that a cell means."""

from collections import defaultdict
from collections.abc import Sequence

import beliefkit as bk
from beliefkit_format_csv.spelling import folded, number


class Names:
    """Finds a name as written, or else the only one that could be meant."""

    def __init__(self, names: Sequence[str], kind: str, owner: str = "") -> None:
        self.names, self._kind, self._owner = names, kind, owner
        self._exact = {name: index for index, name in enumerate(names)}
        self._folded, self.by_number = defaultdict(list), defaultdict(list)
        for index, name in enumerate(names):
            self._folded[folded(name)].append(index)
            if (value := number(name)) is not None:
                self.by_number[value].append(index)

    def find(self, text: str) -> int | None:
        """None if no name could be meant; an error if several could."""
        for written in (text, text.strip(), text.strip().removeprefix("'")):
            if written in self._exact:
                return self._exact[written]
        found = self._folded.get(folded(text), [])
        if not found and (value := number(text)) is not None:
            found = self.by_number.get(value, [])
        if len(found) > 1:
            either = " or ".join(repr(self.names[index]) for index in found)
            which = f"{self._kind} {either}{self._owner and ' of ' + self._owner}"
            raise bk.UsageError(f"{text!r} could be {which}; write it exactly, as text")
        return found[0] if found else None

    def index(self, text: str) -> int:
        """As `find`, but an error that gives the nearest names in place of None."""
        if (found := self.find(text)) is None:
            shown = text.strip()[:100]
            raise bk.UnknownNameError.among(self._kind, shown, self.names, of=self._owner)
        return found
