"""Frozen dataclasses that say what a command found. They compute and print nothing."""
