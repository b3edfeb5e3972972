import engine  # noqa: F401  (it sets how threads wait, which NumPy and torch read only as they load)
