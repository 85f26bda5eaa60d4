"""Index mappings and Dashboards saved objects."""
