"""What is written: results, reports and workspaces."""
