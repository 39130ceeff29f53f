"""The one runner: plan the samples, ask the judge, keep the journal."""
