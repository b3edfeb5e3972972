"""Lessons: their files, their panel, and carrying out their steps."""
