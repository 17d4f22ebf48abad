"""Races covary against its peers: `python -m bench --help`."""
