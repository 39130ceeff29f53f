"""Turns benign baselines into checked benchmark records, and audits any dataset in that format."""
