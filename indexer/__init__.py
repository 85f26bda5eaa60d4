"""The write path: records or an index, scored, calibrated and written.

The modules at this level are the steps that `ingest/` and `enrich/` share.
"""
