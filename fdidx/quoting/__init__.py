"""Contexts: the sentences of retrieved texts that answer a question, cited, within a budget of words."""
