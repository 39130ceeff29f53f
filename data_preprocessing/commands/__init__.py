"""The commands that build and inspect a benchmark."""
