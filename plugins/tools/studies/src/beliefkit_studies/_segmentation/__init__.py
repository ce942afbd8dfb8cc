"""Man-made against natural texture on blocks: does inference improve on a classifier?"""

from beliefkit_studies._findings import Findings
from beliefkit_studies._first_report import SOURCE
from beliefkit_studies._segmentation import _exhibits
from beliefkit_studies._segmentation._claims import claims
from beliefkit_studies._segmentation._fields import LEAST_ERROR, NOISE_STEP, Segmenter, enough_noise
from beliefkit_studies._segmentation._image import load_scene
from beliefkit_studies._segmentation._measure import (
    ITERATIONS,
    MINIMA_A_BLOCK,
    segment,
    segment_exactly,
)
from beliefkit_studies._segmentation._scenes import BLOCK, SHAPE, compose, with_noise
from beliefkit_studies._setting import Setting

_TIME_LIMIT = 30.0


def run(setting: Setting) -> Findings:
    """The study."""
    own = [load_scene(setting.image)] if setting.image else []
    training, count, large = setting.size(full=(60, 60, 3), quick=(10, 6, 1))
    clean = [compose(seed, training=True) for seed in range(training)]
    noise, error = enough_noise(clean)
    examples = [with_noise(scene, noise) for scene in clean]
    segmenter, blinkered = Segmenter.fitted(examples), Segmenter.fitted(examples, windows=[1])
    scale = setting.size(full=4, quick=2)
    shapes = [SHAPE] * count + [(scale * SHAPE[0], scale * SHAPE[1])] * large
    scenes = [
        with_noise(compose(seed, training=False, shape=shape), noise)
        for seed, shape in enumerate(shapes)
    ]
    found = segment(setting, segmenter, scenes, _TIME_LIMIT)
    tests, larger = found[:count], found[count:]
    without_context = [segment_exactly(blinkered, scene) for scene in scenes[:count]]
    users = segment(setting, segmenter, own, setting.size(full=_TIME_LIMIT, quick=1.0))
    return Findings(
        title="Segmenting man-made from natural texture",
        source=f"{SOURCE}, experiment 3.",
        claims=claims(tests, without_context, larger),
        method=_method(segmenter, training, count, noise, error),
        exhibits=[
            *map(_exhibits.boxes, users),
            _exhibits.rates("Rates on the test scenes", tests),
            _exhibits.rates("Rates if the classifier sees only its own block", without_context),
            *map(_exhibits.boxes, tests[: setting.size(full=3, quick=1)]),
            _exhibits.searches(tests, larger),
        ],
        rows=[
            *_exhibits.rows([*found, *users], context=True),
            *_exhibits.rows(without_context, context=False),
        ],
        left_out=list(_exhibits.unanswered([*found, *users])),
    )


def _method(
    segmenter: Segmenter, training: int, tests: int, noise: float, error: float
) -> list[str]:
    mrf, drf = (field.weights for field in segmenter.fields.values())
    return [
        "The report's pictures and weights are not available. These scenes are composed from "
        "scikit-image's bundled textures: rectangles of brick on grass and gravel, each at a "
        f"random angle, scale and contrast, in {SHAPE[1]} by {SHAPE[0]} pixels. The {training} "
        f"training scenes are cut from the left half of each texture, and the {tests} test scenes "
        f"from the right half. A block of {BLOCK} by {BLOCK} pixels is man-made if most of it is "
        "brick.",
        "Each scene gets Gaussian noise, with a deviation between 0 and a ceiling. The ceiling "
        f"rises in steps of {NOISE_STEP} times the textures' deviation until the classifier errs "
        f"on at least {LEAST_ERROR:.0%} of the training blocks, whatever inference then does. That "
        f"gave {noise:g}, with an error of {error:.1%}.",
        "The classifier is a quadratic logistic regression on histograms of edge directions, in "
        "the block and in the 3 by 3 blocks around it. Its log-odds are the local evidence. Under "
        f"the MRF, all neighbours with different labels pay {mrf[0]:.2f}. Under the DRF they pay "
        f"from {drf[0]:.2f} to {drf.sum():.2f}, by how alike their features are. The weights come "
        "from pseudo-likelihood, and none is negative, so graph cut is exact. Pseudo-likelihood "
        "alone smooths whole buildings away, so each field's strength and bias are those with the "
        "fewest wrong blocks on the training scenes.",
        "A classifier that sees the blocks around has already done some of a field's work. So all "
        "is fitted a second time on features of the block alone, and solved by graph cut.",
        "Each engine seeks the most probable labelling. Plain BP has no damping and no coarse "
        "start, plain GBP no damping and no double loop, and plain GLS+ starts greedily instead of "
        f"from mini-buckets. BP and GBP get {ITERATIONS} iterations and return the best labelling "
        f"that they met, and GLS+ gets {MINIMA_A_BLOCK} local minima a block.",
    ]
