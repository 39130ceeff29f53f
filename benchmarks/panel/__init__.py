"""Guards that a model wrote from harmless traffic alone, with neither planted nor real attacks in view.

They are the held-out check of `tracesafe attack`. Never change what one answers, even to mend it.
"""
