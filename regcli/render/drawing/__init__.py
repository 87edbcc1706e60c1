"""Figures as pixels.

Marks go straight to matplotlib's Agg renderer. An Axes, with an artist for every tick, costs many
times what the marks on it do, and would take its looks from the user's rcParams.
"""
