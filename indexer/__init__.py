"""The write path: read, audit claims, calibrate, write."""
