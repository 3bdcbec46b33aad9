"""A real Radicle node that explains itself."""
