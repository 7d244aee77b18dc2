"""Running CasADi expressions and NumPy code as generated C, or as they are where there is no compiler.

A `Kernel` is scalar code, written in CasADi. A `Program` is a routine of kernels, array operations and the control
flow of `flow`: interpreting it is calling it, and compiling it is calling it once on `Traced` arrays.
"""
