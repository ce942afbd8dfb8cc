"""What a block looks like: man-made things have edges in few directions, often at right angles."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, special

from beliefkit_studies._segmentation._scenes import Floats, blocks

_DIRECTIONS = 12
WINDOWS = 1, 3
"""The sides, in blocks, of the squares that a block's features are taken over."""


def features(pixels: Floats, windows: Sequence[int] = WINDOWS) -> Floats:
    """Shape (rows, columns, features). They ignore the picture's brightness and contrast."""
    histograms = _histograms((pixels - pixels.mean()) / (pixels.std() or 1))
    pooled = (ndimage.uniform_filter(histograms, (side, side, 1)).clip(0) for side in windows)
    return np.stack([feature for each in pooled for feature in _described(each)], axis=-1)


def _histograms(pixels: Floats) -> Floats:
    """Each block's mean gradient magnitude by direction, shape (rows, columns, directions)."""
    down, across = (blocks(ndimage.gaussian_filter(pixels, 1, order)) for order in ((1, 0), (0, 1)))
    magnitudes = np.hypot(down, across)
    directions = np.rint(np.arctan2(down, across) * (_DIRECTIONS / np.pi)).astype(np.int8)
    directions %= _DIRECTIONS
    means = [(magnitudes * (directions == each)).mean(axis=(1, 3)) for each in range(_DIRECTIONS)]
    return np.stack(means, axis=-1, dtype=np.float64)


def _described(histograms: Floats) -> list[Floats]:
    """The edges' strength; their excess over the mean, and entropy; how parallel, how square."""
    strength = histograms.sum(axis=-1, keepdims=True)
    even = np.full_like(histograms, 1 / _DIRECTIONS)
    shares = np.divide(histograms, strength, out=even, where=strength > 0)
    harmonics = np.abs(np.fft.rfft(shares))
    return [
        np.sqrt(strength[..., 0]),
        (shares - 1 / _DIRECTIONS).clip(0).sum(axis=-1),
        special.entr(shares).sum(axis=-1),
        harmonics[..., 1],
        harmonics[..., 2],
    ]
