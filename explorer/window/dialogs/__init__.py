"""Folders, studies, learning and drawing."""
