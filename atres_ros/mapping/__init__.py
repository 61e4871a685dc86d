"""The live map's bookkeeping. Nothing here runs a model."""
