"""Has argparse and configparser work between two stops, and writes down what paths lead to."""

import argparse
import configparser
import json
import os
import sys

parser = argparse.ArgumentParser(prog="tool")
parser.add_argument("--level", type=int, default=1)
settings = configparser.ConfigParser()
settings.read_string("[net]\nport = 80\nhost = a\n")
options = parser.parse_args([])

os.getppid()
parser.add_argument("--name", default="none")
parser.parse_args(["--level", "3"], options)
settings.read_string("[net]\nport = 8080\n[log]\nfile = out\n")
os.getppid()

# The test has listed the paths by now.
with open("paths.json") as file:
    paths = json.load(file)
with open("values.json", "w") as file:
    json.dump({path: repr(eval(path, {**sys.modules, **globals()})) for path in paths}, file)
os.getppid()
