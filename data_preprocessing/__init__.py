"""Conversations in, benchmark records out."""
