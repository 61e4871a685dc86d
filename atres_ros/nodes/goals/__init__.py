"""The Ground action: its server, one goal, and its questions."""
