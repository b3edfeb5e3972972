"""Reading and writing files. A format's library is imported only when such a file is met."""
