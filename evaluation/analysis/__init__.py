"""Answers drawn from run folders: comparisons, leaderboards, the paper's analyses and the report."""
