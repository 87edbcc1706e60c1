"""The figures of the modelling commands, as bounded series."""
