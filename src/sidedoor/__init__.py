"""Measure and close the side door that tools open in an unlearned language model."""

import sys
from pathlib import Path

__version__ = "0.1.0"

# The light wheel carries wordfreq's English part here. It comes last, so a whole wordfreq is used where there is one.
_BUNDLED = Path(__file__).parent / "_bundled"
if _BUNDLED.is_dir():
    sys.path.append(str(_BUNDLED))
