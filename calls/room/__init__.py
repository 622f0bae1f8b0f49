"""The rules of a call, with no I/O: inputs and the time go in, effects come out."""
