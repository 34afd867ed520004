"""The fusion plan: which operations form a loop nest, over which axes, with which reductions and outputs.

Nothing here knows Numba. `passes.fuse` rewrites a block so that each nest is one operation.
"""
