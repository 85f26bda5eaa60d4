"""The claim audit by a language model."""
