"""How good a result is: criteria that need no truth, and scores that do."""
