"""Records in, verdicts and tables out."""
