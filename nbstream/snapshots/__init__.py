"""The snapshot file format (`format`), where snapshots are kept (`locations`), and which are kept (`generations`)."""
