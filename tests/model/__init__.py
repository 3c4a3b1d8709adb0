"""A slow, plain model of a build, written from docs/reference/formats.md and sharing no code with
evtok.

A spec is the dict that its YAML holds. A table is a list of rows, each a dict of Python values;
the cells of a text file are strings.
"""
