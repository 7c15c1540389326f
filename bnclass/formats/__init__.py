"""Network files, data files and atomic writes."""
