"""The classifier and the two random fields on top of it, and fitting them to training scenes."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy import optimize, special

import beliefkit as bk
from beliefkit_studies._segmentation._features import WINDOWS, features
from beliefkit_studies._segmentation._scenes import Floats, Labels, Scene, with_noise

FIELDS = "MRF", "DRF"
LEAST_ERROR = 0.1
NOISE_STEP = 0.5
_NOISES = [NOISE_STEP * step for step in range(20)]
_SHARES = 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0
_BIASES = 0.0, 0.25, 0.5, 0.75, 1.0
_Likenesses = tuple[Floats, Floats]
_FARTHEST = 4.0
"""In deviations. A quadratic classifier says nothing sensible beyond what it was trained on."""


@attrs.frozen(eq=False)
class Classifier:
    """Logistic regression on the standardised features and their products in pairs."""

    means: Floats
    deviations: Floats
    weights: Floats = attrs.field(factory=lambda: np.zeros(0))

    @classmethod
    def fitted(cls, described: Floats, truth: Labels) -> "Classifier":
        """To features of shape (..., features), with a label for each."""
        flat = described.reshape(-1, described.shape[-1])
        blank = cls(flat.mean(axis=0), flat.std(axis=0))
        return attrs.evolve(blank, weights=_logistic(blank._expanded(flat), truth.ravel()))

    def standardised(self, described: Floats) -> Floats:
        return ((described - self.means) / self.deviations).clip(-_FARTHEST, _FARTHEST)

    def log_odds(self, described: Floats) -> Floats:
        """That each block is man-made."""
        return self._expanded(described) @ self.weights

    def _expanded(self, described: Floats) -> Floats:
        terms = np.insert(self.standardised(described), 0, 1.0, axis=-1)
        first, second = np.triu_indices(terms.shape[-1])
        return terms[..., first] * terms[..., second]


@attrs.frozen(eq=False)
class Field:
    """Neighbours with different labels pay `weights` for their first few likenesses.

    The first likeness is 1 everywhere. `bias` is added to each block's log-odds.
    """

    weights: Floats
    bias: float = 0.0

    def model(self, log_odds: Floats, likenesses: _Likenesses) -> bk.GridMRF:
        """State 1 is man-made."""
        costs = np.stack([np.zeros_like(log_odds), -log_odds - self.bias], axis=-1)
        across, down = (each[..., : len(self.weights)] @ self.weights for each in likenesses)
        return bk.GridMRF(costs, (across, down))

    @classmethod
    def fitted(
        cls, log_odds: Floats, likenesses: Sequence[_Likenesses], truth: Labels, count: int | None
    ) -> "Field":
        """To several scenes, with `count` likenesses.

        Pseudo-likelihood gives the weights' proportions. It sees the neighbours' true labels, and
        so trusts them until whole buildings are smoothed away. Their strength and the bias are
        therefore those whose most probable labellings have the fewest wrong blocks.
        """
        pulls = np.array(list(map(neighbours_pull, likenesses, truth)))[..., :count]
        # No weight is negative, so that a graph cut applies.
        weights = _logistic(pulls.reshape(truth.size, -1), truth.ravel(), log_odds.ravel(), 0.0)

        def wrong(field: Field) -> int:
            best = map(most_probable, map(field.model, log_odds, likenesses))
            return int((np.array(list(best)) != truth).sum())

        return min((cls(share * weights, bias) for share in _SHARES for bias in _BIASES), key=wrong)


@attrs.frozen(eq=False)
class Segmenter:
    """All that is learnt from the training scenes, on features over these `windows`."""

    classifier: Classifier
    fields: dict[str, Field]
    windows: Sequence[int]

    @classmethod
    def fitted(cls, training: Sequence[Scene], windows: Sequence[int] = WINDOWS) -> "Segmenter":
        described, truth = _examples(training, windows)
        classifier = Classifier.fitted(described, truth)
        log_odds = classifier.log_odds(described)
        likenesses = [_likenesses(classifier, each) for each in described]
        fields = {
            name: Field.fitted(log_odds, likenesses, truth, count)
            for name, count in zip(FIELDS, (1, None), strict=True)
        }
        return cls(classifier, fields, windows)

    def pose(self, scene: Scene) -> tuple[Labels, dict[str, bk.GridMRF]]:
        """The classifier's own labels, and each field's model."""
        described = features(scene.pixels, self.windows)
        parts = self.classifier.log_odds(described), _likenesses(self.classifier, described)
        return parts[0] > 0, {name: field.model(*parts) for name, field in self.fields.items()}


def enough_noise(training: Sequence[Scene]) -> tuple[float, float]:
    """The least at which the classifier errs on `LEAST_ERROR` of the blocks; and that error."""
    for noise in _NOISES:
        described, truth = _examples([with_noise(scene, noise) for scene in training], WINDOWS)
        wrong = (Classifier.fitted(described, truth).log_odds(described) > 0) != truth
        if wrong.mean() >= LEAST_ERROR:
            break
    return noise, float(wrong.mean())


def _examples(scenes: Sequence[Scene], windows: Sequence[int]) -> tuple[Floats, Labels]:
    described = [features(scene.pixels, windows) for scene in scenes]
    return np.array(described), np.array([scene.truth for scene in scenes])


def most_probable(model: bk.GridMRF) -> Labels:
    """By graph cut."""
    best = bk.infer(model, "map", engine="min-cut").assignment
    assert best is not None
    return best.to_numpy().astype(np.bool_)


def neighbours_pull(likenesses: _Likenesses, labels: Labels) -> Floats:
    """What a unit weight on each likeness adds to a block's log-odds, given all other labels."""
    across, down = likenesses
    signs = np.where(labels, 1.0, -1.0)[..., None]
    pull = np.zeros((*labels.shape, across.shape[-1]))
    pull[:, :-1] += across * signs[:, 1:]
    pull[:, 1:] += across * signs[:, :-1]
    pull[:-1] += down * signs[1:]
    pull[1:] += down * signs[:-1]
    return pull


def _likenesses(classifier: Classifier, described: Floats) -> _Likenesses:
    """For horizontal and vertical edges: 1, then exp(-|difference|) of the verdict and features."""
    chance = special.expit(classifier.log_odds(described))
    # A chance has a deviation of about a half, and the features of 1.
    traits = np.dstack([np.zeros_like(chance), 2 * chance, classifier.standardised(described)])
    return np.exp(-np.abs(np.diff(traits, axis=1))), np.exp(-np.abs(np.diff(traits, axis=0)))


def _logistic(
    terms: Floats, labels: Labels, offsets: Floats | float = 0.0, least: float | None = None
) -> Floats:
    """The most probable weights under a standard normal prior."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_odds = terms @ weights + offsets
        total = np.logaddexp(0, np.where(labels, -log_odds, log_odds)).sum() + weights @ weights / 2
        return float(total), (special.expit(log_odds) - labels) @ terms + weights

    count = terms.shape[1]
    found = optimize.minimize(
        loss, np.zeros(count), jac=True, method="L-BFGS-B", bounds=[(least, None)] * count
    )
    return np.asarray(found.x)
