"""Shape files, pictures and HTML pages."""
