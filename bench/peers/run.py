"""python run.py MODULE TASK FILE...: runs one peer on each file and prints the numbers to compare."""

import sys
from importlib import import_module

module, task, *files = sys.argv[1:]
print("answer", *(number for file in files for number in getattr(import_module(module), task)(file)))
