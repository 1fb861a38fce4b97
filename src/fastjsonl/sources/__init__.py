"""Input: finding files, and reading each as blocks of whole records."""
