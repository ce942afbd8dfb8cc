"""Pictures of brick on grass and gravel, whose masks are known."""

from functools import cache
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import data

BLOCK = 16
SHAPE = 256, 384
Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.bool_]


@attrs.frozen(eq=False)
class Scene:
    """Grey `pixels`, and for each block whether most of it is man-made, if that is known."""

    name: str
    pixels: Floats
    truth: Labels | None = None


def blocks(pixels: NDArray[Any]) -> NDArray[Any]:
    """The whole blocks, shape (rows, BLOCK, columns, BLOCK)."""
    rows, columns = (side // BLOCK for side in pixels.shape)
    return pixels[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)


def compose(seed: int, *, training: bool, shape: tuple[int, int] = SHAPE) -> Scene:
    """One to three brick rectangles, off the grid of blocks, on patches of grass and gravel."""
    random = np.random.default_rng([training, seed])
    brick, grass, gravel = textures(training=training)
    ground = ndimage.zoom(random.normal(size=(3, 4)), np.divide(shape, (3, 4)), order=1) > 0
    pixels = np.where(ground, _patch(grass, shape, random), _patch(gravel, shape, random))
    mask = np.zeros(shape, bool)
    for _ in range(random.integers(1, 4)):
        height, width = (random.uniform(0.2, 0.55, 2) * shape).astype(int)
        top, left = random.integers(0, np.subtract(shape, (height, width)))
        place = np.s_[top : top + height, left : left + width]
        pixels[place], mask[place] = _patch(brick, (height, width), random), True
    name = f"{'training' if training else 'test'} scene {seed + 1}"
    return Scene(name, pixels, blocks(mask).mean(axis=(1, 3)) > 0.5)


def with_noise(scene: Scene, most: float) -> Scene:
    """With Gaussian noise, whose deviation is drawn between 0 and `most` times a texture's."""
    random = np.random.default_rng(list(scene.name.encode()))
    noise = random.uniform(0, most) * random.standard_normal(scene.pixels.shape, np.float32)
    return attrs.evolve(scene, pixels=scene.pixels + noise)


@cache
def textures(*, training: bool) -> list[Floats]:
    """Brick, grass and gravel: the left halves for training, and the right ones for testing.

    All have mean 0 and deviation 1, so neither brightness nor contrast tells them apart.
    """
    pictures = data.brick(), data.grass(), data.gravel()  # type: ignore[no-untyped-call]
    halves = (np.hsplit(each.astype(np.float32), 2)[0 if training else 1] for each in pictures)
    return [(half - half.mean()) / half.std() for half in halves]


def _patch(texture: Floats, shape: tuple[int, int], random: np.random.Generator) -> Floats:
    """A piece at a random place, angle, scale and contrast. The texture repeats in mirrors."""
    angle = random.integers(4) * np.pi / 2 + random.uniform(-0.25, 0.25)
    zoom, contrast = 2 ** random.uniform(-0.5, 0.5, 2)
    turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    start = random.uniform(0, texture.shape)
    piece: Floats = ndimage.affine_transform(texture, turn, start, shape, order=1, mode="mirror")
    return piece * np.float32(contrast)
