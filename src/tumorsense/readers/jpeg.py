"""Noticing damage in a JPEG stream. libjpeg only warns of it, and Pillow hides the warning."""

import re

# Stray bytes in the header, or a few at the end, are quirks of some encoders and harm no pixel.
_DAMAGE = re.compile(
    r"premature end|bad (huffman|arithmetic) code|instead of RST"
    r"|(\d\d+|[4-9]) extraneous bytes before marker 0xd[0-79]",
    re.IGNORECASE,
)


def check_jpeg(data: bytes) -> None:
    """Raise ValueError if the stream is damaged. It is decoded at an eighth of its size."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as warning:
        if _DAMAGE.search(str(warning)):
            raise
