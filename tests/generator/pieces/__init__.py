"""What programs are made of. A piece is a function from a Draft to a Piece.

Every piece is correct code, so any warning of corruption is false.
"""

from . import classes, containers, graphs, library, pointers, pools, structs

C = [*structs.PIECES, *pointers.PIECES, *graphs.PIECES, *pools.PIECES]
CPP = [*classes.PIECES, *containers.PIECES]
LIBRARY = [*containers.PIECES, *library.PIECES]
