"""The demo stops at each call of os.getppid(). The first call warms up."""

import os

numbers = [1, 2, 3]
os.getppid()
os.getppid()
numbers[1] = 99
os.getppid()
