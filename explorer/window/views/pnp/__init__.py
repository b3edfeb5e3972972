"""PnP's plots."""
