"""Tikhonov regularisation, x = argmin |A x - y|^2 + sum_j lambda_j^2 |L_j x|^2 (Chung and Español 2017)."""
