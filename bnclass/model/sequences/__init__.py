"""Models whose answer for a row draws on the other rows of its sequence."""
