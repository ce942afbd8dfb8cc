"""A user's own picture."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import beliefkit as bk
from beliefkit_studies._segmentation._scenes import BLOCK, Scene

MOST_PIXELS = 25_000_000
_FORMATS = "PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM"
_TOO_LARGE = f"the limit is {MOST_PIXELS:,} pixels, so scale it down"


def load_scene(path: Path) -> Scene:
    """The first frame, upright and in grey. What is transparent becomes mid-grey."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=_FORMATS) as image,
        ):
            _check_size(image, path)
            pixels = np.asarray(_opaque(ImageOps.exif_transpose(image)).convert("F"))
    except Image.DecompressionBombError:
        raise bk.FormatError(f"the image is too large; {_TOO_LARGE}", path) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise bk.FormatError(f"expected an image ({', '.join(_FORMATS)}): {error}", path) from None
    if not np.isfinite(pixels).all():
        raise bk.FormatError("some pixels are NaN or infinite; replace them by numbers", path)
    return Scene(path.name, pixels / (np.abs(pixels).max() or 1))


def _check_size(image: Image.Image, path: Path) -> None:
    size = f"the image is {image.width:,} by {image.height:,} pixels"
    if min(image.size) < 2 * BLOCK:
        raise bk.FormatError(f"{size}; each side needs at least {2 * BLOCK}, two blocks", path)
    if image.width * image.height > MOST_PIXELS:
        raise bk.FormatError(f"{size}; {_TOO_LARGE}", path)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # As RGBA, these would be clipped to eight bits.
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
