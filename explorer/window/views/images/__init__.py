"""The three panes and their tools."""
