"""The stand-in for CUDA's driver."""

from .programs import build


def standin_driver(flags=""):
    return build("cuda/standin.c", name="libcuda.so.1", debug="",
                 flags=f"-shared -fPIC -Wl,-Bsymbolic {flags}")
