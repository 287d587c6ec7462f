"""Noticing damage in a JPEG stream. libjpeg only warns of it, and Pillow hides the warning."""

import re
from typing import Any

from numpy.typing import NDArray

# Stray bytes in the header, or a few at the end, are quirks of some encoders and harm no pixel.
_DAMAGE = re.compile(
    r"premature end|bad (huffman|arithmetic) code|instead of RST"
    r"|(\d\d+|[4-9]) extraneous bytes before marker 0xd[0-79]",
    re.IGNORECASE,
)


def decode_jpeg(data: bytes, grey: bool) -> NDArray[Any] | None:
    """Return grey or RGB pixels, or None if the stream is sound but needs another decoder.

    Raises:
        ValueError: If it is damaged.
    """
    import simplejpeg

    try:
        pixels: NDArray[Any] = simplejpeg.decode_jpeg(data, "GRAY" if grey else "RGB", strict=True)
    except ValueError as warning:
        if _DAMAGE.search(str(warning)):
            raise
        return None
    return pixels[..., 0] if grey else pixels
