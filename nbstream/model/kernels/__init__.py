"""Compiled loops over the arrays of `state.py`. They never allocate: they return and ask for room.

An event becomes atoms (`scanner`), then terms with their rows of counts (`terms`), and is then
scored (`scoring`) or counted (`learning`).
"""
