"""One module for each evaluation command."""
