"""The `atres` command."""
