"""Stage 0: conversations in, baseline traces out."""
