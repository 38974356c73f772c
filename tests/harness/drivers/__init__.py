"""Each file here lists the debuggers that it drives in DRIVERS."""

import importlib
import pkgutil

DEFAULT = "lldb-19"


def known():
    """{name: Driver}, with the default first."""
    modules = [importlib.import_module(f"{__name__}.{found.name}")
               for found in pkgutil.iter_modules(__path__)]
    drivers = [driver for module in modules for driver in module.DRIVERS]
    return {d.name: d for d in sorted(drivers, key=lambda d: d.name != DEFAULT)}


def choose(names):
    """The drivers in a comma-separated list, or all."""
    drivers = known()
    wanted = set(drivers if names == "all" else names.split(","))
    for name in wanted - set(drivers):
        raise LookupError(f"no debugger is called {name}; there are {', '.join(drivers)}")
    return [driver for name, driver in drivers.items() if name in wanted]
