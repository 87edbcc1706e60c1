"""Colours that readers with any common colour blindness can tell apart."""

from regcli.report.charts import Tone

INK, MUTED, AXIS, GRID, PAPER = "#1c2530", "#5a6572", "#9aa3ad", "#e9ecef", "#ffffff"
TONES = {"data": "#2a76b0", "model": "#d55e00", "guide": "#6b7480", "alert": "#a3123a"}
# Okabe and Ito's, then three of Paul Tol's.
SERIES = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255"
# The palest is dark enough that a cell with one row shows on white.
DENSITY = "#9dc3e2", "#2a76b0", "#0a2547"
DIVERGING = "#b24a00", "#f0b27a", "#f7f7f7", "#8dbbdd", "#12538a"


def colour(tone: Tone) -> str:
    return SERIES[tone % len(SERIES)] if isinstance(tone, int) else TONES[tone]
