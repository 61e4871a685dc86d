"""Answers to the operator's questions about the room."""
