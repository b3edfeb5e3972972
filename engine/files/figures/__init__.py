"""Figures for a paper, drawn by matplotlib from plain data. Importing these modules does not load matplotlib."""
