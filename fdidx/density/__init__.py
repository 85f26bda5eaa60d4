"""From text to claims, FD_raw and Z."""
