"""What the compiler does when a function uses s2sad itself: operators, custom rules, checkpoints.

Importing this adds their treatments to the front end's intrinsics.
"""

from s2sad import points, trees, wrappers
from s2sad.frontend.intrinsics import INTRINSICS
from s2sad.nesting import arguments, derivatives, structures, sweeps, vectorize, wrapped
from s2sad.templates import callbacks, matrices_of_maps

INTRINSICS.update(
    {
        trees.leaves_of: structures.leaves_of,
        trees.with_leaves: structures.with_leaves,
        trees.replacing_leaves: structures.replacing_leaves,
        points.require_linear: derivatives.require_linear,
        trees.leaves_beside: structures.leaves_beside,
        matrices_of_maps.batched: sweeps.batched,
        points.differentiated: arguments.differentiated,
        points.Point.gradient: derivatives.gradient,
        points.Point.pushforward: derivatives.pushforward,
        points.Point.linearise: derivatives.linearise,
        wrappers.Checkpointed.__call__: wrapped.checkpointed,
        wrappers.Elementwise.__call__: wrapped.elementwise,
        wrappers.Custom.__call__: wrapped.custom,
        callbacks.first_types: vectorize.first_types,
        callbacks.outputs: vectorize.outputs,
    }
)
