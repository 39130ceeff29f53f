"""What every part of TraceSafe shares: records, the chat client, the journal and the runner."""

__version__ = "0.1.0"
