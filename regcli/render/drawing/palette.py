"""Colours that readers with any common colour blindness can tell apart."""

import numpy as np
from matplotlib.colors import to_rgba_array

from regcli.arrays import Floats, Ints
from regcli.report.charts import Tone

INK, MUTED, AXIS, GRID, PAPER = "#1c2530", "#5a6572", "#9aa3ad", "#e9ecef", "#ffffff"
TONES = {"data": "#2a76b0", "model": "#d55e00", "guide": "#6b7480", "alert": "#a3123a"}
# Okabe and Ito's, then two of Paul Tol's and a grey.
SERIES = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#882255", "#444444"
# The palest is dark enough that a cell with one row shows on white.
DENSITY = "#9dc3e2", "#2a76b0", "#0a2547"
DIVERGING = "#b24a00", "#f0b27a", "#f7f7f7", "#8dbbdd", "#12538a"


def colour(tone: Tone) -> str:
    return SERIES[tone % len(SERIES)] if isinstance(tone, int) else TONES[tone]


def shades(shares: Floats, colours: tuple[str, ...]) -> Ints:
    """RGBA pixels along a ramp, for shares from 0 to 1. NaN is transparent."""
    stops, known = np.linspace(0, 1, len(colours)), np.nan_to_num(shares)
    channels = [np.interp(known, stops, channel) for channel in to_rgba_array(colours).T * 255]
    return (np.stack(channels, axis=-1) * ~np.isnan(shares)[..., None]).astype(np.uint8)


def every_colour() -> bytes:
    """At most 256, as RGB: each ramp, and the tints of each colour that its soft edges need."""
    ramps = [((PAPER, INK), 18), (DENSITY, 24), (DIVERGING, 41), ((TONES["data"], TONES["model"]), 6)]
    ramps += [((PAPER, tone), 16) for tone in TONES.values()] + [((PAPER, tone), 9) for tone in SERIES]
    ramps += [((GRID, TONES["model"]), 12)]  # one band over another
    ramps += [((tone, tone), 1) for tone in (GRID, MUTED, AXIS)]
    return b"".join(shades(np.linspace(0, 1, steps), ramp)[:, :3].tobytes() for ramp, steps in ramps)
