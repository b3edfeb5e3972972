"""Images, plots and tables. They take arrays and records; only `results` knows the state."""
